"""Satellite and aerial scenes, cut into chips. This module loads no GDAL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from c3vision import defaults
from c3vision.collection import images
from c3vision.utils.errors import InputError, check_choice
from c3vision.utils.storage import PathLike

SUFFIXES = images.SUFFIXES | {".img", ".j2k", ".nitf", ".nsf", ".ntf", ".vrt"}
STRETCHES = ("auto", "linear", "log", "none")
LEAST_CHIP, MOST_CHIP = 16, 2048
_MOST_OVERLAP = 0.75
_CHIP_ID = re.compile(r"(.+)#x(\d+)_y(\d+)_(\d+)px", re.DOTALL)
_SIZE = re.compile(r"(\d+(?:[.,]\d+)?) *(px|m|km|)")


def chip_id(scene: str, x: int, y: int, side: int) -> str:
    """Name a chip."""
    return f"{scene}#x{x}_y{y}_{side}px"


def parse_chip_id(item: str) -> tuple[str, int, int, int] | None:
    """Undo `chip_id`, which works also for a chip that a later indexing has replaced."""
    match = _CHIP_ID.fullmatch(item)
    return (match[1], int(match[2]), int(match[3]), int(match[4])) if match else None


@dataclass(frozen=True)
class Chips:
    """How to cut scenes into chips.

    Parameters
    ----------
    size : int | str
        A chip's side: in pixels, or on the ground, such as ``"80m"``.
    overlap : float
        The share of a chip that the next one repeats.
    bands : sequence of int or str | None
        One band, or those for red, green and blue, by number from 1 or by name.
    stretch : str
        ``auto``; ``linear`` or ``log`` between percentiles; or ``none``.
    area : path-like | None
        Polygons or boxes, outside which nothing is indexed.
    allow_remote : bool
        Let a VRT file fetch data from other machines.
    """

    size: int | str
    overlap: float = defaults.OVERLAP
    bands: Sequence[int | str] | None = None
    stretch: str = "auto"
    area: PathLike | None = None
    allow_remote: bool = False

    def __post_init__(self) -> None:
        number, unit = self._measure
        if unit == "px":
            _check_pixels(number, f"A chip of {number:g} pixels")
        object.__setattr__(self, "size", f"{number:g}{unit}")
        if not 0 <= self.overlap <= _MOST_OVERLAP:
            raise InputError(
                f"An overlap of {self.overlap:g} cannot be used. Give a share of a "
                f"chip from 0 to {_MOST_OVERLAP}."
            )
        check_choice("stretch", self.stretch, STRETCHES)
        if self.bands is not None and len(self.bands) not in (1, 3):
            raise InputError("Give one band, or three for red, green and blue.")

    def pixels(self, metres_per_pixel: float | None) -> int:
        """Give a chip's side in a scene of some resolution."""
        number, unit = self._measure
        if unit == "px":
            return round(number)
        if metres_per_pixel is None:
            raise InputError("it has no georeference, so give --chip in pixels")
        side = number * (1000 if unit == "km" else 1) / metres_per_pixel
        _check_pixels(side, f"{self.size} is {side:.0f} of its pixels, which")
        return round(side)

    @property
    def _measure(self) -> tuple[float, str]:
        if not (match := _SIZE.fullmatch(str(self.size).strip().lower())):
            raise InputError(
                f"{self.size!r} is no size of a chip. Give pixels, such as 256, or "
                "metres, such as 80m."
            )
        return float(match[1].replace(",", ".")), match[2] or "px"


def _check_pixels(side: float, subject: str) -> None:
    if not LEAST_CHIP <= side <= MOST_CHIP:
        raise InputError(
            f"{subject} is outside the range of {LEAST_CHIP} to {MOST_CHIP}. Give "
            "another --chip."
        )
