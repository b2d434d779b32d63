"""Chips as places in their scenes: which repeat each other, and a map of their values."""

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
    is_decided = np.isin(order, decided)
    head = np.flatnonzero(~is_decided)[:_FIRST_CHIPS]
    rows = np.concatenate([decided, order[head]])
    files, boxes = parts["file"][rows], parts["box"][rows]
    corners = np.round(boxes[:, :2] * _CELLS_PER_CHIP / boxes[:, 2:]).astype(int)
    repeats = np.zeros(len(rows), bool)
    for file in np.unique(files):
        here = np.flatnonzero(files == file)
        covered = np.zeros(corners[here].max(axis=0) + _CELLS_PER_CHIP, bool)
        for at, (x, y) in zip(here.tolist(), corners[here].tolist(), strict=True):
            cells = covered[x : x + _CELLS_PER_CHIP, y : y + _CELLS_PER_CHIP]
            if at >= len(decided) and np.count_nonzero(cells) >= _REPEATED * cells.size:
                repeats[at] = True
            else:
                cells[:] = True
    put_off, end = head[repeats[len(decided) :]], head.max(initial=-1) + 1
    return np.concatenate(
        [np.delete(order[:end], put_off), order[put_off], order[end:]]
    )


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
    # The last chips round up, so that the map reaches the scene's edge.
    rounding = np.where(boxes[:, :2] + chip == extent, 0.999, 0.5)
    columns, lines = (boxes[:, :2] / side + rounding).astype(int).T
    cells = np.full((lines.max() + per_chip, columns.max() + per_chip), -1, np.float32)
    for down, across in np.ndindex(per_chip, per_chip):
        np.maximum.at(
            cells, (lines + down, columns + across), values[rows].astype(np.float32)
        )
    return HeatMap(np.where(cells < 0, np.float32(np.nan), cells), side)
