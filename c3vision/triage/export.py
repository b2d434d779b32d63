"""Writing out the accepted items."""

import base64
import json
import shutil
from dataclasses import asdict, dataclass, fields
from html import escape
from pathlib import Path

from c3vision.collection.store import Collection
from c3vision.triage.review import Review
from c3vision.utils.errors import InputError, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import check_new_file, check_new_folder, replacing
from c3vision.utils.tables import write_table

_PAGE = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Accepted images</title>
<style>
body {{ font: 13px system-ui, sans-serif; margin: 2rem; }}
figure {{ display: inline-block; vertical-align: top; width: 160px; margin: 6px; overflow-wrap: anywhere; }}
</style>
<h1>{count} accepted images</h1>
{figures}
"""


@dataclass(frozen=True)
class Accepted:
    """One accepted item."""

    item: str
    note: str


def accepted_items(review: Review) -> list[Accepted]:
    """List what was accepted, in the order of the verdicts."""
    record = review.log.record
    items = [
        Accepted(item, record.notes.get(item, ""))
        for item, yes in record.verdicts.items()
        if yes
    ]
    if not items:
        raise InputError(
            f"Nothing has been accepted yet. Open `c3vision review {review.path}` and "
            "press Y."
        )
    return items


def export(
    collection: Collection, items: list[Accepted], out: Path, overwrite: bool = False
) -> None:
    """Write .csv, .json, a contact sheet (.html) or, with no suffix, a folder of copies."""
    suffix = out.suffix.lower()
    if not suffix:
        _copy(collection, items, out)
        return
    check_new_file(out, overwrite)
    if suffix == ".csv":
        write_table(
            out,
            [field.name for field in fields(Accepted)],
            (vars(row).values() for row in items),
        )
        return
    if suffix == ".json":
        text = json.dumps(list(map(asdict, items)), indent=2, ensure_ascii=False)
    elif suffix in {".html", ".htm"}:
        text = _PAGE.format(
            count=len(items),
            figures="\n".join(_figure(collection, row) for row in items),
        )
    else:
        raise InputError(
            f"There is no export to {suffix}. Use .csv, .json, .html, or a folder's "
            "name with no suffix."
        )
    with replacing(out) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _figure(collection: Collection, row: Accepted) -> str:
    jpeg = base64.b64encode(collection.thumbnail_jpeg(row.item)).decode()
    picture = f'<img alt="" src="data:image/jpeg;base64,{jpeg}">' if jpeg else ""
    return f"<figure>{picture}<figcaption>{escape(row.item)}<br><i>{escape(row.note)}</i></figcaption></figure>"


def _copy(collection: Collection, items: list[Accepted], out: Path) -> None:
    check_new_folder(out)
    collection.check_sources()
    sources = {row.item: collection.source(row.item) for row in items}
    present = {item: path for item, path in sources.items() if path and path.is_file()}
    if missing := sources.keys() - present.keys():
        raise InputError(
            f"The files of {listing(sorted(missing), 5)} are missing. Put them back, "
            "or export a table."
        )
    with progress_bar("Copying", len(present), "files") as bar:
        for item, source in present.items():
            (out / item).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, out / item)
            bar.update()
