"""Indexing photographs, each of which is one item."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from c3vision.collection import images, store
from c3vision.collection.building import Contents
from c3vision.collection.embedding import Embedder
from c3vision.collection.sources import File, Sources
from c3vision.collection.workers import Workers
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import Database

_FILES_PER_JOB = 32


@dataclass(frozen=True)
class Picture:
    """What is kept of one item."""

    id: str
    embedding: bytes
    thumbnail: bytes


Read = tuple[File, list[Picture] | InputError]


@dataclass(frozen=True)
class PictureIndexer:
    """Stores an embedding and a thumbnail for each file that is new or has changed."""

    sources: Sources
    embedder: Embedder | None

    def read(self, database: Database, workers: Workers) -> int:
        """Read what has changed, and count the files."""
        recipe = self.embedder.name if self.embedder else ""
        query = "SELECT id, bytes, modified FROM files WHERE recipe = ?"
        known = {row[0]: row[1:] for row in database.execute(query, [recipe])}
        changed = [
            file
            for file in self.sources.files.values()
            if known.get(file.id) != (file.bytes, file.modified)
        ]
        with progress_bar("Reading", len(changed), "files") as bar:
            for results in workers.run(self._jobs(changed)):
                with database:
                    for file, result in results:
                        self._store(database, file, recipe, result)
                bar.update(len(results))
        return sum(file.id not in self.sources.skipped for file in changed)

    def rows(self, database: Database) -> store.Rows:
        """List the items that the collection should have."""
        return [(file.id, file.root) for file in self.sources.readable]

    def contents(self, database: Database) -> Contents:
        """Gather the stored embeddings."""
        rows, query = self.rows(database), "SELECT embedding FROM pictures WHERE id = ?"
        blobs = b"".join(database.execute(query, row[:1]).fetchone()[0] for row in rows)
        features = np.frombuffer(blobs, "<f2").reshape(len(rows), -1)
        return Contents(rows, features.astype(np.float32))

    def _jobs(self, files: list[File]) -> Iterator[partial[list[Read]]]:
        for start in range(0, len(files), _FILES_PER_JOB):
            batch = files[start : start + _FILES_PER_JOB]
            paths = list(map(self.sources.path, batch))
            yield partial(_read_photographs, self.embedder, batch, paths)

    def _store(
        self,
        database: Database,
        file: File,
        recipe: str,
        result: list[Picture] | InputError,
    ) -> None:
        if isinstance(result, InputError):
            self.sources.skipped[file.id] = str(result)
            return
        store.remember_file(database, file.id, file.bytes, file.modified, recipe)
        database.executemany(
            "REPLACE INTO pictures VALUES (?, ?, ?, ?)",
            [(one.id, file.id, one.embedding, one.thumbnail) for one in result],
        )


def _read_photographs(
    embedder: Embedder | None, files: list[File], paths: list[Path]
) -> list[Read]:
    results: list[Read] = []
    for file, path in zip(files, paths, strict=True):
        try:
            image = images.read_image(path, images.THUMBNAIL_SIZE)
        except InputError as error:
            results.append((file, error))
        else:
            results.append((file, [_describe(file.id, image, embedder)]))
    return results


def _describe(item: str, image: Image.Image, embedder: Embedder | None) -> Picture:
    embedding = embedder(image).astype("<f2").tobytes() if embedder else b""
    return Picture(item, embedding, images.encode_thumbnail(image))
