"""Points, boxes and polygons from users' files, placed in the pixels of scenes."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray

from c3vision.collection.scenes.georeference import WGS84
from c3vision.collection.scenes.raster import OFFLINE
from c3vision.collection.scenes.scene import Scene
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_file
from c3vision.utils.tables import Table, read_table

# GeoJSON always claims degrees, also where it holds pixels.
_GEOJSON = (".geojson", ".json")
_VECTOR_FILES = (*_GEOJSON, ".shp", ".gpkg", ".kml", ".kmz", ".zip", ".fgb")
_PIXELS, _SCENES_OWN, _EITHER = "pixels", "the scene's", "either"
# The names of a table's columns of coordinates, and what they are counted in.
_COLUMNS = [
    (("xmin", "ymin", "xmax", "ymax"), _EITHER),
    (("x_min", "y_min", "x_max", "y_max"), _EITHER),
    (("x1", "y1", "x2", "y2"), _EITHER),
    (("left", "top", "right", "bottom"), _EITHER),
    (("x", "y", "width", "height"), _PIXELS),
    (("west", "south", "east", "north"), WGS84),
    (("longitude", "latitude"), WGS84),
    (("lon", "lat"), WGS84),
    (("lng", "lat"), WGS84),
    (("long", "lat"), WGS84),
    (("easting", "northing"), _SCENES_OWN),
    (("column", "row"), _PIXELS),
    (("col", "row"), _PIXELS),
    (("x", "y"), _EITHER),
]
_SCENE_COLUMNS = ("scene", "image", "image_path", "file", "filename")
_CONFIDENCE_COLUMNS = ("probability", "confidence", "score", "conf", "prob")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shapes:
    """Shapely geometries, and the confidence in each, or NaN."""

    geometries: NDArray[Any]
    confidences: Floats


@dataclass(frozen=True)
class _Layer:
    geometries: NDArray[Any]
    confidences: Floats
    scene_names: list[str] | None
    crs: str


def read_shapes(
    path: Path, scenes: Mapping[str, Scene], areas: bool = False
) -> dict[str, Shapes]:
    """Read a vector file or table, and give each scene the shapes that meet it.

    With ``areas``, the shapes must be polygons or boxes, and are cut to the scenes.
    """
    check_file(path)
    is_vector = path.suffix.lower() in _VECTOR_FILES
    layer = _read_vectors(path) if is_vector else _read_table(path)
    layer = _in_single_parts(layer)
    if not len(layer.geometries):
        raise InputError(
            f"{path} has no points or boxes. Check that it is the right file."
        )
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
            "that longitude comes before latitude, and that a scene with no "
            "georeference is given pixels."
        )
    if not (areas or placed.all()):
        logger.warning(
            "%d of the %d shapes in %s lie outside the scenes.",
            (~placed).sum(),
            len(placed),
            path,
        )
    return found


def _in_single_parts(layer: _Layer) -> _Layer:
    geometries, rows = shapely.get_parts(layer.geometries, return_index=True)
    names = layer.scene_names and [layer.scene_names[row] for row in rows]
    return _Layer(geometries, layer.confidences[rows], names, layer.crs)


@contextmanager
def _offline() -> Iterator[None]:
    before = {name: pyogrio.get_gdal_config_option(name) for name in OFFLINE}
    pyogrio.set_gdal_config_options(OFFLINE)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)


def _read_vectors(path: Path) -> _Layer:
    # GDAL goes by content, and a virtual file could name any source, a database too.
    with path.open("rb") as file:
        if b"<OGR" in file.read(4096):
            raise InputError(f"{path} only points at other data. Save that as GeoJSON.")
    try:
        with _offline():
            names = pyogrio.list_layers(path)[:, 0]
            # The layers of KML are only its folders.
            if len(names) != 1 and not (
                len(names) and path.suffix.lower().startswith(".km")
            ):
                raise InputError(
                    f"{path} has the layers {listing(names)}. Save one alone."
                )
            read = [
                pyogrio.raw.read(path, layer=at, force_2d=True)
                for at in range(len(names))
            ]
    except RuntimeError as error:
        raise InputError(
            f"{path} cannot be read ({error}). Save it as GeoJSON or GeoPackage."
        ) from error
    layers = [_to_layer(path, meta, blobs, values) for meta, _, blobs, values in read]
    if len(layers) == 1:
        return layers[0]
    geometries = np.concatenate([layer.geometries for layer in layers])
    return _Layer(
        geometries, np.concatenate([one.confidences for one in layers]), None, WGS84
    )


def _to_layer(
    path: Path, meta: dict[str, Any], blobs: Any, values: list[Any]
) -> _Layer:
    geometries = shapely.from_wkb([] if blobs is None else blobs, on_invalid="ignore")
    kept = ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))
    fields = {
        name.casefold(): column[kept]
        for name, column in zip(meta["fields"], values, strict=True)
    }
    confidences = next(
        (fields[name] for name in _CONFIDENCE_COLUMNS if name in fields),
        np.full(kept.sum(), np.nan),
    )
    try:
        confidences = confidences.astype(float)
    except ValueError as error:
        raise InputError(
            f"{path} has a confidence that is no number ({error}). Correct it."
        ) from error
    names = fields["scene"].astype(str).tolist() if "scene" in fields else None
    return _Layer(geometries[kept], confidences, names, meta["crs"] or _EITHER)


def _read_table(path: Path) -> _Layer:
    table = read_table(
        path, [tuple(dict.fromkeys(names[0] for names, _ in _COLUMNS[::-1]))]
    )
    coordinates, crs = _coordinates(table)
    geometries = shapely.points(coordinates[:, :2])
    if coordinates.shape[1] == 4:
        geometries = shapely.box(*coordinates.T)
    names = next((table.texts(n) for n in _SCENE_COLUMNS if n in table.columns), None)
    confidences = next(
        (table.numbers(name) for name in _CONFIDENCE_COLUMNS if name in table.columns),
        [np.nan] * len(geometries),
    )
    return _Layer(geometries, np.array(confidences), names, crs)


def _coordinates(table: Table) -> tuple[Floats, str]:
    for names, crs in _COLUMNS:
        if set(names) <= table.columns.keys() and (
            any(table.columns[names[0]]) or not table.lines
        ):
            values = np.array([table.numbers(name) for name in names]).T
            for at in np.flatnonzero(~np.isfinite(values).all(axis=1)):
                raise InputError(
                    f"{table.path}, line {table.lines[at]} lacks one of "
                    f"{listing(names)}. Fill it in, or delete the line."
                )
            if "width" in names:
                values[:, 2:] += values[:, :2]
            return values, crs
    raise InputError(
        f"{table.path} has no full set of coordinates. Name its columns x and y; "
        "longitude and latitude; or xmin, ymin, xmax and ymax."
    )


def _candidates(
    path: Path, layer: _Layer, scenes: Mapping[str, Scene]
) -> Iterator[tuple[Scene, NDArray[Any]]]:
    """Yield each scene with the rows that may belong to it."""
    if layer.scene_names is None:
        on_earth = [scene for scene in scenes.values() if scene.place]
        if len(scenes) > 1 and (layer.crs in (_PIXELS, _EITHER) or not on_earth):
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
    if crs in (_PIXELS, _EITHER) or not scene.place:
        readings.append(geometries)
    if scene.place and crs != _PIXELS:
        own = scene.place.crs
        systems = {_SCENES_OWN: [own], _EITHER: [own, WGS84]}.get(crs, [crs])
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
    fitting = [one for one in readings if _inside(one, scene).any()]
    is_crowded = _is_crowded(shapely.get_coordinates(geometries))
    if len(fitting) > 1 and not is_crowded:
        raise InputError(
            f"The coordinates in {path} fit {scene.id} both as pixels and on its map. "
            "Name the columns column and row, or longitude and latitude."
        )
    chosen = (fitting or readings)[0]
    claims_a_map = crs in (WGS84, _SCENES_OWN) and path.suffix.lower() not in _GEOJSON
    if chosen is geometries and crs != _PIXELS and (is_crowded or claims_a_map):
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
