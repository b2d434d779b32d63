"""Storing the words of shots, and indexing them for search."""

import json
import logging
from functools import cache
from typing import Any

import numpy as np

from c3vision.collection.items import Parts
from c3vision.collection.schema import read_details
from c3vision.collection.sources import File, Sources
from c3vision.collection.video import stories, transcripts
from c3vision.utils.arrays import Floats
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar

logger = logging.getLogger(__name__)


def update_transcripts(
    database: Database, sources: Sources, videos: list[File]
) -> None:
    """Give shots their words, where subtitles are new or have changed."""
    subtitles_in = cache(transcripts.subtitle_files)
    with progress_bar("Reading subtitles", len(videos), "videos") as bar:
        for file in videos:
            bar.update()
            path = sources.path(file)
            beside = subtitles_in(path.parent).get(path.name, [])
            versions = [
                [one.name, one.stat().st_size, one.stat().st_mtime_ns] for one in beside
            ]
            details = read_details(database, file.id)
            if details.get("subtitles") == versions:
                continue
            cues, is_whole = [], True
            for one in beside:
                try:
                    cues += transcripts.read_subtitles(one)
                except (InputError, OSError) as error:
                    sources.skipped[file.id.removesuffix(path.name) + one.name] = str(
                        error
                    )
                    is_whole = False
            query = "SELECT id, start, end FROM shots WHERE file = ? ORDER BY start"
            ids, starts, ends = map(
                np.array, zip(*database.execute(query, [file.id]), strict=True)
            )
            if n_late := sum(cue.start > ends[-1] for cue in cues):
                logger.warning(
                    "%s ends before %d of its subtitles. Check that they are its own.",
                    path,
                    n_late,
                )
            texts = transcripts.texts_of_shots(
                cues or transcripts.embedded_subtitles(path), starts, ends
            )
            details["subtitles"] = versions if is_whole else None
            with database:
                rows = [
                    (item, file.id, text)
                    for item, text in zip(ids.tolist(), texts, strict=True)
                ]
                database.executemany("REPLACE INTO transcripts VALUES (?, ?, ?)", rows)
                database.execute(
                    "UPDATE files SET details = ? WHERE id = ?",
                    [json.dumps(details), file.id],
                )
                database.set_properties(stale=True)


def index_text(
    database: Database, ids: list[str], parts: Parts, features: Floats
) -> dict[str, Any]:
    """Fill the tables of words, as part of the caller's transaction, and give the arrays."""
    stored = dict(database.execute("SELECT id, text FROM transcripts"))
    texts = [stored.get(item, "") for item in ids]
    semantics = stories.analyse(texts, parts["file"], features)
    database.execute("INSERT INTO spoken (spoken) VALUES ('delete-all')")
    database.executemany(
        "INSERT INTO spoken (rowid, text) VALUES (?, ?)", enumerate(texts)
    )
    database.execute("DELETE FROM terms")
    database.executemany(
        "INSERT INTO terms VALUES (?, ?, ?)",
        [(at, *term) for at, term in enumerate(semantics.terms)],
    )
    return semantics.arrays
