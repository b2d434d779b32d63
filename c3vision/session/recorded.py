"""Opening whatever holds recorded EEG: files, sessions, BIDS folders and MNE's objects."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from c3vision.eeg.formats import (
    ReadOptions,
    bids,
    mne_files,
    open_recording,
    with_events,
)
from c3vision.eeg.recording import Recording
from c3vision.session.store import SessionStore, is_session
from c3vision.utils.errors import InputError
from c3vision.utils.storage import PathLike, as_path

if TYPE_CHECKING:
    from mne.io import BaseRaw

Recorded: TypeAlias = "PathLike | BaseRaw"


def list_recorded(given: Any) -> list[Recorded]:
    """Take one recording or several, and replace each BIDS folder by those in it."""
    if (
        isinstance(given, Iterable)
        and not isinstance(given, str)
        and not hasattr(given, "info")
    ):
        return [one for some in given for one in list_recorded(some)]
    if hasattr(given, "n_times"):
        return [given]
    path = as_path(
        given, "A recording", "a path or an mne.io.Raw; for Epochs, use c3vision.HDCA"
    )
    # Some formats, such as EGI's .mff, are folders.
    is_bids = (
        path.is_dir() and not is_session(path) and path.suffix not in {".mff", ".ds"}
    )
    return [*bids.find_recordings(path)] if is_bids else [path]


def only_recorded(given: Any) -> Recorded:
    """Take exactly one recording."""
    found = list_recorded(given)
    if len(found) != 1:
        example = f", such as {found[0]}" if found else ""
        raise InputError(f"That is {len(found)} recordings. Give one{example}.")
    return found[0]


def open_recorded(source: Recorded, options: ReadOptions) -> Recording:
    """Open one of those that `list_recorded` gives."""
    if not isinstance(source, Path):
        recording = mne_files.from_raw(source, "The Raw object", options.trigger_mask)
    elif is_session(source):
        with closing(SessionStore.open(source)) as store:
            recording = store.recording()
    else:
        return open_recording(source, options)
    return with_events(recording, options.events, options)
