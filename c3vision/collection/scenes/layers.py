"""Reading the points, boxes and polygons of users' vector files and tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from c3vision.collection.scenes.georeference import WGS84
from c3vision.collection.scenes.raster import OFFLINE
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_file
from c3vision.utils.tables import Table, read_table

# GeoJSON always claims degrees, also where it holds pixels.
GEOJSON = (".geojson", ".json")
_VECTOR_FILES = (*GEOJSON, ".shp", ".gpkg", ".kml", ".kmz", ".zip", ".fgb")
PIXELS, SCENES_OWN, EITHER = "pixels", "the scene's", "either"
# The names of a table's columns of coordinates, and what they are counted in.
_COLUMNS = [
    (("xmin", "ymin", "xmax", "ymax"), EITHER),
    (("x_min", "y_min", "x_max", "y_max"), EITHER),
    (("x1", "y1", "x2", "y2"), EITHER),
    (("left", "top", "right", "bottom"), EITHER),
    (("x", "y", "width", "height"), PIXELS),
    (("west", "south", "east", "north"), WGS84),
    (("longitude", "latitude"), WGS84),
    (("lon", "lat"), WGS84),
    (("lng", "lat"), WGS84),
    (("long", "lat"), WGS84),
    (("easting", "northing"), SCENES_OWN),
    (("column", "row"), PIXELS),
    (("col", "row"), PIXELS),
    (("x", "y"), EITHER),
]
_SCENE_COLUMNS = ("scene", "image", "image_path", "file", "filename")
_CONFIDENCE_COLUMNS = ("probability", "confidence", "score", "conf", "prob")


@dataclass(frozen=True)
class Layer:
    """Shapely geometries, in a coordinate system, `PIXELS`, `SCENES_OWN` or `EITHER`."""

    geometries: NDArray[Any]
    confidences: Floats
    scene_names: list[str] | None
    crs: str


def read_layer(path: Path) -> Layer:
    """Read a file, with each part of a multiple geometry on its own."""
    check_file(path)
    is_vector = path.suffix.lower() in _VECTOR_FILES
    layer = _in_single_parts(_read_vectors(path) if is_vector else _read_table(path))
    if not len(layer.geometries):
        raise InputError(
            f"{path} has no points or boxes. Check that it is the right file."
        )
    return layer


def _in_single_parts(layer: Layer) -> Layer:
    geometries, rows = shapely.get_parts(layer.geometries, return_index=True)
    names = layer.scene_names and [layer.scene_names[row] for row in rows]
    return Layer(geometries, layer.confidences[rows], names, layer.crs)


@contextmanager
def _offline() -> Iterator[None]:
    import pyogrio

    before = {name: pyogrio.get_gdal_config_option(name) for name in OFFLINE}
    pyogrio.set_gdal_config_options(OFFLINE)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)


def _read_vectors(path: Path) -> Layer:
    import pyogrio  # Slow to import, and tables do without it.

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
    return Layer(
        geometries, np.concatenate([one.confidences for one in layers]), None, WGS84
    )


def _to_layer(path: Path, meta: dict[str, Any], blobs: Any, values: list[Any]) -> Layer:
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
    return Layer(geometries[kept], confidences, names, meta["crs"] or EITHER)


def _read_table(path: Path) -> Layer:
    pairs = [names[:2] for names, _ in reversed(_COLUMNS)]
    table = read_table(path, list(zip(*pairs, strict=True)))
    coordinates, crs = _coordinates(table)
    geometries = shapely.points(coordinates[:, :2])
    if coordinates.shape[1] == 4:
        geometries = shapely.box(*coordinates.T)
    column = table.first_of(_CONFIDENCE_COLUMNS)
    confidences = table.numbers(column) if column else [np.nan] * len(geometries)
    names = table.optional_texts(*_SCENE_COLUMNS)
    return Layer(geometries, np.array(confidences), names, crs)


def _coordinates(table: Table) -> tuple[Floats, str]:
    for names, crs in _COLUMNS:
        if set(names) <= table.columns.keys() and (
            any(table.columns[names[0]]) or not table.lines
        ):
            values = np.reshape(table.filled_rows(names), (-1, len(names)))
            if "width" in names:
                values[:, 2:] += values[:, :2]
            return values, crs
    raise InputError(
        f"{table.path} has no full set of coordinates. Name its columns x and y; "
        "longitude and latitude; or xmin, ymin, xmax and ymax."
    )
