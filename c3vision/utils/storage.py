"""Taking paths, and writing results without losing earlier ones."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from c3vision.utils.errors import InputError, check_type

PathLike = str | os.PathLike[str]
_STORED_SUFFIXES = {
    ".sqlite",
    ".sqlite-wal",
    ".sqlite-shm",
    ".npy",
    ".npz",
    ".eeg",
    ".vhdr",
    ".vmrk",
}


def as_path(
    given: PathLike,
    name: str = "A path",
    wanted: str = "one file or folder, as text or a Path",
) -> Path:
    """Take a path from a user's script."""
    check_type(name, given, str | os.PathLike, wanted)
    return Path(given)


def one_or_several(given: Any) -> list[Any]:
    """List an argument that may be one thing, such as a string, or several."""
    return (
        list(given)
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [given]
    )


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """Take one path or several."""
    return list(map(as_path, one_or_several(given)))


def check_file(path: Path) -> None:
    """Refuse an input that is not there."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}. Check the path.")


def check_new_file(path: Path, overwrite: bool, *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that would replace something."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(
            f"c3vision writes no {path.suffix}. Give --out a name that ends in .csv."
        )
    beside_a_store = any(
        path.with_name(f"{name}.sqlite").exists() for name in ("session", "collection")
    )
    is_stored = beside_a_store and path.suffix in _STORED_SUFFIXES
    if path.exists() and (
        is_stored or any(one and one.exists() and one.samefile(path) for one in inputs)
    ):
        raise InputError(
            f"{path} is an input, or part of a session or collection. Choose another "
            "--out."
        )
    if path.exists() and not overwrite:
        raise InputError(
            f"{path} already exists. Choose another --out, or add --overwrite."
        )


def check_new_folder(path: Path) -> None:
    """Refuse an output folder that holds anything."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` only once it is complete."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_format(path: Path, found: int, supported: int) -> None:
    """Refuse a store from a later release, which we might misread."""
    if found > supported:
        raise InputError(
            f"{path} has format version {found}, and this c3vision reads up to "
            f"{supported}. Upgrade c3vision."
        )
