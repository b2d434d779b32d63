"""Chips as places in their scenes: which repeat each other, and a map of their values."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from c3vision.collection.items import Parts
from c3vision.utils.arrays import Floats, Ints

# More than the four neighbours of a regular grid cover, so that no new middle is put off.
_REPEATED = 0.66
_CELLS_PER_CHIP = 8
_FIRST_CHIPS = 2000
_MOST_CELLS_A_SIDE = 2048


def without_revisits(parts: Parts, order: Ints, decided: Ints) -> Ints:
    """Put off the chips that mostly show what a decided or an earlier chip does.

    They follow the first few thousand others, so that nothing is lost.
    """
    covered: defaultdict[int, set[tuple[int, int]]] = defaultdict(set)

    def visit(row: int, anyway: bool) -> bool:
        x, y, side, _ = parts["box"][row].tolist()
        left, top = (round(at * _CELLS_PER_CHIP / side) for at in (x, y))
        cells = {
            (left + dx, top + dy)
            for dx in range(_CELLS_PER_CHIP)
            for dy in range(_CELLS_PER_CHIP)
        }
        known = covered[int(parts["file"][row])]
        if is_new := anyway or len(cells & known) < _REPEATED * len(cells):
            known |= cells
        return is_new

    for row in (judged := set(decided.tolist())):
        visit(row, True)
    first, rest = np.split(order, [len(judged) + _FIRST_CHIPS])
    kept = np.array([row in judged or visit(row, False) for row in first.tolist()])
    return np.concatenate([first[kept], first[~kept], rest])


def chip_at(parts: Parts, file: int, x: float, y: float) -> int | None:
    """Find the row of the chip that holds a point nearest to its middle, if any holds it."""
    rows = np.flatnonzero(parts["file"] == file)
    boxes = parts["box"][rows]
    offsets = abs((np.array([x, y]) - boxes[:, :2]) / boxes[:, 2:] - 0.5).max(axis=1)
    return int(rows[offsets.argmin()]) if offsets.min() <= 0.5 else None


@dataclass(frozen=True)
class HeatMap:
    """For each cell of ``side`` pixels, the highest value of the chips on it; NaN if none."""

    values: Floats
    side: float


def heat_map(parts: Parts, file: int, values: Floats) -> HeatMap:
    """Spread the chips' values over one scene, from its first pixel."""
    rows = np.flatnonzero(parts["file"] == file)
    boxes = parts["box"][rows]
    chip, extent = int(boxes[0, 2]), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    per_chip = int(np.clip(_MOST_CELLS_A_SIDE * chip // extent.max(), 1, 5))
    side = chip / per_chip
    columns, lines = np.round(boxes[:, :2] / side).astype(int).T
    cells = np.full((lines.max() + per_chip, columns.max() + per_chip), -1, np.float32)
    for down, across in np.ndindex(per_chip, per_chip):
        np.maximum.at(
            cells, (lines + down, columns + across), values[rows].astype(np.float32)
        )
    return HeatMap(np.where(cells < 0, np.float32(np.nan), cells), side)
