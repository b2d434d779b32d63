"""Delimited tables, read as spreadsheets save them and written to be safe in one."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_file, replacing

MAX_BYTES = 200_000_000
_HEADER_WITHIN_ROWS = 50
_MISSING = {"", "n/a", "na", "nan", "#n/a", "null", "none", "-"}
_FLAGS = dict.fromkeys(
    ["1", "1.0", "1,0", "1.00", "1,00", "1.00e+00", "true", "yes", "y"], True
)
_FLAGS |= dict.fromkeys(
    ["0", "0.0", "0,0", "0.00", "0,00", "0.00e+00", "false", "no", "n"], False
)
# What starts a formula, or space that reading would strip.
_NEEDS_GUARD = re.compile(r"'*[=+\-@\s]")
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:\{0}\d{{3}})+(?:\{1}\d*)?"


@dataclass(frozen=True)
class Table:
    """The rows of a file, by column name in lower case."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    separator: str

    def first_of(self, names: Iterable[str]) -> str | None:
        """Find the first of some names that is a column's."""
        return next((name for name in names if name in self.columns), None)

    def optional_texts(self, *names: str) -> list[str] | None:
        """Return the first of some columns that the table has, if any."""
        return self.texts(name) if (name := self.first_of(names)) else None

    def filled_rows(self, names: Sequence[str]) -> list[tuple[float, ...]]:
        """Return some columns as rows of numbers, none of which may be missing."""
        rows = list(zip(*map(self.numbers, names), strict=True))
        for line, row in zip(self.lines, rows, strict=True):
            if not all(map(math.isfinite, row)):
                raise InputError(
                    f"{self.path}, line {line} lacks one of {listing(names)}. Fill it "
                    "in, or delete the line."
                )
        return rows

    def texts(self, name: str, rows: Iterable[int] | None = None) -> list[str]:
        """Return a column or some rows of it, without the guard that `write_table` adds."""
        cells = self.columns[name]
        return list(
            map(_unguard, cells if rows is None else (cells[at] for at in rows))
        )

    def flags(self, name: str) -> list[bool | None] | None:
        """Return a column of yes and no, with None where empty; None if it holds more."""
        cells = [cell.casefold() for cell in self.columns[name]]
        if all(cell in _FLAGS or is_missing(cell) for cell in cells):
            return list(map(_FLAGS.get, cells))
        return None

    def numbers(self, name: str) -> list[float]:
        """Return a column as numbers, with NaN where a cell is empty."""
        with suppress(ValueError):  # Plain numbers, as nearly all are.
            return list(map(float, self.columns[name]))
        cells = {
            line: "".join(cell.split()).replace("\N{MINUS SIGN}", "-").lstrip("'")
            for line, cell in zip(self.lines, self.columns[name], strict=True)
            if not is_missing(cell)
        }
        with_point = _parse(cells, decimal=".", grouping=",")
        with_comma = _parse(cells, decimal=",", grouping=".")
        values = max(with_point, with_comma, key=len)
        if len(with_comma) == len(cells) and with_comma != with_point:
            commas = [line for line, cell in cells.items() if "," in cell]
            if commas and self.separator == ";":
                values = with_comma
            elif commas and len(with_point) == len(cells):
                raise InputError(
                    f"{self.path}, line {commas[0]}: the comma in {name} "
                    f"{cells[commas[0]]!r} may mark decimals or thousands. Save the "
                    "column with a decimal point and no thousands separator."
                )
        for line in sorted(cells.keys() - values.keys()):
            raise InputError(
                f"{self.path}, line {line}: {name} {cells[line]!r} is not a number "
                "written like the rest of its column. Correct it"
                + (", giving times in seconds." if ":" in cells[line] else ".")
            )
        return [values.get(line, math.nan) for line in self.lines]


def _parse(cells: dict[int, str], decimal: str, grouping: str) -> dict[int, float]:
    """Read those cells that are numbers under one convention."""
    grouped = re.compile(_GROUPED.format(grouping, decimal))
    values = {}
    for line, cell in cells.items():
        if grouping in cell and not grouped.fullmatch(cell):
            continue
        try:
            values[line] = float(cell.replace(grouping, "").replace(decimal, "."))
        except ValueError:
            continue
    return values


def is_missing(cell: str) -> bool:
    """Tell whether a cell is one of the usual ways to write nothing."""
    return cell.casefold() in _MISSING


def read_text(path: Path) -> str:
    """Read a file that a user has saved."""
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB. Split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it with the encoding UTF-8 (a table as "
            "'CSV UTF-8')."
        ) from error


def read_table(path: Path, required: Sequence[str | tuple[str, ...]]) -> Table:
    """Read the table whose header names the ``required`` columns, or one of each tuple."""
    choices = [(names,) if isinstance(names, str) else names for names in required]
    text = read_text(path)
    try:
        for separator in ",;\t|":
            reader = csv.reader(
                io.StringIO(text), delimiter=separator, skipinitialspace=True
            )
            for row in islice(reader, _HEADER_WITHIN_ROWS):
                header = [column_name(cell) for cell in row]
                if all(set(names) & set(header) for names in choices):
                    rows = ((reader.line_num, row) for row in reader)
                    return collect_rows(path, header, rows, chain(*choices), separator)
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Save it as CSV.") from error
    raise InputError(
        f"{path} has no header row with the columns {listing(c[0] for c in choices)}; "
        f"it starts {text.strip()[:60]!r}. Name the columns so."
    )


def column_name(cell: str) -> str:
    """Spell a header's cell in lower case, with underscores between its words."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def collect_rows(
    path: Path,
    header: list[str],
    rows: Iterable[tuple[int, list[str]]],
    required: Iterable[str],
    separator: str,
) -> Table:
    """Gather the numbered rows below a header, without the empty ones."""
    for name in required:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named {name}. Rename one.")
    lines, body, initial = [], [], header[0][:1]
    for line, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        if cells[0][:1].lower() == initial and list(map(column_name, cells)) == header:
            continue  # Where two files were joined.
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line} has more cells than the header. Put quotes "
                f"around cells that contain {separator!r}."
            )
        lines.append(line)
        body += (cells + [""] * len(header))[: len(header)]
    columns = {name: body[at :: len(header)] for at, name in enumerate(header)}
    return Table(path, columns, lines, separator)


def write_table(
    path: Path,
    header: Sequence[str],
    rows: Iterable[Iterable[object]],
    separator: str = ",",
) -> None:
    """Write CSV. Text that a spreadsheet would run as a formula gets a leading '."""
    _write(path, header, (map(_guard, row) for row in rows), separator)


def write_columns(path: Path, columns: Mapping[str, Sequence[object]]) -> None:
    """Write CSV as `write_table` does, but faster: each column is all text or has none."""
    cells = (
        map(_guard, one) if one and isinstance(one[0], str) else one
        for one in columns.values()
    )
    _write(path, list(columns), zip(*cells, strict=True), ",")


def _write(
    path: Path, header: Sequence[str], rows: Iterable[Iterable[object]], separator: str
) -> None:
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(_guard, header))
        writer.writerows(rows)


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def read_first_rows(path: Path, count: int) -> list[list[str]]:
    """Read the start of a table from `write_table`, however long it is."""
    with path.open(encoding="utf-8", newline="") as file:
        return [
            list(map(_unguard, row)) for row in islice(csv.reader(file), 1, count + 1)
        ]
