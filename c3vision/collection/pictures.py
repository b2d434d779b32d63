"""Indexing photographs and videos, whose items are each one picture."""

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from c3vision import defaults
from c3vision.collection import images, schema, video
from c3vision.collection.building import Contents
from c3vision.collection.embedding import Embedder
from c3vision.collection.items import PART, WHOLE
from c3vision.collection.sources import File, Sources
from c3vision.collection.workers import Workers
from c3vision.utils.arrays import batches
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike

if TYPE_CHECKING:
    from c3vision.collection.video.classifiers import Detector

_FILES_PER_JOB = 32

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Picture:
    """What is kept of one item. ``shot`` fills the columns of the table ``shots``."""

    id: str
    embedding: bytes
    thumbnail: bytes
    shot: tuple[float, float, float, str, bytes, bytes | None] | None = None


@dataclass(frozen=True)
class Read:
    """A file's pictures, or the reason why it has none."""

    file: File
    result: list[Picture] | InputError
    details: dict[str, Any] | None = None


@dataclass(frozen=True)
class PictureIndexer:
    """Stores embeddings and thumbnails for each file that is new or has changed."""

    sources: Sources
    embedder: Embedder | None
    detector: PathLike = defaults.DETECTOR
    longest_shot: float = defaults.LONGEST_SHOT

    def read(self, database: Database, workers: Workers) -> int:
        """Read what has changed, and count the files."""
        query = "SELECT id, bytes, modified, recipe FROM files"
        known = {row[0]: row[1:] for row in database.execute(query)}
        changed = [
            file
            for file in self.sources.files.values()
            if known.get(file.id) != (file.bytes, file.modified, self._recipe(file))
        ]
        if recut := [
            file.id for file in changed if file.id in known and _is_video(file)
        ]:
            logger.warning(
                "Cutting %s anew. Earlier verdicts keep their old times.",
                listing(recut, 3),
            )
        with progress_bar("Reading", len(changed), "files") as bar:
            for results in workers.run(self._jobs(changed)):
                with database:
                    for read in results:
                        self._store(database, read)
                    if any(isinstance(read.result, list) for read in results):
                        database.set_properties(stale=True)
                bar.update(len(results))
        if videos := list(filter(_is_video, self.sources.readable)):
            from c3vision.collection.video.text import update_transcripts

            update_transcripts(database, self.sources, videos)
        return sum(file.id not in self.sources.skipped for file in changed)

    def rows(self, database: Database) -> schema.Rows:
        """List the items that the collection should have."""
        return [(item, file.root) for file, item, _ in self._items(database)]

    def contents(self, database: Database) -> Contents:
        """Gather the stored embeddings and, for videos, the shots' times and words."""
        items, arrays = list(self._items(database)), {}
        rows: schema.Rows = [(item, file.root) for file, item, _ in items]
        ids = [item for item, _ in rows]
        if self.embedder:
            features = schema.read_embeddings(database, ids)
        else:
            from c3vision.collection import sift

            thumbnails = partial(schema.read_column, database, "thumbnail")
            arrays["words"], features = sift.learn_and_count(thumbnails, ids)
        videos = {
            file.id: at
            for at, file in enumerate(filter(_is_video, self.sources.readable))
        }
        if not videos:
            return Contents(rows, features, arrays=arrays)

        from c3vision.collection.video.text import index_text

        parts = np.array(
            [
                (videos[file.id], WHOLE[1], *times) if times else WHOLE
                for file, _, times in items
            ],
            PART,
        )
        arrays |= index_text(database, ids, parts, features)
        return Contents(rows, features, list(videos), parts, arrays)

    def _items(self, database: Database) -> Iterator[tuple[File, str, list[float]]]:
        query = "SELECT id, start, end, key FROM shots WHERE file = ? ORDER BY start"
        for file in self.sources.readable:
            shots = (
                database.execute(query, [file.id]) if _is_video(file) else [(file.id,)]
            )
            yield from ((file, item, times) for item, *times in shots)

    @cached_property
    def _detector(self) -> "Detector":
        from c3vision.collection.video.classifiers import load_detector

        return load_detector(self.detector)

    @cached_property
    def _video_recipe(self) -> str:
        from c3vision.collection.video.classifiers import fingerprint

        return json.dumps(
            [
                self.embedder and self.embedder.name,
                fingerprint(self._detector),
                self.longest_shot,
            ]
        )

    def _recipe(self, file: File) -> str:
        if _is_video(file):
            return self._video_recipe
        return self.embedder.name if self.embedder else ""

    def _jobs(self, files: list[File]) -> Iterator[Callable[[], list[Read]]]:
        # The longest first, so that no core is left alone with one at the end.
        for file in sorted(filter(_is_video, files), key=lambda file: -file.bytes):
            from c3vision.collection.video.indexer import read_video

            path = self.sources.path(file)
            yield partial(
                read_video, self.embedder, self._detector, self.longest_shot, file, path
            )
        photographs = [file for file in files if not _is_video(file)]
        for run in batches(len(photographs), _FILES_PER_JOB):
            batch = photographs[run]
            paths = list(map(self.sources.path, batch))
            yield partial(_read_photographs, self.embedder, batch, paths)

    def _store(self, database: Database, read: Read) -> None:
        file = read.file
        if isinstance(read.result, InputError):
            self.sources.skipped[file.id] = str(read.result)
            return
        schema.forget_file(database, file.id)
        schema.remember_file(
            database,
            file.id,
            file.bytes,
            file.modified,
            self._recipe(file),
            read.details,
        )
        for one in read.result:
            database.execute(
                "REPLACE INTO pictures VALUES (?,?,?,?)",
                [one.id, file.id, one.embedding, one.thumbnail],
            )
            if one.shot:
                database.execute(
                    "REPLACE INTO shots VALUES (?,?,?,?,?,?,?,?)",
                    [one.id, file.id, *one.shot],
                )


def describe(item: str, image: Image.Image, embedder: Embedder | None) -> Picture:
    """Embed a picture, and make its thumbnail."""
    embedding = embedder(image).astype("<f2").tobytes() if embedder else b""
    return Picture(item, embedding, images.encode_thumbnail(image))


def _is_video(file: File) -> bool:
    return video.is_video(file.id)


def _read_photographs(
    embedder: Embedder | None, files: list[File], paths: list[Path]
) -> list[Read]:
    results = []
    for file, path in zip(files, paths, strict=True):
        try:
            image = images.read_image(path, images.THUMBNAIL_SIZE)
        except InputError as error:
            results.append(Read(file, error))
        else:
            results.append(Read(file, [describe(file.id, image, embedder)]))
    return results
