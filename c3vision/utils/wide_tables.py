"""Tables that are all numbers, such as time series, whose header may be missing."""

import csv
import re
from itertools import dropwhile, pairwise
from pathlib import Path

from c3vision.utils.errors import InputError
from c3vision.utils.tables import collect_rows, column_name, is_missing, read_text

_NUMBER = re.compile(r"[-+\u2212]?[\d.,]+([eE][-+]?\d+)?")
_WHOLE = re.compile(r"(\d{1,9})(?:\.0)?")


def read_wide_table(path: Path) -> dict[str, list[float]]:
    """Read the columns by name or number. An index or times are left out."""
    lines = read_text(path).splitlines()
    last = next((line for line in reversed(lines) if line.strip(" ,;\t")), "")
    separator = next((one for one in "\t;," if one in last), " ")
    reader = csv.reader(
        (line.strip(" ") for line in lines), delimiter=separator, skipinitialspace=True
    )
    rows = [
        (reader.line_num, row) for row in reader if any(cell.strip() for cell in row)
    ]
    if not rows:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    # A title has fewer cells than the rows below it.
    least = sum(map(bool, rows[-1][1])) / 2
    rows = list(dropwhile(lambda row: sum(map(bool, row[1])) <= least, rows))
    first = [cell.strip() for cell in rows[0][1] if cell != "#"]
    width = len(rows[-1][1])
    header = [str(at) for at in range(1, len(first) + 1)]
    if _is_header(first, rows[-1][1]):
        # R gives the column of row names no cell in the header.
        unnamed = [""] if len(first) == width - 1 else []
        header = [*unnamed, *map(column_name, first)]
        rows = rows[1:]
    table = collect_rows(path, header, rows, filter(None, header), separator)
    columns = {
        name: table.numbers(name)
        for name in filter(None, header)
        if any(_NUMBER.fullmatch("".join(cell.split())) for cell in table.columns[name])
    }
    kept = {
        name: values for name, values in columns.items() if not _counts_rows(values)
    }
    if not kept:
        raise InputError(
            f"{path} has no column of measured numbers. Check that it is the right "
            "file."
        )
    # An index column shifts no number.
    if header[0] == "1" and list(columns) == header:
        return {str(at): values for at, values in enumerate(kept.values(), 1)}
    return kept


def _is_header(first: list[str], last: list[str]) -> bool:
    """Tell names from data, also the 0, 1, 2 of pandas and the labels of an atlas."""
    if not all(is_missing(cell) or _NUMBER.fullmatch(cell) for cell in first):
        return True
    top, bottom = (
        [_WHOLE.fullmatch(cell.strip()) for cell in row if cell]
        for row in (first, last)
    )
    labels = [int(match[1]) for match in top if match]
    if not all(top) or labels != sorted(set(labels)):
        return False
    return not all(bottom) or labels in (
        [*range(len(labels))],
        [*range(1, len(labels) + 1)],
    )


def _counts_rows(values: list[float]) -> bool:
    """Tell whether a column rises evenly, as an index or a time does."""
    steps = [after - before for before, after in pairwise(values)]
    return len(steps) > 1 and all(
        0 < step < 1.2 * steps[0] < 1.5 * step for step in steps
    )
