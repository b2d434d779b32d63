"""Writing out the accepted items, or the ranking."""

import base64
import json
import shutil
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from c3vision.collection.store import Collection
from c3vision.triage.entries import (
    Entry,
    accepted_entries,
    filled_entries,
    ranked_entries,
)
from c3vision.triage.origin import open_reviewed
from c3vision.triage.verdicts import Record, read_record
from c3vision.utils.errors import InputError, counted, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import check_new_file, check_new_folder, replacing
from c3vision.utils.tables import write_table

if TYPE_CHECKING:
    from c3vision.triage.review import Review

VECTOR_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml")
HEAT_MAP_SUFFIXES = (".tif", ".tiff")
_BY_ITEM = ("", ".html", ".htm", ".trec", ".run")
# Larger than any video's frame or chip, which are thus saved as they are.
_FULL_SIZE = 8192
_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{count} {kind} images</title>
<style>
body {{ font: 13px system-ui, sans-serif; margin: 2rem; }}
figure {{ display: inline-block; vertical-align: top; width: 160px; margin: 6px; overflow-wrap: anywhere; }}
</style>
<h1>{count} {kind} images</h1>
{figures}
"""


@dataclass(frozen=True)
class Request:
    """What to export: the accepted, the first ``ranked``, or the accepted filled out to ``fill``."""

    out: Path
    overwrite: bool = False
    ranked: int | None = None
    fill: int | None = None
    combine: str = "score"
    bracket: bool = True
    topic: str = "1"

    @property
    def is_heat_map(self) -> bool:
        """Whether the suffix asks for one."""
        return self.out.suffix.lower() in HEAT_MAP_SUFFIXES


def export_review(reviewed: Path, request: Request, scores: Path | None = None) -> str:
    """Export from a folder that has been reviewed, and say what was done."""
    if scores and request.out.suffix:
        check_new_file(request.out, request.overwrite, scores)
    if request.ranked or request.is_heat_map:
        from c3vision.triage.review import Review

        review = Review(reviewed, scores)
        with closing(review.log):
            return export_job(review, request)()
    return _export_accepted(
        open_reviewed(reviewed).collection, read_record(reviewed), reviewed, request
    )


def export_job(review: "Review", request: Request) -> Callable[[], str]:
    """Make the job of exporting a review as it now stands."""
    collection, out, overwrite = review.collection, request.out, request.overwrite
    if request.ranked and request.fill:
        raise InputError("Give either --ranked or --fill.")
    selects = request.ranked and request.ranked < len(collection)
    if (selects or request.is_heat_map) and not review.has_evidence:
        raise InputError(
            f"{review.path} has nothing to rank by. Give --scores, or accept an "
            "example in `c3vision review`."
        )
    if request.is_heat_map:
        from c3vision.triage.maps import write_heat_maps

        write = partial(
            write_heat_maps, collection, review.probabilities, out, overwrite
        )
        return lambda: f"The heat map is {listing(write(), 3)}."
    if request.ranked:
        entries = ranked_entries(review, request.ranked)
        return partial(export, collection, entries, out, overwrite, request.topic)
    return partial(
        _export_accepted, collection, deepcopy(review.log.record), review.path, request
    )


def _export_accepted(
    collection: Collection, record: Record, reviewed: Path, request: Request
) -> str:
    if not record.finds:
        raise InputError(
            f"Nothing has been accepted yet. Open `c3vision review {reviewed}` and "
            "press Y, or export the first of the ranking with --ranked N."
        )
    if request.fill:
        entries = filled_entries(
            collection, record, request.fill, request.combine, request.bracket
        )
    else:
        entries = accepted_entries(collection, record)
    return export(collection, entries, request.out, request.overwrite, request.topic)


def export(
    collection: Collection,
    entries: list[Entry],
    out: Path,
    overwrite: bool = False,
    topic: str = "1",
) -> str:
    """Write the format that the suffix names or, with none, a folder of pictures."""
    if suffix := out.suffix.lower():
        check_new_file(out, overwrite)
    if suffix in _BY_ITEM:  # A chip has an entry for each of its marks.
        entries = list(
            {entry.item: replace(entry, point=None) for entry in entries}.values()
        )
    if not suffix:
        _copy(collection, [entry.item for entry in entries], out)
    elif suffix == ".csv":
        header = list(dict.fromkeys(name for entry in entries for name in entry.fields))
        write_table(out, header, (map(entry.fields.get, header) for entry in entries))
    elif suffix in VECTOR_SUFFIXES:
        from c3vision.triage.maps import write_vectors

        write_vectors(collection, entries, out, overwrite)
    else:
        text = _as_text(collection, entries, suffix, topic)
        with replacing(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
    noun = "target" if entries[0].point else "item"
    return f"Exported {counted(len(entries), noun)} to {out}."


def _as_text(
    collection: Collection, entries: list[Entry], suffix: str, topic: str
) -> str:
    if suffix in {".trec", ".run"}:
        items = [entry.item for entry in entries]
        # Spaces part the columns, and trec_eval orders by the score.
        return "".join(
            f"{quote(topic) or 1} Q0 {quote(item, '/#')} {rank} "
            f"{len(items) + 1 - rank} c3vision\n"
            for rank, item in enumerate(items, 1)
        )
    if suffix == ".json":
        return json.dumps(
            [entry.fields for entry in entries], indent=2, ensure_ascii=False
        )
    if suffix in {".html", ".htm"}:
        return _PAGE.format(
            count=len(entries),
            kind="ranked" if "rank" in entries[0].fields else "accepted",
            figures="\n".join(_figure(collection, entry) for entry in entries),
        )
    raise InputError(
        f"There is no export to {suffix}. Use .csv, .json, .html, .trec, a folder's "
        "name with no suffix or, for scenes, "
        f"{listing([*VECTOR_SUFFIXES, HEAT_MAP_SUFFIXES[0]])}."
    )


def _figure(collection: Collection, entry: Entry) -> str:
    jpeg = base64.b64encode(collection.thumbnail_jpeg(entry.item)).decode()
    picture = f'<img alt="" src="data:image/jpeg;base64,{jpeg}">' if jpeg else ""
    caption = (
        f"{escape(entry.item)}<br><i>{escape(str(entry.fields.get('note', '')))}</i>"
    )
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"


def _copy(collection: Collection, items: list[str], out: Path) -> None:
    check_new_folder(out)
    collection.check_sources()
    sources = {item: collection.source(item) for item in items}
    present = {item: path for item, path in sources.items() if path and path.is_file()}
    if missing := sources.keys() - present.keys():
        raise InputError(
            f"The files of {listing(sorted(missing), 5)} are missing or no longer "
            "indexed. Put them back, or export a table."
        )
    with progress_bar("Copying", len(present), "files") as bar:
        for item, source in present.items():
            (out / item).parent.mkdir(parents=True, exist_ok=True)
            if collection.file_id(item) == item:
                shutil.copy2(source, out / item)
            else:
                collection.picture(item, _FULL_SIZE, enlarge=False).save(
                    out / f"{item}.png"
                )
            bar.update()
