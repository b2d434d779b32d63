"""Where a scene's pixels lie on the Earth."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyproj
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import Affine, GCPTransformer, RPCTransformer

from c3vision.utils.arrays import Floats

WGS84 = "EPSG:4326"
_LEAST_CONTROL_POINTS = 3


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
        """Read a file's georeference, if it has one."""
        if _on_earth(dataset.crs) and not dataset.transform.is_identity:
            return cls(dataset.crs.to_wkt(), transform=list(dataset.transform)[:6])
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
        """Turn the coordinates of a coordinate system into pixel coordinates."""
        x, y = _transformer(crs, self.crs).transform(*np.asarray(points, float).T)
        with np.errstate(
            invalid="ignore"
        ):  # What the projection cannot reach is infinite.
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


def _on_earth(crs: Any) -> bool:
    return bool(crs and (crs.is_geographic or crs.is_projected))


@lru_cache(64)
def _transformer(source: str, target: str) -> Any:
    return pyproj.Transformer.from_crs(source, target, always_xy=True)
