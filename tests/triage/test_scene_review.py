import json
import shutil
import subprocess

import numpy as np
import pyproj
import pytest
import rasterio
from PyQt6.QtCore import QPointF, Qt
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from rasters import TOWER, draw_scene, write_raster
from support import read_csv, refusal

import c3vision
from c3vision.triage.export import Request, export_review
from c3vision.triage.review import Review
from c3vision.triage.verdicts import Record, VerdictLog

TURNED = TOWER["transform"] @ Affine.rotation(30) @ Affine.scale(1, -1)
CONTROL_POINTS = [
    GroundControlPoint(y, x, *TURNED @ (x, y))
    for x in (0, 200, 400)
    for y in (0, 150, 300)
]


def index_scene(folder, overlap=0.125, **profile):
    path = write_raster(folder / "a.tif", draw_scene(400, 300)[0], **profile)
    return c3vision.index(path, folder / "c", chip=c3vision.Chips(96, overlap))


def mark(collection, note=""):
    log, item = VerdictLog(collection.path), "a.tif#x84_y168_96px"
    log.decide([item], True, (100.5, 200.25))
    log.annotate(item, note)
    log.close()
    return item


def gdal(*arguments, text=None):
    if not shutil.which(arguments[0]):
        pytest.skip("needs GDAL's programs")
    return subprocess.run(
        arguments, input=text, check=True, capture_output=True, encoding="utf-8"
    ).stdout


def test_a_click_marks_a_place_and_can_be_undone(qtbot, open_window, tmp_path):
    window = open_window(index_scene(tmp_path, **TOWER).path)
    scene, log = window.side.scene, window.review.log
    qtbot.waitUntil(lambda: scene.detail.image is not None)
    x, y, *_ = window.review.collection.parts["box"][window.review.order[0]].tolist()
    for offset in 20, 60:
        on_scene = scene.widget.getViewBox().mapViewToScene(QPointF(x + offset, y + 30))
        position = scene.widget.mapFromScene(on_scene)
        qtbot.mouseClick(
            scene.widget.viewport(), Qt.MouseButton.LeftButton, pos=position
        )
    scene.widget.scene().sigMouseMoved.emit(on_scene)
    assert window.position.text().startswith("48.85")
    qtbot.keyClick(window.grid, "y")
    points = [find.point for find in log.record.finds]
    np.testing.assert_allclose(points, [[x + 20, y + 30], [x + 60, y + 30]], atol=1)
    qtbot.keyClick(window.grid, "z", Qt.KeyboardModifier.ControlModifier)
    assert [find.point for find in log.record.finds] == points[:1]
    assert scene.heat.opacity() == 0
    scene.widget.setRange(xRange=(0, 2000), yRange=(0, 2000))
    assert scene.heat.opacity() == 1
    assert scene.heat.image is not None


