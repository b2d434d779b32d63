"""Hearing of stimuli over LSL."""

from itertools import count
from typing import Any

from c3vision import lsl
from c3vision.acquisition.messages import ForeignMarkers, Onset, OwnMarkers
from c3vision.eeg.events import Event
from c3vision.utils.errors import RigError

_CHUNK = 32


class MarkerInlet:
    """Turns the markers of one stream into onsets.

    Attributes
    ----------
    expected : dict
        Our presenter's coming markers, with their labels. Each is taken once.
    """

    def __init__(self, wanted: OwnMarkers | ForeignMarkers) -> None:
        self.expected: dict[lsl.Marker, bool | None] = {}
        self._wanted = wanted
        self._serials = count()
        self._inlet = lsl.open_inlet(_resolve(wanted))

    def pull(self) -> list[Onset]:
        """Return the stimuli that have been announced since the last call."""
        onsets = []
        while self._inlet.samples_available():
            samples, stamps = self._inlet.pull_chunk(0.0, _CHUNK, as_numpy=True)
            for sample, stamp in zip(samples, stamps.tolist(), strict=True):
                onsets += self._identify(sample[0], stamp)
        return onsets

    def _identify(self, value: Any, stamp: float) -> list[Onset]:
        text = (
            value.decode(errors="replace")
            if isinstance(value, bytes)
            else f"{value:.15g}"
        )
        if isinstance(self._wanted, OwnMarkers):
            marker = lsl.Marker.parse(text)
            if marker is None or marker not in self.expected:
                return []
            return [Onset(marker.serial, text, self.expected.pop(marker), stamp)]
        labels = self._wanted.classes.labels(Event(0, text))
        if self._wanted.only_stimuli and not labels:
            return []
        return [Onset(next(self._serials), text, labels[0] if labels else None, stamp)]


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
