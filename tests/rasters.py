"""Drawn scenes, with white crosses as their targets."""

import warnings

import cv2
import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from rasterio.transform import Affine

# Half-metre pixels whose first corner is at the Eiffel Tower: 48.8583 N, 2.2945 E.
TOWER = {"crs": "EPSG:32631", "transform": Affine(0.5, 0, 448_252, 0, -0.5, 5_411_944)}


def draw_scene(width=640, height=480, n_targets=0, seed=0):
    """Give RGB of shape (3, height, width), and the x and y of each target."""
    random = np.random.default_rng(seed)
    fields = random.uniform(50, 130, (height // 90 + 1, width // 90 + 1, 3))
    ground = cv2.resize(fields, (width, height), interpolation=cv2.INTER_NEAREST)
    rgb = (ground + random.normal(0, 8, ground.shape)).clip(1, 255).astype(np.uint8)
    cells = np.array(list(np.ndindex(width // 150, height // 150)))
    cells = random.permutation(cells)[: 2 * n_targets]
    points = 150 * cells + random.integers(30, 120, cells.shape)
    for x, y in points[:n_targets].tolist():
        cv2.drawMarker(rgb, (x, y), (255, 255, 255), cv2.MARKER_CROSS, 30, 5)
    for x, y in points[n_targets:].tolist():
        cv2.circle(rgb, (x, y), 12, (200, 60, 40), -1)
    return rgb.transpose(2, 0, 1), points[:n_targets]


def write_raster(path, values, driver="GTiff", descriptions=(), **profile):
    path.parent.mkdir(exist_ok=True, parents=True)
    count, height, width = values.shape
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(
            path, "w", driver, width, height, count, dtype=values.dtype, **profile
        ) as file:
            file.write(values)
            for band, name in enumerate(descriptions, 1):
                file.set_band_description(band, name)
    return path


def holds(collection, points):
    """Say, for each chip and point, whether the chip holds it."""
    boxes = collection.parts["box"]
    offsets = points - boxes[:, None, :2]
    return ((offsets >= 0) & (offsets < boxes[:, None, 2:])).all(axis=2)
