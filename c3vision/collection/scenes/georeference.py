"""Where a scene's pixels lie on the Earth."""

import logging
import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.rpc import RPC
from rasterio.transform import Affine, GCPTransformer, RPCTransformer

from c3vision.utils.arrays import Floats
from c3vision.utils.tables import read_text

WGS84 = "EPSG:4326"
_LEAST_CONTROL_POINTS = 3
_FAR_AWAY = -1e12

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Georeference:
    """An affine transform, control points or a sensor model, into a coordinate system.

    Points are rows of x and y, or of longitude and latitude. Pixel coordinates start at
    the outer corner of the first pixel.
    """

    crs: str
    transform: list[float] | None = None
    control_points: list[list[float]] | None = None
    sensor: dict[str, Any] | None = None

    @classmethod
    def of(cls, dataset: Any) -> "Georeference | None":
        """Read a file's georeference, if it has one that puts it on the Earth."""
        height, width = dataset.shape
        with suppress(Exception):  # PROJ and GDAL each have errors of their own.
            place = cls._stated(dataset)
            if (
                not place
                or abs(place.to_map(np.array([[width, height]]) / 2)[0, 1]) <= 90
            ):
                return place
        logger.warning(
            "The georeference of %s is no place on the Earth, so it gets only pixel "
            "coordinates. If that is wrong, correct it and index it again.",
            dataset.name,
        )
        return None

    @classmethod
    def _stated(cls, dataset: Any) -> "Georeference | None":
        if not dataset.transform.is_identity:
            if _on_earth(crs := dataset.crs or _crs_beside(Path(dataset.name))):
                return cls(crs.to_wkt(), transform=list(dataset.transform)[:6])
            logger.warning(
                "%s names no coordinate system, so it gets only pixel coordinates. For "
                "a place on the map, put a .prj file beside it and index it again.",
                dataset.name,
            )
        points, crs = dataset.gcps
        if _on_earth(crs) and len(points) >= _LEAST_CONTROL_POINTS:
            rows = np.array([[p.col, p.row, p.x, p.y] for p in points])
            if crs.is_geographic and np.ptp(rows[:, 2]) > 180:  # Across the date line.
                rows[:, 2] %= 360
            return cls(crs.to_wkt(), control_points=rows.tolist())
        return cls(WGS84, sensor=dataset.rpcs.to_dict()) if dataset.rpcs else None

    def to_map(self, pixels: Floats, crs: str = WGS84, wrap: bool = True) -> Floats:
        """Turn pixels into map coordinates; ``wrap`` keeps longitudes within 180 degrees."""
        x, y = np.asarray(pixels, float).T
        if self.transform:
            x, y = Affine(*self.transform) @ (x, y)
        else:
            with self._model() as model:
                x, y = model.xy(y, x, self._height(x), offset="ul")
        x, y = _transformer(self.crs, crs).transform(x, y)
        if wrap and crs == WGS84:
            x = np.where(abs(x) > 180, (x + 180) % 360 - 180, x)
        return np.column_stack([x, y])

    def to_pixels(self, points: Floats, crs: str = WGS84) -> Floats:
        """Turn map coordinates into pixels; what has no place in them goes far away."""
        far = _FAR_AWAY
        return np.nan_to_num(
            self._to_pixels(points, crs), nan=far, posinf=far, neginf=far
        )

    def _to_pixels(self, points: Floats, crs: str) -> Floats:
        x, y = _transformer(crs, self.crs).transform(*np.asarray(points, float).T)
        # What the projection cannot reach is infinite.
        with np.errstate(invalid="ignore"):
            if (middle := self._longitude) is not None:
                x = (x - middle + 180) % 360 - 180 + middle
            if self.transform:
                return np.column_stack(~Affine(*self.transform) @ (x, y))
        with self._model() as model:
            return np.column_stack(
                model.rowcol(x, y, self._height(x), op=np.positive)[::-1]
            )

    def metres_per_pixel(self, x: float, y: float) -> float:
        """Measure a pixel on the ground, as the side of a square of its area."""
        ends = self.to_map(np.array([[x, y], [x, y], [x + 1, y], [x, y + 1]]))
        _, _, sides = pyproj.Geod(ellps="WGS84").inv(*ends[:2].T, *ends[2:].T)
        return float(np.sqrt(np.prod(sides)))

    @cached_property
    def _longitude(self) -> float | None:
        """The longitude around which the scene's own are counted, if they are such."""
        if not pyproj.CRS(self.crs).is_geographic:
            return None
        if self.transform:
            return self.transform[2] + math.copysign(179.5, self.transform[0])
        if self.sensor:
            return float(self.sensor["long_off"])
        return float(np.mean(self.control_points or [], axis=0)[2])

    def _height(self, like: Floats) -> Floats:
        return np.full(len(like), self.sensor["height_off"] if self.sensor else 0.0)

    def _model(self) -> Any:
        if self.sensor:
            return RPCTransformer(RPC(**self.sensor), rpc_pixel_error_threshold=0.01)
        points = [
            GroundControlPoint(row, column, x, y)
            for column, row, x, y in self.control_points or []
        ]
        return GCPTransformer(points, tps=True)  # A polynomial would miss the points.


def _crs_beside(path: Path) -> Any:
    side_file = path.with_suffix(".prj")
    return CRS.from_user_input(read_text(side_file)) if side_file.is_file() else None


def _on_earth(crs: Any) -> bool:
    return bool(crs and (crs.is_geographic or crs.is_projected))


@lru_cache(64)
def _transformer(source: str, target: str) -> Any:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)
