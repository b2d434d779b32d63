"""What a collection holds: whole pictures, chips of scenes and shots of videos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from c3vision.utils.arrays import Ints

#: Where an item lies in a scene or video. ``file`` is -1 for a whole picture, the box
#: is 0 but for a chip, and the times are NaN but for a shot.
PART = np.dtype(
    [
        ("file", "<i4"),
        ("box", "<i4", 4),
        ("start", "<f8"),
        ("end", "<f8"),
        ("key", "<f8"),
    ]
)
WHOLE = (-1, (0, 0, 0, 0), math.nan, math.nan, math.nan)

Parts = NDArray[Any]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Item:
    """One thing that can be shown and ranked.

    Attributes
    ----------
    id : str
        For an image, its path below the indexed folder, with forward slashes. A chip
        adds ``#x640_y128_160px`` to its scene's, and a shot ``#1.480-3.000s`` to its
        video's.
    source : Path | None
        The file that holds its pixels; None if only features were indexed.
    box : tuple of int | None
        A chip's ``(x, y, width, height)`` in the source's pixels.
    span : tuple of float | None
        A shot's start and end, in seconds from the start of the source.
    """

    id: str
    source: Path | None
    box: Box | None = None
    span: tuple[float, float] | None = None


@dataclass(frozen=True)
class Items(Sequence[Item]):
    """Makes each item when it is asked for, since there may be millions."""

    ids: list[str]
    root_numbers: list[int | None]
    roots: list[Path]
    files: list[str]
    parts: Parts | None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{len(self)} items>"

    @overload
    def __getitem__(self, row: int) -> Item: ...
    @overload
    def __getitem__(self, row: slice) -> list[Item]: ...
    def __getitem__(self, row: int | slice) -> Item | list[Item]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        root = self.root_numbers[row]
        source = None if root is None else self.roots[root] / self.file_id(row)
        _, (x, y, width, height), start, end, _ = (
            WHOLE if self.parts is None else self.parts[row].tolist()
        )
        return Item(
            self.ids[row],
            source,
            (int(x), int(y), int(width), int(height)) if width else None,
            None if math.isnan(start) else (start, end),
        )

    def file_id(self, row: int) -> str:
        """Give the path of an item's file below its indexed folder."""
        number = -1 if self.parts is None else int(self.parts["file"][row])
        return self.ids[row] if number < 0 else self.files[number]


def shots_beside(parts: Parts, rows: Ints) -> Ints:
    """Give the rows of the shots before, and of those after; an item's own if it has none."""
    others = (rows + np.array([[-1], [1]])).clip(0, len(parts) - 1)
    is_shot = np.isfinite(parts["start"][rows])
    return np.where(
        is_shot & (parts["file"][others] == parts["file"][rows]), others, rows
    )
