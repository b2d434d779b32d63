"""LabRecorder's XDF, with its stamps treated as those of a live stream are."""

import gzip
import logging
from collections import deque
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from c3vision import lsl
from c3vision.eeg.channels import Layout, microvolts_per_unit
from c3vision.eeg.clock import SampleClock
from c3vision.eeg.events import UNLABELLED, Event
from c3vision.eeg.formats import triggers
from c3vision.eeg.recording import Recording
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

_CHUNK_SECONDS = 0.05
_RESET = 1.0

logger = logging.getLogger(__name__)


def read(path: Path, name: str | None, trigger_mask: int) -> Recording:
    """Open a file, with its marker streams and trigger codes as events."""
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)  # It logs whole tracebacks.
    # Smoothing would move the markers of a stream that claims a rate, and hide gaps.
    with gzip.open(path) if path.suffix.lower() == ".xdfz" else path.open("rb") as file:
        streams, _ = pyxdf.load_xdf(file, dejitter_timestamps=False)
    eeg = _choose(path, streams, name)
    data, stamps = eeg["time_series"], eeg["time_stamps"]
    labels, kinds, units = (_describe(eeg, key) for key in ("label", "type", "unit"))
    layout = Layout.describe(str(path), _true_rate(eeg), labels, kinds)
    scale = np.array([microvolts_per_unit(unit) for unit in units])
    if not eeg.get("footer"):
        logger.warning(
            "%s is cut short; it is intact up to %.1f s.",
            path,
            len(data) / layout.sfreq,
        )

    markers = [_markers(stream) for stream in streams if _holds_markers(stream)]
    events, breaks = _place(markers, stamps, layout.sfreq)
    for channel in np.flatnonzero([triggers.is_trigger(label) for label in labels]):
        runs = triggers.changes([np.nan_to_num(data[:, channel]).astype(int)])
        events += triggers.trigger_events(*runs, trigger_mask)

    def read_samples(start: int, stop: int, channels: list[int]) -> Floats:
        return np.asarray(data[start:stop, channels] * scale[channels])

    simulated = _field(eeg["info"], "source_id").startswith(lsl.SIMULATOR_SOURCE)
    return Recording(layout, len(data), read_samples, events, breaks, simulated)


def _field(node: Any, *path: str) -> Any:
    """Follow a path through pyxdf's nested lists, in which anything may be missing."""
    for key in path:
        node = ((node or {}).get(key) or [None])[0]
    return node or ""


def _holds_markers(stream: Any) -> bool:
    info = stream["info"]
    kind = _field(info, "type").casefold()
    is_text = _field(info, "channel_format") == "string"
    irregular = (
        not float(_field(info, "nominal_srate"))
        and _field(info, "channel_count") == "1"
    )
    return bool(is_text or irregular or kind in {"markers", "marker", "events", "stim"})


def _choose(path: Path, streams: list[Any], name: str | None) -> Any:
    sampled = [
        stream
        for stream in streams
        if len(stream["time_stamps"]) > 1
        and float(_field(stream["info"], "nominal_srate")) > 0
        and not _holds_markers(stream)
    ]
    if name:
        found = [
            s
            for s in sampled
            if name in (_field(s["info"], "name"), _field(s["info"], "source_id"))
        ]
    else:
        found = [s for s in sampled if _field(s["info"], "type").casefold() == "eeg"]
    if len(found) != 1:
        described = (
            f"{_field(s['info'], 'name')!r} (type {_field(s['info'], 'type')}, "
            f"{len(s['time_stamps'])} samples)"
            for s in streams
        )
        raise InputError(
            f"{path} has {len(found) or 'no'} EEG streams with samples; its streams "
            f"are {listing(described)}. Name the one to use with --stream."
        )
    return found[0]


def _describe(stream: Any, key: str) -> list[str]:
    channels = (_field(stream["info"], "desc", "channels") or {}).get("channel", [])
    width = stream["time_series"].shape[1]
    return ([_field(channel, key) for channel in channels] + [""] * width)[:width]


def _true_rate(stream: Any) -> float:
    """Trust the nominal rate, unless the stamps are plainly at another."""
    nominal = float(_field(stream["info"], "nominal_srate"))
    stamps = stream["time_stamps"]
    span = round(5 * nominal)
    if len(stamps) < 4 * span:
        return nominal
    measured = span / np.median(stamps[span:] - stamps[:-span])
    return float(measured) if 0.003 < abs(measured / nominal - 1) < 0.5 else nominal


def _markers(stream: Any) -> list[tuple[float, str]]:
    values = [sample[0] for sample in stream["time_series"]]
    sampled = float(_field(stream["info"], "nominal_srate")) > 0
    if _field(stream["info"], "name") == lsl.MARKER_STREAM:
        values = [UNLABELLED] * len(values)
    return [
        (stamp, value if isinstance(value, str) else f"{value:g}")
        for stamp, value in zip(stream["time_stamps"].tolist(), values, strict=True)
        if value or not sampled
    ]


def _place(
    markers: list[list[tuple[float, str]]], stamps: Floats, sfreq: float
) -> tuple[list[Event], list[int]]:
    """Find each marker's sample, and the breaks in the EEG."""
    clock, queues = SampleClock(sfreq), list(map(deque, markers))
    latest = [-np.inf] * len(queues)
    events, breaks = [], [0]
    step = max(1, round(_CHUNK_SECONDS * sfreq))
    for start in range(0, len(stamps), step):
        if (began := clock.push(stamps[start : start + step])) is not None:
            breaks.append(began)
            latest = [-np.inf] * len(queues)
        for at, waiting in enumerate(queues):
            # After a clock reset, a marker waits for the EEG to reach that reset too.
            while (
                waiting
                and waiting[0][0] > latest[at] - _RESET
                and clock.covers(waiting[0][0])
            ):
                latest[at], name = waiting.popleft()
                sample = clock.sample_at(latest[at])
                # A marker in a gap goes just before it, where no epoch can be cut.
                events.append(Event(breaks[-1] - 1 if sample is None else sample, name))
    for stamp, name in chain(*queues):
        sample = clock.sample_at(stamp)
        events.append(Event(len(stamps) if sample is None else sample, name))
    return events, [*breaks, clock.n_settled]
