"""Users' tables whose rows name a collection's items."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from c3vision.collection.store import Collection
from c3vision.utils.errors import InputError
from c3vision.utils.tables import Table, read_table

_PRIOR_COLUMNS = ("probability", "confidence", "prior")
_VERDICT_COLUMNS = ("label", "verdict", "target")


def read_numbers(
    path: Path,
    columns: tuple[str, ...],
    collection: Collection,
    allow_none: bool = False,
) -> tuple[list[str], list[float]]:
    """Read the items that have a number in the first of some columns, and the numbers."""
    table = read_table(path, ["item", columns])
    column = str(table.first_of(columns))
    numbers = table.numbers(column)
    rows = [at for at, number in enumerate(numbers) if not math.isnan(number)]
    if not (rows or allow_none):
        raise InputError(
            f"{path} has nothing in its column {column}. Check that it is the right "
            "file."
        )
    return _items(table, rows, collection), [numbers[at] for at in rows]


def read_prior(path: Path, collection: Collection) -> dict[str, float]:
    """Read a detector's probabilities. Of several for one item, the highest counts."""
    items, values = read_numbers(path, _PRIOR_COLUMNS, collection)
    return dict(sorted(zip(items, values, strict=True), key=lambda pair: pair[1]))


def read_verdicts(path: Path, collection: Collection) -> dict[str, bool]:
    """Read which items are certainly targets, and which are certainly not."""
    table = read_table(path, ["item", _VERDICT_COLUMNS])
    flags = _flags(table, str(table.first_of(_VERDICT_COLUMNS)))
    return _labels(table, range(len(flags)), flags, collection)


def read_concept_labels(
    path: Path, collection: Collection
) -> dict[str, dict[str, bool]]:
    """Read which items show which concepts; with no column of labels, all that are listed do."""
    table = read_table(path, ["item", "concept"])
    names = table.texts("concept")
    flags = _flags(table, "label") if "label" in table.columns else [True] * len(names)
    by_concept = defaultdict(list)
    for at, name in enumerate(names):
        if name and flags[at] is not None:
            by_concept[normalize("NFKC", name).casefold().rstrip(".")].append(at)
    return {
        names[rows[0]]: _labels(table, rows, flags, collection)
        for rows in by_concept.values()
    }


def _flags(table: Table, column: str) -> Sequence[bool | None]:
    if (flags := table.flags(column)) is None:
        raise InputError(
            f"{table.path} has more than yes and no in its column {column}. Write 1 "
            "or 0, or leave the cell empty."
        )
    return flags


def _labels(
    table: Table,
    rows: Sequence[int],
    flags: Sequence[bool | None],
    collection: Collection,
) -> dict[str, bool]:
    filled = [at for at in rows if flags[at] is not None]
    labels: dict[str, bool] = {}
    for item, at in zip(_items(table, filled, collection), filled, strict=True):
        if labels.setdefault(item, bool(flags[at])) != flags[at]:
            raise InputError(
                f"{table.path}, line {table.lines[at]} contradicts an earlier label "
                f"of {item}. Keep one of them."
            )
    return labels


def _items(table: Table, rows: Sequence[int], collection: Collection) -> list[str]:
    items = [text.replace("\\", "/") for text in table.texts("item", rows)]
    if not all(items):
        raise InputError(
            f"{table.path}, line {table.lines[rows[items.index('')]]} names no item. "
            "Fill in the image's id; for a replay, give --events a table with an "
            "item column."
        )
    try:
        collection.rows(items)
    except InputError as error:
        raise InputError(f"In {table.path}: {error}") from error
    return items
