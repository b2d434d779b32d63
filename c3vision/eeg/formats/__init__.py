"""Opening the files that labs bring."""

from dataclasses import dataclass, replace
from pathlib import Path

from c3vision import defaults
from c3vision.eeg.formats import bdf, bids, mne_files, xdf
from c3vision.eeg.formats.event_table import read_event_table
from c3vision.eeg.recording import Recording
from c3vision.utils.errors import InputError

_TABLES = {".csv", ".tsv", ".json", ".txt", ".xlsx"}
# Parts of a recording, and the file that describes them.
_HEADERS = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a recording, where the file alone does not say.

    Attributes
    ----------
    events : Path | None
        A table of events, to use in place of the recording's own.
    onset_unit : str | None
        ``s``, ``ms`` or ``samples``, for a table whose header does not tell.
    trigger_mask : int
        The bits of a trigger channel that hold codes.
    stream : str | None
        The EEG stream's name, in an XDF file that has several.
    """

    events: Path | None = None
    onset_unit: str | None = None
    trigger_mask: int = defaults.TRIGGER_MASK
    stream: str | None = None


def open_recording(path: Path, options: ReadOptions = ReadOptions()) -> Recording:
    """Open BDF, EDF, XDF, BrainVision, EEGLAB, FIF, GDF or anything else that MNE reads."""
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"There is no recording at {path}. Check the path.")
    if suffix in _TABLES:
        raise InputError(
            f"{path} is a table or sidecar, and holds no EEG. Give the recording "
            "itself, and a table of its events with --events."
        )
    if suffix in _HEADERS and path.with_suffix(_HEADERS[suffix]).exists():
        path = path.with_suffix(_HEADERS[suffix])
    try:
        if suffix in {".xdf", ".xdfz"}:
            recording = xdf.read(path, options.stream, options.trigger_mask)
        else:
            plain = bdf.read(path, options.trigger_mask) if suffix == ".bdf" else None
            recording = plain or mne_files.read(path, options.trigger_mask)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # Readers raise anything at all on a damaged file.
        raise InputError(
            f"{path} cannot be read as EEG ({type(error).__name__}: {error}). Check "
            "that it is complete, with any files that belong beside it."
        ) from error
    sidecars = bids.sidecars(path)
    if "channels" in sidecars:
        recording = replace(
            recording,
            layout=bids.apply_channels(sidecars["channels"], recording.layout),
        )
    return with_events(recording, options.events or sidecars.get("events"), options)


def with_events(
    recording: Recording, table: Path | None, options: ReadOptions
) -> Recording:
    """Replace a recording's events by those of a table, if there is one."""
    if table is None:
        return recording
    events = read_event_table(table, recording, options.onset_unit)
    return replace(recording, events=events, table=str(table))