def test_marks_outlive_their_chips_and_follow_a_corrected_georeference(tmp_path):
    mark(collection := index_scene(tmp_path, **TOWER))
    c3vision.index(tmp_path / "a.tif", collection.path, chip=128, overwrite=True)
    write_raster(
        tmp_path / "a.tif",
        draw_scene(400, 300)[0],
        crs="EPSG:4326",
        transform=Affine(1e-3, 0, 5, 0, -1e-3, 6),
    )
    export_review(collection.path, Request(tmp_path / "a.geojson"))
    (point,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert point["geometry"]["coordinates"] == pytest.approx([5.1005, 5.79975])


def test_the_times_of_finds_leave_out_breaks():
    record = Record()
    for item, accepted, when in (
        ("a", True, 50),
        ("b", False, 53),
        ("c", True, 9000),
        ("a", False, 9004),
        ("d", True, 9005),
    ):
        record.add(item, accepted, when, None)
    assert [(find.item, find.seconds) for find in record.finds] == [
        ("c", 123),
        ("d", 128),
    ]


def test_no_place_is_visited_twice_before_the_others(tmp_path):
    collection = index_scene(tmp_path, overlap=0.75)
    review, seen, repeats = Review(collection.path), np.zeros((300, 400), bool), []
    for x, y, side, _ in collection.parts["box"][review.order[:15]]:
        repeats.append(seen[y : y + side, x : x + side].mean())
        seen[y : y + side, x : x + side] = True
    assert max(repeats) < 0.72
    assert sorted(review.order) == list(range(len(collection)))
    review.log.close()


@pytest.mark.parametrize("profile", [{"transform": TURNED}, {"gcps": CONTROL_POINTS}])
def test_gdal_finds_every_export_in_the_right_place(tmp_path, profile):
    collection = index_scene(tmp_path, crs=TOWER["crs"], **profile)
    item = mark(collection, note="<b>é & =1")
    to_degrees = pyproj.Transformer.from_crs(
        TOWER["crs"], 4326, always_xy=True
    ).transform

    def read(name, ranked=None):
        export_review(collection.path, Request(tmp_path / name, False, ranked))
        text = gdal(
            "ogr2ogr",
            "-f",
            "GeoJSON",
            "-t_srs",
            "CRS:84",
            "/vsistdout/",
            tmp_path / name,
        )
        return json.loads(text)["features"]

    for suffix in "shp", "gpkg", "geojson", "kml":
        (point,) = read(f"marks.{suffix}")
        expected = to_degrees(*TURNED @ (100.5, 200.25))
        assert point["geometry"]["coordinates"][:2] == pytest.approx(expected, abs=1e-7)
        assert point["properties"]["note"] == "<b>é & =1"
        chips = read(f"chips.{suffix}", 5)
        assert len(chips) == 5
        assert chips[0]["properties"]["item"] == item
        middle = np.mean(chips[0]["geometry"]["coordinates"][0][:4], axis=0)[:2]
        assert middle == pytest.approx(to_degrees(*TURNED @ (132, 216)), abs=1e-7)
    export_review(collection.path, Request(tmp_path / "heat.tif"))
    places = [
        map(str, to_degrees(*TURNED @ point)) for point in [(132, 216), (380, 20)]
    ]
    hot, cold = (
        float(
            gdal(
                "gdallocationinfo", "-valonly", "-wgs84", tmp_path / "heat.tif", *place
            )
        )
        for place in places
    )
    assert hot == 1 > cold


def test_a_scene_with_no_georeference_gets_no_map_coordinates(tmp_path):
    collection = index_scene(tmp_path)
    mark(collection)
    assert "Export to .csv" in refusal(
        "export", collection.path, "--out", tmp_path / "a.geojson"
    )
    export_review(collection.path, Request(tmp_path / "a.csv"))
    (row,) = read_csv(tmp_path / "a.csv")
    assert (row["x"], row["y"], row["longitude"]) == ("100.5", "200.25", "")
    export_review(collection.path, Request(tmp_path / "heat.tif"))
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        rasterio.open(tmp_path / "heat.tif").close()
    with pytest.raises(c3vision.C3VisionError, match="is an input"):
        export_review(collection.path, Request(tmp_path / "a.tif", True))


def test_real_scenes_export_where_gdal_puts_them(data, tmp_path):
    paths = [*data.glob("geotiff/*.tif"), *data.glob("scenes/*/*.tif")]
    collection = c3vision.index(paths, tmp_path / "c", chip=256)
    export_review(collection.path, Request(tmp_path / "a.csv", ranked=len(collection)))
    rows = {row["scene"]: row for row in read_csv(tmp_path / "a.csv")}
    for path in paths:
        row, spline = rows[path.name], ["-tps"] * ("gcps" in path.name)
        place = f"{row['longitude']} {row['latitude']}"
        pixel = gdal(
            "gdaltransform", "-i", *spline, "-t_srs", "CRS:84", path, text=place
        ).split()[:2]
        assert np.array(pixel, float) == pytest.approx(
            [float(row["x"]), float(row["y"])], abs=0.1
        )
