"""The rows of an export: what was accepted, or the head of the ranking."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from c3vision.collection.store import Collection
from c3vision.triage.review import Review
from c3vision.triage.verdicts import Point, Record
from c3vision.utils.errors import InputError

Fields = dict[str, str | int | float | None]


@dataclass(frozen=True)
class Entry:
    """One row. A chip's has either a point in its scene's pixels or, if ranked, none."""

    item: str
    fields: Fields
    point: Point | None = None


def accepted_entries(
    collection: Collection, record: Record, reviewed: Path
) -> list[Entry]:
    """List what was accepted, in order; a chip once for each mark, or else by its middle."""
    entries = []
    for find in record.finds:
        fields: Fields = {"item": find.item, "note": record.notes.get(find.item, "")}
        point = None
        if collection.chip and find.item in collection.row_of:
            point = find.point or _middle(collection, find.item)
            fields |= {
                "marked": int(bool(find.point)),
                "seconds": round(find.seconds, 1),
            }
        entries.append(Entry(find.item, fields, point))
    if not entries:
        raise InputError(
            f"Nothing has been accepted yet. Open `c3vision review {reviewed}` and "
            "press Y, or export the ranking with --ranked N."
        )
    return _with_places(collection, entries)


def ranked_entries(review: Review, count: int) -> list[Entry]:
    """List the first items in the order of the review."""
    record, entries = review.log.record, []
    for rank, row in enumerate(review.order[:count].tolist(), 1):
        item = review.collection.ids[row]
        verdict = record.verdicts.get(item)
        fields: Fields = {
            "rank": rank,
            "item": item,
            "probability": float(review.probabilities[row]),
            "verdict": {True: "accepted", False: "rejected", None: ""}[verdict],
            "note": record.notes.get(item, ""),
        }
        entries.append(Entry(item, fields))
    return _with_places(review.collection, entries)


def _middle(collection: Collection, item: str) -> Point:
    x, y, width, height = collection.parts["box"][collection.row_of[item]].tolist()
    return x + width / 2, y + height / 2


def _with_places(collection: Collection, entries: list[Entry]) -> list[Entry]:
    """Add each chip's scene and pixel, and its longitude and latitude if the scene has any."""
    by_scene = defaultdict(list)
    for entry in entries:
        if collection.chip and entry.item in collection.row_of:
            by_scene[collection.file_id(entry.item)].append(entry)
    for name, some in by_scene.items():
        pixels = np.array([one.point or _middle(collection, one.item) for one in some])
        place = collection.scenes[name].place
        points = (
            place.to_map(pixels).round(9).tolist()
            if place
            else [[None, None]] * len(some)
        )
        for one, (x, y), (longitude, latitude) in zip(
            some, pixels.round(2).tolist(), points, strict=True
        ):
            one.fields.update(
                scene=name, x=x, y=y, longitude=longitude, latitude=latitude
            )
    return entries
