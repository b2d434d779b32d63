"""Finding the sample at which each stimulus appeared."""

from collections import deque
from dataclasses import replace
from itertools import count
from statistics import median
from typing import Any

from c3vision import lsl
from c3vision.acquisition.messages import ForeignMarkers, Onset, OwnMarkers
from c3vision.acquisition.triggers import REACH, TriggerEdges, trigger_channel
from c3vision.eeg.channels import Layout
from c3vision.eeg.clock import SampleClock
from c3vision.eeg.events import Event
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import RigError

_CHUNK = 32
_MOST_CHARACTERS = 1000


class Onsets:
    """Hears of stimuli from a marker stream, a trigger channel or both, and places them.

    Attributes
    ----------
    expected : dict
        Our presenter's coming markers, with their labels. Each is taken once.
    waiting : deque of Onset
        Stimuli whose EEG has not arrived yet.
    """

    def __init__(self, wanted: OwnMarkers | ForeignMarkers, layout: Layout) -> None:
        self.expected: dict[lsl.Marker, bool | None] = {}
        self.waiting: deque[Onset] = deque()
        self._wanted, self._sfreq = wanted, layout.sfreq
        self._serials = count()
        self._trigger_lags: deque[int] = deque(maxlen=50)
        self._inlet = self._edges = None
        if isinstance(wanted, ForeignMarkers) and wanted.stream in layout.names:
            self._edges = TriggerEdges(layout.names.index(wanted.stream), layout.sfreq)
        else:
            self._inlet = lsl.open_inlet(_resolve(wanted))
        if isinstance(wanted, OwnMarkers) and wanted.triggers:
            self._edges = TriggerEdges(trigger_channel(layout), layout.sfreq)

    def hear(self, samples: Floats, stamps: Floats) -> None:
        """Look for triggers in a chunk, which may be empty, and for new markers."""
        if self._edges and len(stamps):
            for sample, stamp, code in self._edges.push(samples, stamps):
                if not self._inlet:
                    self._identify(str(code), stamp, sample)
        while self._inlet and self._inlet.samples_available():
            values, times = self._inlet.pull_chunk(0.0, _CHUNK, as_numpy=True)
            for (value, *_), stamp in zip(values, times.tolist(), strict=True):
                text = (
                    value.decode(errors="replace")
                    if isinstance(value, bytes)
                    else f"{value:.15g}"
                )
                self._identify(text[:_MOST_CHARACTERS], stamp)

    def place(self, clock: SampleClock) -> list[Onset]:
        """Return the stimuli that the EEG has reached. One in a gap gets no sample."""
        placed = []
        while self.waiting:
            onset = self.waiting[0]
            if onset.sample is None:
                if not clock.covers(onset.stamp + (REACH if self._edges else 0)):
                    break
                onset = self._locate(onset, clock.sample_at(onset.stamp))
            placed.append(onset)
            self.waiting.popleft()
        return placed

    def _locate(self, onset: Onset, sample: int | None) -> Onset:
        if sample is None or isinstance(self._wanted, ForeignMarkers):
            return replace(onset, sample=sample)
        missed = False
        if self._edges:
            edge = self._edges.near(sample, lsl.Marker(onset.serial, "").code)
            if not (missed := edge is None):
                self._trigger_lags.append(edge - sample)
            # A missed trigger would have lain as far from its marker as the others.
            sample = (
                sample + round(median(self._trigger_lags or [0]))
                if edge is None
                else edge
            )
        return replace(
            onset,
            sample=sample + round(self._wanted.delay * self._sfreq),
            trigger_missed=missed,
        )

    def _identify(self, text: str, stamp: float, sample: int | None = None) -> None:
        if isinstance(self._wanted, OwnMarkers):
            if (marker := lsl.Marker.parse(text)) and marker in self.expected:
                self.waiting.append(
                    Onset(marker.serial, text, self.expected.pop(marker), stamp)
                )
            return
        labels = self._wanted.classes.labels(Event(0, text))
        if labels or not self._wanted.only_stimuli:
            label = labels[0] if labels else None
            self.waiting.append(Onset(next(self._serials), text, label, stamp, sample))


def _resolve(wanted: OwnMarkers | ForeignMarkers) -> Any:
    if isinstance(wanted, OwnMarkers):
        if found := lsl.library().resolve_byprop(
            "source_id", wanted.presenter, timeout=10
        ):
            return found[0]
        raise RigError(
            "The presenter's markers cannot be found over LSL. Let c3vision through "
            "the firewall, and close other LSL programs if there are many."
        )

    def fits(info: Any) -> bool:
        is_markers = info.type().casefold() == "markers"
        if wanted.stream is None:
            return bool(is_markers)
        # A headset's EEG and its markers may share a source id.
        return bool(
            wanted.stream in (info.name(), info.source_id())
            and (is_markers or not info.nominal_srate())
        )

    return lsl.find_stream(
        fits,
        "of type Markers"
        if wanted.stream is None
        else f"of markers named {wanted.stream!r}",
        "Start your experiment first, or name its stream with --markers.",
        "--markers",
        seconds=30,
    )
