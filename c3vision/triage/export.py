"""Writing out the accepted items, or the ranking."""

import base64
import json
import shutil
from collections.abc import Callable
from contextlib import closing
from functools import partial
from html import escape
from pathlib import Path

from c3vision.collection.store import Collection
from c3vision.triage.entries import Entry, accepted_entries, ranked_entries
from c3vision.triage.review import Review, open_reviewed
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.errors import InputError, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import check_new_file, check_new_folder, replacing
from c3vision.utils.tables import write_table

VECTOR_SUFFIXES = (".shp", ".gpkg", ".geojson", ".kml")
HEAT_MAP_SUFFIXES = (".tif", ".tiff")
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


def export_review(
    reviewed: Path, out: Path, ranked: int | None, overwrite: bool
) -> str:
    """Export what was accepted in a folder, or its first ``ranked``, and say what was done."""
    if ranked or out.suffix.lower() in HEAT_MAP_SUFFIXES:
        review = Review(reviewed)
        with closing(review.log):
            return export_job(review, out, ranked, overwrite)()
    collection, *_ = open_reviewed(reviewed)
    with closing(VerdictLog(reviewed)) as log:
        entries = accepted_entries(collection, log.record, reviewed)
    return export(collection, entries, out, overwrite)


def export_job(
    review: Review, out: Path, ranked: int | None, overwrite: bool
) -> Callable[[], str]:
    """Make the job of exporting a review as it now stands."""
    collection = review.collection
    if out.suffix.lower() in HEAT_MAP_SUFFIXES:
        from c3vision.triage.maps import write_heat_maps

        write = partial(
            write_heat_maps, collection, review.probabilities, out, overwrite
        )
        return lambda: f"The heat map is {listing(write(), 3)}."
    if ranked:
        entries = ranked_entries(review, ranked)
    else:
        entries = accepted_entries(collection, review.log.record, review.path)
    return partial(export, collection, entries, out, overwrite)


def export(
    collection: Collection, entries: list[Entry], out: Path, overwrite: bool = False
) -> str:
    """Write the format that the suffix names or, with none, a folder of pictures."""
    if suffix := out.suffix.lower():
        check_new_file(out, overwrite)
    if not suffix:
        _copy(collection, list(dict.fromkeys(entry.item for entry in entries)), out)
    elif suffix == ".csv":
        header = list(dict.fromkeys(name for entry in entries for name in entry.fields))
        write_table(out, header, (map(entry.fields.get, header) for entry in entries))
    elif suffix in VECTOR_SUFFIXES:
        from c3vision.triage.maps import write_vectors

        write_vectors(collection, entries, out, overwrite)
    else:
        text = _as_text(collection, entries, suffix)
        with replacing(out) as scratch:
            scratch.write_text(text, encoding="utf-8")
    return f"Exported {len(entries)} items to {out}."


def _as_text(collection: Collection, entries: list[Entry], suffix: str) -> str:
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
        f"There is no export to {suffix}. Use .csv, .json, .html, a folder's name with "
        "no suffix or, for scenes, "
        f"{listing([*VECTOR_SUFFIXES, HEAT_MAP_SUFFIXES[0]])}."
    )


def _figure(collection: Collection, entry: Entry) -> str:
    jpeg = base64.b64encode(collection.thumbnail_jpeg(entry.item)).decode()
    picture = f'<img alt="" src="data:image/jpeg;base64,{jpeg}">' if jpeg else ""
    caption = f"{escape(entry.item)}<br><i>{escape(str(entry.fields['note']))}</i>"
    return f"<figure>{picture}<figcaption>{caption}</figcaption></figure>"


def _copy(collection: Collection, items: list[str], out: Path) -> None:
    check_new_folder(out)
    collection.check_sources()
    sources = {item: collection.source(item) for item in items}
    present = {item: path for item, path in sources.items() if path and path.is_file()}
    if missing := sources.keys() - present.keys():
        raise InputError(
            f"The files of {listing(sorted(missing), 5)} are missing. Put them back, "
            "or export a table."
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
