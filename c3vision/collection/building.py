"""Writing a collection's items and arrays, so that readers see all of them or none."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from scipy import sparse

from c3vision.collection import schema, store
from c3vision.collection.clustering import find_groups
from c3vision.collection.items import Parts, shots_beside
from c3vision.collection.neighbours import find_neighbours, normalise, similarity_graph
from c3vision.utils.arrays import Floats
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_new_folder, replacing

_LOCK = "index.lock"
_OF_THE_ITEMS = ("prior", "stories", "lsa-terms", "lsa-shots", "lsa-stories")
# A shot's neighbour in time counts as a look-alike with a cosine of about 0.45.
_NEXT_SHOT_WEIGHT = np.float32(0.1)


@dataclass
class Contents:
    """What a collection is to hold.

    Attributes
    ----------
    rows : list of tuple
        Each item's id, and the number of its source folder.
    features : ndarray, shape (n_items, n_features)
        As float32; they are centred and scaled in place.
    files : list of str
        The scenes or videos to which ``parts`` refers.
    parts : ndarray | None
        Where each item lies in them.
    arrays : dict
        Further arrays to store, by name.
    """

    rows: schema.Rows
    features: Floats
    files: list[str] = field(default_factory=list)
    parts: Parts | None = None
    arrays: dict[str, Any] = field(default_factory=dict)


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but a collection."""
    if not (folder / schema.DATABASE).exists():
        check_new_folder(folder)


@contextmanager
def building(folder: Path) -> Iterator[Database]:
    """Open or make a collection's database, as its only writer."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            filelock.FileLock(folder / _LOCK, timeout=0),
            closing(
                Database.open_or_create(
                    folder / schema.DATABASE,
                    schema.FORMAT_VERSION,
                    schema.SCHEMA,
                    key=secrets.token_hex(16),
                )
            ) as database,
        ):
            yield database
            _remove_old_arrays(folder, database.properties()["generation"])
    except filelock.Timeout:
        raise InputError(f"{folder} is being indexed now. Let that finish.") from None


def publish(database: Database, folder: Path, contents: Contents) -> None:
    """Write new arrays. Readers switch to them when the caller commits."""
    generation = database.properties().get("generation", 0) + 1
    centre = contents.features.mean(axis=0, dtype=float).astype(np.float32)
    features = normalise(contents.features)
    graph = similarity_graph(*find_neighbours(features))
    arrays = {"features": features, "centre": centre} | contents.arrays
    if contents.parts is not None:
        arrays["parts"] = contents.parts
        graph = graph.maximum(_next_shots(contents.parts))
    arrays |= {f"graph-{part}": getattr(graph, part) for part in schema.GRAPH_PARTS}
    arrays |= {f"groups-{part}": a for part, a in vars(find_groups(graph)).items()}
    checksums = {}
    for name, array in arrays.items():
        with replacing(schema.array_path(folder, name, generation)) as scratch:
            np.save(scratch, array)
            checksums[name] = schema.checksum(scratch)
    database.execute("DELETE FROM items")
    database.executemany("INSERT INTO items (id, root) VALUES (?, ?)", contents.rows)
    database.set_properties(
        generation=generation, stale=False, files=contents.files, arrays=checksums
    )


def derive(
    source: store.Collection, folder: Path, contents: Contents, **properties: Any
) -> None:
    """Make a collection that shows the files of another."""
    inherited = {
        name: source.properties[name] for name in ("sources", "embedder", "weights")
    }
    inherited["roots"] = [schema.place_root(root, folder) for root in source.roots]
    with building(folder) as database:
        database.execute("ATTACH ? AS other", [str(source.path / schema.DATABASE)])
        with database:
            for table in "files", "terms", *schema.SHOWN_TABLES:
                database.execute(f"INSERT INTO {table} SELECT * FROM other.{table}")
            database.execute(
                "INSERT INTO spoken (rowid, text) SELECT row - 1, text FROM "
                "other.items JOIN transcripts USING (id)"
            )
        database.execute("DETACH other")
        with database:
            publish(database, folder, contents)
            database.set_properties(**inherited | properties)


def same_items(source: store.Collection, features: Floats) -> Contents:
    """Give a collection's items other features."""
    arrays = {
        name: source.array(name)
        for name in _OF_THE_ITEMS
        if source.array(name) is not None
    }
    rows: schema.Rows = list(zip(source.ids, source.root_numbers, strict=True))
    return Contents(rows, features, source.files, source.array("parts"), arrays)


def _next_shots(parts: Parts) -> sparse.csr_array:
    """Link each shot with the one before and the one after it."""
    rows = np.arange(len(parts) - 1)
    weights = (shots_beside(parts, rows)[1] != rows) * _NEXT_SHOT_WEIGHT
    shape = len(parts), len(parts)
    return sparse.diags_array([weights, weights], offsets=[-1, 1], shape=shape).tocsr()


def _remove_old_arrays(folder: Path, generation: int) -> None:
    for path in folder.glob("*.array.npy"):
        if not path.name.endswith(f".{generation}.array.npy"):
            with suppress(PermissionError):  # Windows keeps what a reader has mapped.
                path.unlink()
