"""Writing results without losing earlier ones."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

from c3vision.utils.errors import InputError, check_type

PathLike = str | os.PathLike[str]
_PROPERTIES = (
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT, checksum INTEGER);"
)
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


def as_path(given: PathLike) -> Path:
    """Take a path from a user's script."""
    check_type(
        "A path", given, str | os.PathLike, "one file or folder, as text or a Path"
    )
    return Path(given)


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    """Take one path or several."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [as_path(one) for one in cast(Any, given if is_several else [given])]


def check_file(path: Path) -> None:
    """Refuse an input that is not there."""
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}. Check the path.")


def check_new_file(path: Path, overwrite: bool, *inputs: Path | None) -> None:
    """Refuse, before any long work, an output that would replace something."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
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


class Database(sqlite3.Connection):
    """An SQLite file with a format version and a table of JSON properties."""

    @classmethod
    def open_or_create(
        cls, path: Path, version: int, schema: str, **properties: Any
    ) -> "Database":
        """Open the file, first making its tables and properties if no one has yet."""
        if path.exists() and path.stat().st_size:
            return cls.open(path, version)
        with closing(cls(path, timeout=30)) as database, database:
            database.execute("BEGIN IMMEDIATE")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                tables = _PROPERTIES + schema
                for statement in [
                    *tables.split(";"),
                    f"PRAGMA user_version = {version}",
                ]:
                    database.execute(statement)
                database.set_properties(**properties)
        return cls.open(path, version)

    @classmethod
    def open(cls, path: Path, version: int) -> "Database":
        """Open a file of at most the given format version."""
        database = cls(path, timeout=30)
        try:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            check_format(path.parent, found, version)
            database.properties()
        except (sqlite3.DatabaseError, ValueError, TypeError) as error:
            database.close()
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{path} is damaged ({error}). Restore it from a copy."
            ) from error
        return database

    def properties(self) -> dict[str, Any]:
        """Read all properties."""
        rows = self.execute("SELECT name, value, checksum FROM properties").fetchall()
        if any(_checksum(name, value) != checksum for name, value, checksum in rows):
            raise sqlite3.DatabaseError("a checksum fails")
        return {name: json.loads(value) for name, value, _ in rows}

    def set_properties(self, **values: Any) -> None:
        """Write properties, as part of the caller's transaction."""
        texts = {name: json.dumps(value) for name, value in values.items()}
        rows = [(name, text, _checksum(name, text)) for name, text in texts.items()]
        self.executemany("REPLACE INTO properties VALUES (?, ?, ?)", rows)


def _checksum(name: str, value: str) -> int:
    return zlib.crc32(f"{name}={value}".encode())
