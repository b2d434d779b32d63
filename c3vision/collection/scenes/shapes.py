"""Placing users' points, boxes and polygons in the pixels of scenes."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from c3vision.collection.scenes.georeference import WGS84
from c3vision.collection.scenes.layers import (
    EITHER,
    GEOJSON,
    PIXELS,
    SCENES_OWN,
    Layer,
    read_layer,
)
from c3vision.collection.scenes.scene import Scene
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shapes:
    """Shapely geometries, and the confidence in each, or NaN."""

    geometries: NDArray[Any]
    confidences: Floats


def read_shapes(
    path: Path, scenes: Mapping[str, Scene], areas: bool = False
) -> dict[str, Shapes]:
    """Read a vector file or table, and give each scene the shapes that meet it.

    With ``areas``, the shapes must be polygons or boxes, and are cut to the scenes.
    """
    layer = read_layer(path)
    if areas and not shapely.area(layer.geometries).all():
        raise InputError(
            f"{path} has points or lines. Give an area as polygons or boxes."
        )
    found, placed = {}, np.zeros(len(layer.geometries), bool)
    for scene, rows in _candidates(path, layer, scenes):
        geometries = _in_pixels(path, layer.geometries[rows], layer.crs, scene)
        if (inside := _inside(geometries, scene)).any():
            geometries = geometries[inside]
            if areas:
                geometries = shapely.intersection(
                    shapely.make_valid(geometries), _outline(scene)
                )
            found[scene.id] = Shapes(geometries, layer.confidences[rows[inside]])
            placed[rows[inside]] = True
    if not found:
        x, y = shapely.get_coordinates(layer.geometries[0])[0]
        raise InputError(
            f"Nothing in {path} lies within a scene; it starts at {x:g}, {y:g}. Check "
            "its coordinate system, that longitude comes before latitude, and that a "
            "scene with no georeference is given pixels."
        )
    if not (areas or placed.all()):
        logger.warning(
            "%d of the %d shapes in %s lie outside the scenes.",
            (~placed).sum(),
            len(placed),
            path,
        )
    return found


def _candidates(
    path: Path, layer: Layer, scenes: Mapping[str, Scene]
) -> Iterator[tuple[Scene, NDArray[Any]]]:
    """Yield each scene with the rows that may belong to it."""
    if layer.scene_names is None:
        on_earth = [scene for scene in scenes.values() if scene.place]
        if len(scenes) > 1 and (layer.crs in (PIXELS, EITHER) or not on_earth):
            raise InputError(
                f"{path} does not say to which scene its coordinates belong. Add a "
                f"column named scene, with names such as {next(iter(scenes))}."
            )
        for scene in on_earth or scenes.values():
            yield scene, np.arange(len(layer.geometries))
        return
    for name in dict.fromkeys(layer.scene_names):
        rows = np.flatnonzero(np.array(layer.scene_names) == name)
        yield _named(path, name, scenes), rows


def _named(path: Path, name: str, scenes: Mapping[str, Scene]) -> Scene:
    """Find a scene by its id, or else by the name of its file, with or without a suffix."""
    if (exact := name.replace("\\", "/")) in scenes:
        return scenes[exact]
    wanted = PureWindowsPath(name).name.casefold()
    matches = [
        scene
        for scene in scenes.values()
        if wanted in (scene.path.name.casefold(), scene.path.stem.casefold())
    ]
    if len(matches) != 1:
        raise InputError(
            f"{path} names the scene {name!r}, which is not just one of "
            f"{listing(scenes, 5)}. Correct the name."
        )
    return matches[0]


def _in_pixels(path: Path, geometries: NDArray[Any], crs: str, scene: Scene) -> Any:
    """Read coordinates in the one way that puts them on a scene."""
    readings = []
    if crs in (PIXELS, EITHER) or not scene.place:
        readings.append(geometries)
    if scene.place and crs != PIXELS:
        own = scene.place.crs
        systems = {SCENES_OWN: [own], EITHER: [own, WGS84]}.get(crs, [crs])
        if (
            path.suffix.lower() in GEOJSON
            and abs(shapely.bounds(geometries)).max() > 360
        ):
            systems.append(own)
        # Straight edges on a map need not be straight in the scene.
        edges = shapely.segmentize(
            geometries, np.maximum(shapely.length(geometries) / 64, 1e-9)
        )
        mapped = (
            shapely.transform(edges, partial(scene.place.to_pixels, crs=one))
            for one in systems
        )
        on_scene = next((one for one in mapped if _inside(one, scene).any()), None)
        readings.insert(
            0, np.full(len(geometries), None) if on_scene is None else on_scene
        )
    counts = [_inside(one, scene).sum() for one in readings]
    # Of many boxes in pixels, one may well span the scene when it is read as degrees.
    fitting = [
        one
        for one, count in zip(readings, counts, strict=True)
        if 2 * count > max(counts)
    ]
    is_crowded = _is_crowded(shapely.get_coordinates(geometries))
    if len(fitting) > 1 and not is_crowded:
        raise InputError(
            f"The coordinates in {path} fit {scene.id} both as pixels and on its map. "
            "Name the columns column and row, or longitude and latitude; for boxes, "
            "x, y, width and height, or west, south, east and north."
        )
    chosen = (fitting or readings)[0]
    claims_a_map = crs in (WGS84, SCENES_OWN) and path.suffix.lower() not in GEOJSON
    if chosen is geometries and crs != PIXELS and (is_crowded or claims_a_map):
        cause = (
            "do not lie on"
            if scene.place
            else "cannot be placed without a georeference in"
        )
        raise InputError(
            f"The coordinates in {path} are no pixels, and {cause} {scene.id}. Give "
            "pixels, in columns named column and row."
        )
    return chosen


def _is_crowded(coordinates: Floats) -> bool:
    """Tell degrees, or shares of a scene, which as pixels would all fall near its corner."""
    largest, spread = abs(coordinates).max(), np.ptp(coordinates, axis=0).max()
    is_fine = (coordinates != coordinates.round(2)).any()
    return bool(largest <= 1 or (is_fine and spread <= 1 and largest <= 360))


def _outline(scene: Scene) -> Any:
    return shapely.box(0, 0, scene.width, scene.height)


def _inside(geometries: NDArray[Any], scene: Scene) -> NDArray[Any]:
    inside = (abs(shapely.bounds(geometries)) < 1e11).all(axis=1)
    inside[inside] = shapely.intersects(_outline(scene), geometries[inside])
    return np.asarray(inside)
