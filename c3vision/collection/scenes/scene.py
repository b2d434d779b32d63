"""One scene, and reading any part of it."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.windows import Window

from c3vision.collection.items import Box
from c3vision.collection.scenes import Chips
from c3vision.collection.scenes.georeference import Georeference
from c3vision.collection.scenes.raster import open_raster
from c3vision.collection.scenes.stretch import Stretch, choose_stretch
from c3vision.utils.arrays import Bools, Pixels
from c3vision.utils.errors import InputError

MOST_PIXELS, MOST_CHIPS = 10**11, 5_000_000
# These can only be decoded from the top, which takes too long in a large one.
_SEQUENTIAL_DRIVERS, _QUICK_PIXELS = ("JPEG", "PNG", "WEBP", "GIF"), 4_000_000


@dataclass(frozen=True)
class Scene:
    """All that is needed to read and locate a scene's chips.

    Attributes
    ----------
    chip : int
        A chip's side, in pixels.
    in_rows : bool
        Whether the file is stored in whole rows, and not in tiles.
    sequential : bool
        Whether reading a chip would mean decoding all that lies above it.
    """

    id: str
    path: Path
    width: int
    height: int
    chip: int
    stretch: Stretch
    place: Georeference | None
    in_rows: bool
    sequential: bool
    allow_remote: bool

    @classmethod
    def inspect(cls, name: str, path: Path, chips: Chips) -> "Scene":
        """Look at a file, and choose how to show it."""
        with open_raster(path, chips.allow_remote) as dataset:
            height, width = dataset.shape
            if not dataset.count:
                raise InputError("it holds several scenes; save each as a GeoTIFF")
            if width * height > MOST_PIXELS:
                raise InputError(
                    f"it has over {MOST_PIXELS // 10**9} gigapixels; split it"
                )
            place = Georeference.of(dataset)
            chip = chips.pixels(
                place.metres_per_pixel(width / 2, height / 2) if place else None
            )
            if width * height > MOST_CHIPS * chip**2:
                raise InputError(
                    f"it is as large as {MOST_CHIPS:,} chips; split it, or give a "
                    "larger --chip"
                )
            return cls(
                name,
                path,
                width,
                height,
                chip,
                choose_stretch(dataset, chips.bands, chips.stretch, bool(place)),
                place,
                dataset.block_shapes[0][1] == width,
                dataset.driver in _SEQUENTIAL_DRIVERS
                and width * height > _QUICK_PIXELS,
                chips.allow_remote,
            )

    @classmethod
    def restore(cls, path: Path, details: dict[str, Any]) -> "Scene":
        """Undo `details`, for a file that may have moved."""
        place = details["place"] and Georeference(**details["place"])
        stretch = Stretch(**details["stretch"])
        return replace(cls(**details), path=path, stretch=stretch, place=place)

    def details(self) -> dict[str, Any]:
        """Describe the scene for JSON."""
        return asdict(self) | {"path": None}

    def current_place(self) -> Georeference | None:
        """Give the file's georeference, which may have been corrected since it was indexed."""
        with suppress(InputError), open_raster(self.path, self.allow_remote) as dataset:
            if dataset.shape == (self.height, self.width):
                return Georeference.of(dataset)
        return self.place

    def read(self, box: Box) -> tuple[Pixels, Bools]:
        """Read a box as RGB, black beyond the edges, and say which pixels have data."""
        x, y, width, height = box
        left, top = max(x, 0), max(y, 0)
        right, bottom = min(x + width, self.width), min(y + height, self.height)
        if right <= left or bottom <= top:
            return np.zeros((height, width, 3), np.uint8), np.zeros(
                (height, width), bool
            )
        with open_raster(self.path, self.allow_remote) as dataset:
            window = Window(left, top, right - left, bottom - top)
            rgb, valid = self.stretch.read(dataset, window)
        if valid.shape == (height, width):
            return rgb, valid
        margins = (top - y, y + height - bottom), (left - x, x + width - right)
        return np.pad(rgb, [*margins, (0, 0)]), np.pad(valid, margins)
