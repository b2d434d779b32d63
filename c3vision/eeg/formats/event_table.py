"""Events from a CSV or TSV table."""

import logging
from pathlib import Path

import numpy as np

from c3vision.eeg.events import NAMES, UNLABELLED, Event
from c3vision.eeg.recording import Recording
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, check_choice, listing
from c3vision.utils.tables import Table, is_missing, read_table

_UNIT_SUFFIXES = {
    "": "s",
    "_s": "s",
    "_sec": "s",
    "_seconds": "s",
    "_ms": "ms",
    "_samples": "samples",
}
_ONSET_COLUMNS = {
    f"{stem}{suffix}": unit
    for stem in ("onset", "onsets", "time")
    for suffix, unit in _UNIT_SUFFIXES.items()
} | {"sample": "samples", "samples": "samples"}
_FLAG_COLUMNS = ("label", "target", "is_target", "istarget")
_NAME_COLUMNS = (
    "trial_type", "event", "event_type", "label", "condition", "class", "type", "description",
    "name", "marker", "value", "code", "trigger",
)  # fmt: skip
_ITEM_COLUMNS = (
    "item", "stim_file", "image", "image_name", "image_file", "picture", "photo", "stimulus",
    "stim", "filename", "file_name", "file",
)  # fmt: skip
_MOST_LEVELS = 50
_LEAST_TO_COMPARE, _JITTER = 20, 0.02

logger = logging.getLogger(__name__)


def read_event_table(
    path: Path, recording: Recording, onset_unit: str | None
) -> list[Event]:
    """Read a table with a column of onsets, and perhaps of names, labels and items."""
    table = read_table(path, [tuple(_ONSET_COLUMNS)])
    if not table.lines:
        raise InputError(
            f"{path} has a header but no events. Give a table with a row for each."
        )
    samples = _samples(table, recording, onset_unit)
    names = [table.texts(column) for column in _NAME_COLUMNS if column in table.columns]
    for column in _FLAG_COLUMNS:
        if column in table.columns and (flags := table.flags(column)):
            names.insert(0, [NAMES[flag] for flag in flags])
    # Any other column can pick events too, as in --target colour=red.
    extras = [
        [f"{column}={cell}" for cell in cells]
        for column, cells in table.columns.items()
        if len(set(cells)) <= _MOST_LEVELS
    ]
    items = table.optional_texts(*_ITEM_COLUMNS) or [""] * len(samples)
    if undated := [
        line
        for line, at in zip(table.lines, samples, strict=True)
        if not np.isfinite(at)
    ]:
        logger.warning("%s has no onset on line %s; left out.", path, listing(undated))
    events = []
    for row in np.flatnonzero(np.isfinite(samples)):
        name, *aliases = [
            cells[row] for cells in names if not is_missing(cells[row])
        ] or [UNLABELLED]
        aliases += [cells[row] for cells in extras]
        item = "" if is_missing(items[row]) else items[row].replace("\\", "/")
        events.append(Event(round(samples[row]), name, tuple(aliases), item))
    _compare_with_own(path, samples[np.isfinite(samples)], recording)
    return events


def _compare_with_own(path: Path, onsets: Floats, recording: Recording) -> None:
    """Notice another run's table, if the recording marks its stimuli too."""
    own = np.unique([event.sample for event in recording.events])
    sfreq = recording.layout.sfreq
    if len(own) < max(_LEAST_TO_COMPARE, 0.8 * len(onsets)):
        return
    nearest = own[np.searchsorted((own[:-1] + own[1:]) / 2, onsets)]
    lags = (onsets - nearest) / sfreq
    # A table may have been corrected for the display's delay.
    share = np.mean(abs(lags - np.median(lags)) <= _JITTER + 1 / sfreq)
    if share < 0.9:
        logger.warning(
            "Only %.0f%% of the onsets in %s fall on the events of %s. Check that "
            "the table is of this run.",
            100 * share,
            path,
            recording.layout.source,
        )


def _samples(table: Table, recording: Recording, onset_unit: str | None) -> Floats:
    """Convert onsets to samples, refusing those that cannot be in the unit that they claim."""
    sfreq = recording.layout.sfreq
    per_unit = {"s": sfreq, "ms": sfreq / 1000, "samples": 1.0}
    if onset_unit is not None:
        check_choice("onset unit", onset_unit, per_unit)
    columns = [column for column in _ONSET_COLUMNS if column in table.columns]
    for column in columns[:1] if onset_unit else columns:
        samples = (
            np.array(table.numbers(column))
            * per_unit[onset_unit or _ONSET_COLUMNS[column]]
        )
        inside = (samples >= 0) & (samples <= recording.n_samples)
        # A recording that was cut short still holds a fair part of its events.
        if inside.sum() > 0.2 * np.isfinite(samples).sum():
            return np.asarray(samples)
    onsets = [value for value in table.numbers(columns[0]) if np.isfinite(value)] or [
        np.nan
    ]
    raise InputError(
        f"The onsets in {table.path} run from {min(onsets):g} to {max(onsets):g}, but "
        f"the recording lasts {recording.n_samples / sfreq:g} s. If they are in "
        "samples or milliseconds, add --onset-unit samples or --onset-unit ms."
    )
