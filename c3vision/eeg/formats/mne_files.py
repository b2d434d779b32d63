"""The formats that MNE reads."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from c3vision.eeg.channels import Layout
from c3vision.eeg.events import Event
from c3vision.eeg.formats import triggers
from c3vision.eeg.recording import Recording
from c3vision.utils.arrays import Floats, batches
from c3vision.utils.errors import InputError

# How BrainVision, EEGLAB and MNE mark the places where pieces were joined.
_BREAK = re.compile(r"New Segment/.*|((BAD|EDGE) )?boundary|BAD_ACQ_SKIP")
_TRIGGER_CHUNK = 100_000


def read(path: Path, trigger_mask: int) -> Recording:
    """Open a file, with its annotations and trigger codes as events."""
    import mne

    if path.suffix.lower() in {".edf", ".bdf"}:
        _check_continuous(path)
    return from_raw(mne.io.read_raw(path, verbose="error"), str(path), trigger_mask)


def from_raw(raw: Any, source: str, trigger_mask: int) -> Recording:
    """Wrap an `mne.io.Raw`, which messages call ``source``."""
    kinds = [
        "bad" if name in raw.info["bads"] and kind == "eeg" else kind
        for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
    ]
    layout = Layout.describe(source, raw.info["sfreq"], raw.ch_names, kinds)

    def read_samples(start: int, stop: int, channels: list[int]) -> Floats:
        try:
            return np.asarray(
                raw.get_data(channels, start, stop, verbose="error").T * 1e6
            )
        except (ValueError, RuntimeError, AssertionError) as error:
            raise InputError(
                f"{source} is damaged or cut short after {start / layout.sfreq:.0f} s. "
                "Copy it again from its source."
            ) from error

    notes = raw.annotations
    samples = (
        np.round((notes.onset - raw.first_time) * layout.sfreq).astype(int).tolist()
    )
    events = list(map(Event, samples, notes.description.tolist()))
    breaks = [event.sample for event in events if _BREAK.fullmatch(event.name)]
    channels = [
        at
        for at, name in enumerate(raw.ch_names)
        if kinds[at] == "stim" or triggers.is_trigger(name)
    ]
    # Neuromag-style files have a channel for each bit beside the one that sums them.
    summed = [at for at in channels if raw.ch_names[at] in {"STI 014", "STI101"}]
    for channel in summed or channels:
        scale = 1e6 if kinds[channel] == "eeg" else 1
        chunks = (
            raw.get_data([channel], run.start, run.stop, verbose="error")[0]
            for run in batches(raw.n_times, _TRIGGER_CHUNK)
        )
        runs = triggers.changes(
            np.nan_to_num(chunk * scale).round().astype(int) for chunk in chunks
        )
        events += triggers.trigger_events(*runs, trigger_mask)
    return Recording(layout, raw.n_times, read_samples, events, breaks)


def _check_continuous(path: Path) -> None:
    """Refuse EDF+D with pauses, whose events MNE would put on the wrong samples."""
    import edfio

    with path.open("rb") as file:
        if file.read(197)[193:] != b"DF+D":
            return
    reader = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
    if not reader(path).is_continuous:
        raise InputError(
            f"{path} is a discontinuous recording (EDF+D). Split it into continuous "
            "files, for example with EDFbrowser, and give them all."
        )
