"""EEG-BIDS: finding a data set's recordings, and the tables that describe each."""

from dataclasses import replace
from pathlib import Path

from c3vision.eeg.channels import Layout
from c3vision.utils.errors import InputError
from c3vision.utils.tables import read_table

_RECORDINGS = {".bdf", ".edf", ".set", ".vhdr"}


def find_recordings(folder: Path) -> list[Path]:
    """List the recordings of one person, in a data set or any folder of it."""
    paths = sorted(
        path
        for path in folder.rglob("sub-*_eeg.*")
        if path.suffix.lower() in _RECORDINGS
        and not {"derivatives", "sourcedata"} & set(path.relative_to(folder).parts)
    )
    if not paths:
        raise InputError(
            f"{folder} is no session, and holds no BIDS recording (sub-*_eeg.bdf, "
            ".edf, .set or .vhdr). Give the EEG file itself."
        )
    if len(people := sorted({path.name.split("_")[0] for path in paths})) > 1:
        raise InputError(
            f"{folder} holds {len(people)} people, and a model is for one. Give one "
            f"person's folder, such as {folder / people[0]}."
        )
    return paths


def sidecars(recording: Path) -> dict[str, Path]:
    """Find the ``events`` and ``channels`` tables of a recording that has a BIDS name."""
    if not (recording.name.startswith("sub-") and recording.stem.endswith("_eeg")):
        return {}
    stem = recording.stem.removesuffix("_eeg")
    beside = {
        kind: recording.with_name(f"{stem}_{kind}.tsv")
        for kind in ("events", "channels")
    }
    return {kind: path for kind, path in beside.items() if path.is_file()}


def apply_channels(path: Path, layout: Layout) -> Layout:
    """Leave out the channels that the table calls bad, or other than EEG."""
    table = read_table(path, ["name", "type"])
    if len(table.lines) != len(layout.names):
        raise InputError(
            f"{path} lists {len(table.lines)} channels, and the recording has "
            f"{len(layout.names)}. Correct the table."
        )
    kinds = table.columns["type"]
    states = table.columns.get("status", [""] * len(table.lines))
    good = tuple(
        at
        for at in layout.eeg
        if kinds[at].upper() == "EEG" and states[at].lower() != "bad"
    )
    if not good:
        raise InputError(
            f"{path} lists no good channel of type EEG. Correct the table."
        )
    return replace(layout, eeg=good)
