"""SQLite files with a format version and checked properties."""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_format

_PROPERTIES = (
    "CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT, checksum INTEGER);"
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
