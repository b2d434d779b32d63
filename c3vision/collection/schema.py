"""A collection's files and tables. docs/formats.md describes them."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from c3vision.collection.video.words import TOKENIZER
from c3vision.utils.arrays import Floats
from c3vision.utils.database import Database

FORMAT_VERSION = 1
DATABASE = "collection.sqlite"
GRAPH_PARTS = ("data", "indices", "indptr")
_CHECKED_BYTES = 16_000_000
SCHEMA = f"""
CREATE TABLE items (row INTEGER PRIMARY KEY, id TEXT NOT NULL, root INTEGER);
CREATE TABLE files (
    id TEXT PRIMARY KEY, bytes INTEGER, modified INTEGER, recipe TEXT, details TEXT
);
CREATE TABLE pictures (id TEXT PRIMARY KEY, file TEXT, embedding BLOB, thumbnail BLOB);
CREATE INDEX pictures_by_file ON pictures (file);
CREATE TABLE shots (
    id TEXT PRIMARY KEY, file TEXT, start REAL, end REAL, key REAL, transition TEXT,
    frame BLOB, sound BLOB
);
CREATE INDEX shots_by_file ON shots (file, start);
CREATE TABLE transcripts (id TEXT PRIMARY KEY, file TEXT, text TEXT);
CREATE INDEX transcripts_by_file ON transcripts (file);
CREATE VIRTUAL TABLE spoken USING fts5(text, content='', tokenize="{TOKENIZER}");
CREATE TABLE terms (number INTEGER PRIMARY KEY, stem TEXT UNIQUE, word TEXT);
CREATE TABLE tiles (
    file TEXT, row INTEGER, col INTEGER, has_data BLOB, tokens BLOB,
    PRIMARY KEY (file, row, col)
);
CREATE TABLE overviews (
    file TEXT, level INTEGER, x INTEGER, y INTEGER, width INTEGER, height INTEGER,
    jpeg BLOB, PRIMARY KEY (file, level, y, x)
);
"""
# What a collection that is made from another needs of it, and what only indexing does.
SHOWN_TABLES = ("pictures", "overviews", "shots", "transcripts")
_TABLES_BY_FILE = (*SHOWN_TABLES, "tiles")

#: Each item's id, and the number of its source folder.
Rows = list[tuple[str, int | None]]


def place_root(root: Path, folder: Path) -> dict[str, str]:
    """Describe a source folder so that it is found if it moves with the collection."""
    same_drive = root.anchor == folder.resolve().anchor
    relative = Path(os.path.relpath(root, folder.resolve())) if same_drive else root
    return {"absolute": str(root), "relative": relative.as_posix()}


def array_path(folder: Path, name: str, generation: int) -> Path:
    """Name an array's file. Each index run writes new ones, then switches over."""
    return folder / f"{name}.{generation}.array.npy"


def checksum(path: Path) -> list[int]:
    """Give a file's size, and a CRC of so much of it as takes no noticeable time."""
    with path.open("rb") as file:
        return [path.stat().st_size, zlib.crc32(file.read(_CHECKED_BYTES))]


def read_embeddings(database: Database, ids: list[str]) -> Floats:
    """Read the stored embeddings of pictures."""
    blobs = b"".join(read_column(database, "embedding", ids))
    return np.frombuffer(blobs, "<f2").reshape(len(ids), -1).astype(np.float32)


def read_column(database: Database, column: str, ids: list[str]) -> list[bytes]:
    """Read the embeddings or thumbnails of pictures; none for an id that has none."""
    query = f"SELECT {column} FROM pictures WHERE id = ?"
    return [(database.execute(query, [item]).fetchone() or [b""])[0] for item in ids]


def read_details(database: Database, name: str) -> Any:
    """Read what indexing noted of a scene or video."""
    query = "SELECT details FROM files WHERE id = ?"
    return json.loads(database.execute(query, [name]).fetchone()[0])


def remember_file(
    database: Database,
    name: str,
    size: int,
    modified: int,
    recipe: str,
    details: dict[str, Any] | None = None,
) -> None:
    """Note a file as read."""
    row = name, size, modified, recipe, details and json.dumps(details)
    database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)


def forget_file(database: Database, name: str) -> None:
    """Delete all that is stored of a file."""
    database.execute("DELETE FROM files WHERE id = ?", [name])
    for table in _TABLES_BY_FILE:
        database.execute(f"DELETE FROM {table} WHERE file = ?", [name])
