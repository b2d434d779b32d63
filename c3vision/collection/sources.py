"""Finding the files to index."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from c3vision.utils.errors import InputError


@dataclass(frozen=True, slots=True)
class File:
    """A source file, with the number of the folder to which its id is relative."""

    id: str
    root: int
    bytes: int
    modified: int


@dataclass
class Sources:
    """The files that were found, by id, and the reasons for leaving others out."""

    roots: list[Path] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def path(self, file: File) -> Path:
        """Say where a file is."""
        return self.roots[file.root] / file.id

    @property
    def readable(self) -> list[File]:
        """The files that have not been skipped."""
        return [file for file in self.files.values() if file.id not in self.skipped]


def scan(given: list[Path], suffixes: Collection[str], kinds: str) -> Sources:
    """List the files that are given, and those with one of the suffixes below folders."""
    found = Sources()
    for source in given:
        if not source.exists():
            raise InputError(f"There is no {source}. Give a folder or file of {kinds}.")
        root = source if source.is_dir() else source.parent
        paths = list(walk(source, suffixes)) if source.is_dir() else [source]
        if not paths:
            raise InputError(f"There are no {kinds} in {source} or below it.")
        if root not in found.roots:
            found.roots.append(root)
        for path in paths:
            _add(found, path, root)
    found.files = dict(sorted(found.files.items()))
    return found


def _add(found: Sources, path: Path, root: Path) -> None:
    item, number = path.relative_to(root).as_posix(), found.roots.index(root)
    if item in found.files and found.files[item].root != number:
        raise InputError(
            f"Both {found.roots[found.files[item].root]} and {root} hold {item}, and "
            "ids must differ. Index a folder that contains both instead."
        )
    try:
        item.encode()
        status = path.stat()
    except (OSError, UnicodeError) as error:
        found.skipped[item.encode(errors="replace").decode()] = str(error)
    else:
        found.files[item] = File(item, number, status.st_size, status.st_mtime_ns)


def walk(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Yield the files below a folder, leaving out hidden files and folders."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:  # A link back, or a second one.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in files:
            path = Path(parent, name)
            if not name.startswith(".") and path.suffix.lower() in suffixes:
                yield path
