"""Exports for a GIS: marks and chips as vectors, and the heat map as a GeoTIFF."""

import re
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from rasterio.errors import NotGeoreferencedWarning
from rasterio.transform import Affine

from c3vision.collection.scenes.georeference import WGS84, Georeference
from c3vision.collection.store import Collection
from c3vision.triage.entries import Entry
from c3vision.triage.places import HeatMap, heat_map
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_new_file, replacing

_DRIVERS = {
    ".shp": "ESRI Shapefile",
    ".gpkg": "GPKG",
    ".geojson": "GeoJSON",
    ".kml": "KML",
}
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_SHAPEFILE_INDEXES = (".qix", ".sbn", ".sbx")
_SHAPEFILE_TEXT_BYTES = 254
_SHORT_NAMES = {"probability": "prob"}


def write_vectors(
    collection: Collection, entries: list[Entry], out: Path, overwrite: bool
) -> None:
    """Write points, or the outlines of entries that have none."""
    import pyogrio  # Slow to import, and heat maps do without it.

    _check_scenes(collection, out)
    names = np.array([entry.fields.get("scene", entry.item) for entry in entries])
    places = {
        name: collection.scenes[name].current_place()
        if name in collection.scenes
        else None
        for name in np.unique(names).tolist()
    }
    located = {name: place for name, place in places.items() if place}
    if unplaced := sorted(places.keys() - located.keys()):
        raise InputError(
            f"There is no georeference in {listing(unplaced, 3)}, and so no place on a "
            "map. Export to .csv, which gives pixels."
        )
    suffix, systems = out.suffix.lower(), {place.crs for place in located.values()}
    crs = systems.pop() if len(systems) == 1 and suffix in (".shp", ".gpkg") else WGS84
    geometries = np.array([_geometry(collection, entry) for entry in entries])
    for name, place in located.items():
        chosen = names == name
        geometries[chosen] = shapely.transform(
            geometries[chosen], partial(place.to_map, crs=crs)
        )
    if crs == WGS84:
        geometries = np.array(list(map(_in_one_piece, geometries)))
    columns = {
        name: _column([e.fields[name] for e in entries]) for name in entries[0].fields
    }
    if suffix == ".shp":
        columns = _for_shapefile(columns, out, overwrite)

    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        try:
            pyogrio.raw.write(
                Path(scratch, out.stem + suffix),
                shapely.to_wkb(shapely.orient_polygons(geometries)),
                list(columns.values()),
                list(columns),
                layer="targets" if entries[0].point else "chips",
                driver=_DRIVERS[suffix],
                geometry_type=geometries[0].geom_type,
                crs=crs,
                **_options(suffix),
            )
        except RuntimeError as error:
            raise InputError(
                f"{out} cannot be written ({error}). Check the disk."
            ) from error
        for part in Path(scratch).iterdir():
            part.replace(out if part.suffix == suffix else out.with_suffix(part.suffix))
    for stale in _SHAPEFILE_INDEXES if suffix == ".shp" else ():
        out.with_suffix(stale).unlink(missing_ok=True)


def write_heat_maps(
    collection: Collection, probabilities: Floats, out: Path, overwrite: bool
) -> list[Path]:
    """Write a GeoTIFF for each scene. With several, each name gets the scene's added."""
    _check_scenes(collection, out)
    paths = [out]
    if len(scenes := list(collection.scenes.values())) > 1:
        paths = [
            out.with_stem(f"{out.stem}-{re.sub('[/.]', '-', scene.id)}")
            for scene in scenes
        ]
    for path in paths:
        check_new_file(path, overwrite, *(scene.path for scene in scenes))
    for number, (scene, path) in enumerate(zip(scenes, paths, strict=True)):
        heat = heat_map(collection.parts, number, probabilities)
        place = scene.current_place()
        values, transform = heat.values, Affine.scale(heat.side)
        if place and place.transform:
            transform = Affine(*place.transform) @ transform
        elif place:
            values, transform = _north_up(heat, place)
        with warnings.catch_warnings(), replacing(path) as scratch:
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(
                scratch,
                "w",
                "GTiff",
                *values.shape[::-1],
                count=1,
                dtype="float32",
                nodata=np.nan,
                compress="deflate",
                **({"crs": place.crs, "transform": transform} if place else {}),
            ) as file:
                file.write(values, 1)
                file.set_band_description(1, "probability of a target")
        for stale in ".ovr", ".aux.xml":
            path.with_name(path.name + stale).unlink(missing_ok=True)
    return paths


def _check_scenes(collection: Collection, out: Path) -> None:
    if not collection.scenes:
        raise InputError(
            f"{out.suffix} is for chips of scenes. Export to .csv instead."
        )


def _geometry(collection: Collection, entry: Entry) -> Any:
    if entry.point:
        return shapely.Point(entry.point)
    x, y, width, height = collection.parts["box"][
        collection.row_of[entry.item]
    ].tolist()
    return shapely.box(x, y, x + width, y + height)


def _in_one_piece(geometry: Any) -> Any:
    """Keep a chip on the date line from being drawn around the world."""
    west, _, east, _ = geometry.bounds
    if east - west < 180:
        return geometry
    return shapely.transform(geometry, lambda xy: xy + np.outer(xy[:, 0] < 0, [360, 0]))


def _column(values: list[Any]) -> Any:
    return np.array(values, object if isinstance(values[0], str) else None)


def _options(suffix: str) -> dict[str, Any]:
    if suffix == ".geojson":
        return {"layer_options": {"RFC7946": "YES", "COORDINATE_PRECISION": "9"}}
    if suffix == ".gpkg":  # QGIS releases with GDAL before 3.7 warn of later versions.
        return {"dataset_options": {"VERSION": "1.2"}}
    return {}


def _for_shapefile(
    columns: dict[str, Any], out: Path, overwrite: bool
) -> dict[str, Any]:
    for part in _SHAPEFILE_PARTS:
        check_new_file(out.with_suffix(part), overwrite)
    for name, values in columns.items():
        if values.dtype == object and any(
            len(text.encode()) > _SHAPEFILE_TEXT_BYTES for text in values
        ):
            raise InputError(
                f"A shapefile would cut a long {name} short. Export to .gpkg instead."
            )
    return {_SHORT_NAMES.get(name, name): values for name, values in columns.items()}


def _north_up(heat: HeatMap, place: Georeference) -> tuple[Floats, Any]:
    """Resample onto a regular grid, since a GIS would fit control points only roughly."""
    n_rows, n_columns = heat.values.shape
    outline = shapely.box(0, 0, n_columns * heat.side, n_rows * heat.side)
    edge = shapely.get_coordinates(outline.segmentize(outline.length / 64))
    corners = place.to_map(edge, place.crs, wrap=False)
    side = min(1024, 4 * max(n_rows, n_columns))
    (west, _), (_, north) = corners.min(axis=0), corners.max(axis=0)
    across, down = np.ptp(corners, axis=0) / side
    transform = Affine(across, 0, west, 0, -down, north)
    centres = transform @ tuple(np.meshgrid(*[np.arange(side) + 0.5] * 2))
    pixels = place.to_pixels(np.reshape(centres, (2, -1)).T, place.crs)
    columns, rows = np.floor(pixels / heat.side).T
    padded = np.pad(heat.values, 1, constant_values=np.nan)
    at = (
        rows.clip(-1, n_rows).astype(int) + 1,
        columns.clip(-1, n_columns).astype(int) + 1,
    )
    return padded[at].reshape(side, side), transform
