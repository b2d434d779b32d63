"""The rows of an export: what was accepted, or the head of the ranking."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from c3vision.collection.scenes import parse_chip_id
from c3vision.collection.store import Collection
from c3vision.collection.video import parse_shot_id, timecode
from c3vision.retrieval.finder import Finder, Matches
from c3vision.triage.verdicts import Point, Record

if TYPE_CHECKING:
    from c3vision.triage.review import Review

Fields = dict[str, str | int | float | None]


@dataclass(frozen=True)
class Entry:
    """One row. A chip's has either a point in its scene's pixels or, if ranked, none."""

    item: str
    fields: Fields
    point: Point | None = None


def accepted_entries(collection: Collection, record: Record) -> list[Entry]:
    """List what was accepted, in order; a chip once for each mark, or else by its middle."""
    entries = []
    for find in record.finds:
        fields: Fields = {"item": find.item, "note": record.notes.get(find.item, "")}
        point = None
        if collection.chip and parse_chip_id(find.item):
            point = find.point or _middle(find.item)
            fields |= {
                "marked": int(bool(find.point)),
                "seconds": round(find.seconds, 1),
            }
        entries.append(Entry(find.item, fields, point))
    return _located(collection, entries)


def ranked_entries(review: "Review", count: int) -> list[Entry]:
    """List the first items of the latest ranking."""
    record, entries = review.log.record, []
    for rank, row in enumerate(review.ranked.order[:count].tolist(), 1):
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
    return _located(review.collection, entries)


def filled_entries(
    collection: Collection, record: Record, size: int, combine: str, bracket: bool
) -> list[Entry]:
    """List the accepted items, and then those that `Finder.fill` adds."""
    verdicts = {
        item: yes for item, yes in record.verdicts.items() if item in collection.row_of
    }
    accepted, rejected = (
        [item for item in verdicts if verdicts[item] == yes] for yes in (True, False)
    )
    items = Finder(collection).fill(
        accepted, rejected, size=size, combine=combine, bracket=bracket
    )
    # What was accepted before the collection was indexed anew still belongs in the list.
    items = list(dict.fromkeys([*(find.item for find in record.finds), *items]))
    entries = [
        Entry(
            item,
            {
                "rank": rank,
                "item": item,
                "verdict": "accepted" if item in record.verdicts else "",
                "note": record.notes.get(item, ""),
            },
        )
        for rank, item in enumerate(items, 1)
    ]
    return _located(collection, entries)


def matched_entries(matches: Matches, count: int) -> list[Entry]:
    """List the best matches of a query."""
    rows = matches.rows[:count]
    pairs = zip(
        matches.collection.ids_at(rows), matches.scores[rows].tolist(), strict=True
    )
    entries = [
        Entry(item, {"rank": rank, "item": item, "score": round(score, 5)})
        for rank, (item, score) in enumerate(pairs, 1)
    ]
    return _located(matches.collection, entries)


def _located(collection: Collection, entries: list[Entry]) -> list[Entry]:
    if collection.chip:
        _add_places(collection, entries)
    if collection.has_shots:
        _add_times(collection, entries)
    return entries


def _add_times(collection: Collection, entries: list[Entry]) -> None:
    """Add each shot's video, times and words."""
    for entry, said in zip(
        entries, collection.transcripts(e.item for e in entries), strict=True
    ):
        if shot := parse_shot_id(entry.item):
            video, start, end = shot
            entry.fields.update(video=video, start=start, end=end)
            entry.fields.update(
                start_timecode=timecode(start),
                end_timecode=timecode(end),
                transcript=said,
            )


def _middle(item: str) -> Point:
    _, x, y, side = parse_chip_id(item) or ("", 0, 0, 0)
    return x + side / 2, y + side / 2


def _add_places(collection: Collection, entries: list[Entry]) -> None:
    """Add each chip's scene and pixel, and its longitude and latitude if the scene has any."""
    by_scene = defaultdict(list)
    for entry in entries:
        if chip := parse_chip_id(entry.item):
            by_scene[chip[0]].append(entry)
    for name, some in by_scene.items():
        pixels = np.array([one.point or _middle(one.item) for one in some])
        place = (
            collection.scenes[name].current_place()
            if name in collection.scenes
            else None
        )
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
