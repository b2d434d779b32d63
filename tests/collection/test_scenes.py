import http.server
import json
import threading

import numpy as np
import pytest
import rasterio.shutil
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from rasters import TOWER, draw_scene, holds, write_raster
from support import refusal, run

import c3vision
from c3vision.collection.scenes import indexer
from c3vision.collection.scenes.scene import Scene
from c3vision.collection.scenes.shapes import read_shapes


def chip_pixels(collection, row=0):
    return np.asarray(collection.picture(collection.ids[row], collection.chip), float)


def likeness(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    rgb, targets = draw_scene(2100, 1650, n_targets=20)
    path = write_raster(folder / "harbour.tif", rgb, **TOWER)
    return c3vision.index(path, folder / "c", chip=96), targets


def test_chips_cover_a_scene_at_full_size(tmp_path):
    rgb, _ = draw_scene(500, 90)
    path = write_raster(tmp_path / "in/strip.png", rgb, "PNG")
    run("index", path, "--chip", 128, "--out", tmp_path / "c")
    collection = c3vision.Collection.open(tmp_path / "c")
    assert [item.box for item in collection.items] == [
        (x, 0, 128, 128) for x in (0, 112, 224, 336, 372)
    ]
    assert collection.items[1].id == "strip.png#x112_y0_128px"
    assert collection.items[1].source == path
    last = chip_pixels(collection, -1)
    np.testing.assert_array_equal(last[:90], rgb[:, :, 372:].transpose(1, 2, 0))
    assert not last[90:].any()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "driver"),
    [("a.tif", "COG"), ("a.jp2", "JP2OpenJPEG"), ("a.ntf", "NITF"), ("a.vrt", "VRT")],
)
def test_formats(tmp_path, name, driver):
    rgb, _ = draw_scene(300, 200)
    options = {"ICORDS": "N"} if driver == "NITF" else {}
    source = write_raster(tmp_path / "source.tif", rgb, **TOWER)
    rasterio.shutil.copy(source, tmp_path / name, driver, **options)
    collection = c3vision.index(tmp_path / name, tmp_path / "c", chip="50m")
    assert collection.chip == 100
    assert (
        likeness(chip_pixels(collection), rgb[:, :100, :100].transpose(1, 2, 0)) > 0.9
    )
    corner = collection.scenes[name].place.to_map([[0, 0]])
    np.testing.assert_allclose(corner, [[2.2945, 48.8583]], atol=1e-4)


def test_deep_bands_are_chosen_and_stretched_alike_everywhere(tmp_path):
    rgb, _ = draw_scene(400, 100)
    rgb[:, :, 300:] = rgb[:, :, :100]
    values = np.full((18, 100, 400), 3000, np.int16)
    values[[11, 6, 2]] += rgb * 4
    path = write_raster(
        tmp_path / "a.tif", values, descriptions=[f"n{i}" for i in range(18)]
    )
    chips = c3vision.Chips(100, overlap=0, bands=[12, "N6", "3"])
    collection = c3vision.index(path, tmp_path / "c", chip=chips)
    first = chip_pixels(collection)
    np.testing.assert_array_equal(first, chip_pixels(collection, 3))
    assert all(
        likeness(first[..., at], values[band, :, :100]) > 0.95
        for at, band in enumerate([11, 6, 2])
    )
    assert np.ptp(first) > 150
    assert "no band '19'" in refusal(
        "index", path, "--chip", 64, "--bands", 19, "--out", tmp_path / "d"
    )


@pytest.mark.parametrize("kind", ["power", "decibels", "complex"])
def test_radar_is_neither_black_nor_white(tmp_path, kind):
    random = np.random.default_rng(0)
    power = random.exponential(0.02, (1, 200, 200))
    power[:, ::40, ::40] = 500
    values = {
        "power": power.astype("f4"),
        "decibels": (10 * np.log10(power)).astype("f4"),
        "complex": (power**0.5 * np.exp(1j * random.uniform(0, 6, power.shape))).astype(
            "c8"
        ),
    }[kind]
    path = write_raster(tmp_path / "a.tif", values, descriptions=["VV"])
    pixels = chip_pixels(c3vision.index(path, tmp_path / "c", chip=200))
    assert 90 < pixels.mean() < 200
    assert pixels[40, 40].min() == 255


@pytest.mark.parametrize("fill", ["nodata", "nan", "alpha", "undeclared"])
def test_no_data_is_skipped(tmp_path, fill):
    values, profile = draw_scene(400, 100)[0], {}
    if fill == "alpha":
        values = np.concatenate([values, np.full_like(values[:1], 255)])
        values[3, :, :200] = 0
    else:
        values = values.astype("f4")
        values[:, :, :200] = {"nodata": -9999, "nan": np.nan, "undeclared": 0}[fill]
        profile = {"nodata": -9999} if fill == "nodata" else {}
    path = write_raster(tmp_path / "a.tif", values, **TOWER, **profile)
    collection = c3vision.index(
        path, tmp_path / "c", chip=c3vision.Chips(100, overlap=0)
    )
    assert [item.box[0] for item in collection.items] == [200, 300]
    assert chip_pixels(collection).std() > 20


def test_an_area_of_interest(tmp_path):
    path = write_raster(tmp_path / "a.tif", draw_scene()[0], **TOWER)
    (tmp_path / "area.csv").write_text(
        "xmin,ymin,xmax,ymax\n448302,5411844,448402,5411894"
    )
    chips = c3vision.Chips(100, overlap=0, area=tmp_path / "area.csv")
    collection = c3vision.index(path, tmp_path / "c", chip=chips)
    assert [item.box[:2] for item in collection.items] == [(100, 100), (200, 100)]
    centres = c3vision.detect(collection, tmp_path / "d").parts["box"][:, :2] + 50
    assert ((centres >= 100) & (centres <= [300, 200])).all()


def test_a_stopped_run_carries_on_and_gives_the_same(tmp_path, monkeypatch):
    path = write_raster(tmp_path / "a.tif", draw_scene(900, 900)[0], tiled=True)
    whole = c3vision.index(path, tmp_path / "whole", chip=128)
    monkeypatch.setattr(indexer, "_BLOCK_SIDE", 300)
    read, blocks = indexer._read_block, []

    def count(embedder, block):
        blocks.append(block)
        if len(blocks) == 12:
            raise KeyboardInterrupt
        return read(embedder, block)

    monkeypatch.setattr(indexer, "_read_block", count)
    with pytest.raises(KeyboardInterrupt):
        c3vision.index(path, tmp_path / "c", chip=128)
    resumed = c3vision.index(path, tmp_path / "c", chip=128)
    assert len(blocks) < 25 + 12 - 5
    assert resumed.ids == whole.ids
    assert likeness(*(c.features @ c.features.T for c in (resumed, whole))) > 0.9


def test_a_slip_in_out_replaces_no_scene(tmp_path):
    a, b = (
        write_raster(tmp_path / name, draw_scene(99, 99)[0])
        for name in ("a.tif", "b.tif")
    )
    c3vision.index(a, tmp_path / "c", chip=64)
    for source, chip in (b, 64), (a, 32):
        with pytest.raises(c3vision.C3VisionError, match="--overwrite"):
            c3vision.index(source, tmp_path / "c", chip=chip)
    assert c3vision.index([a, b], tmp_path / "c", chip=64).files == ["a.tif", "b.tif"]


def test_views_need_neither_overviews_in_the_file_nor_the_file(tmp_path):
    rgb = draw_scene(2400, 1800)[0]
    path = write_raster(tmp_path / "a.jpg", rgb, "JPEG")
    collection = c3vision.index(path, tmp_path / "c", chip=512)
    path.unlink()
    for scale in 1, 5, 20:
        view = collection.view("a.jpg", (700, 300, 1500, 1400), scale)
        truth = Image.fromarray(rgb.transpose(1, 2, 0)[300:1700, 700:2200]).reduce(
            scale
        )
        assert likeness(view, truth) > 0.85


def test_remote_data_is_fetched_only_when_asked(tmp_path):
    requests = []
    tiff = write_raster(tmp_path / "far.tif", draw_scene(99, 99)[0]).read_bytes()

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path == "/far.tif" else 404)
            self.send_header("Content-Length", str(len(tiff)))
            self.end_headers()
            self.wfile.write(tiff)

        def log_message(self, *_):
            pass

    def virtual(name, source):
        (tmp_path / name).write_text(
            '<VRTDataset rasterXSize="99" rasterYSize="99"><VRTRasterBand dataType="Byte" '
            f'band="1"><SimpleSource><SourceFilename>{source}</SourceFilename>'
            "</SimpleSource></VRTRasterBand></VRTDataset>"
        )
        return tmp_path / name

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/far.tif"
        direct = virtual("direct.vrt", url)
        (tmp_path / "service.tif").write_text(
            f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>"
        )
        for path, reason in [
            (direct, "--allow-remote"),
            (
                virtual("nested.vrt", virtual("disguised.tif", f"/vsicurl/{url}")),
                "--allow-remote",
            ),
            (tmp_path / "service.tif", "not a scene"),
            (virtual("served.vrt", tmp_path / "service.tif"), "not a scene"),
        ]:
            with pytest.raises(c3vision.C3VisionError, match=reason):
                c3vision.index(path, tmp_path / f"{path.name}.c", chip=64)
        assert not requests
        run("index", direct, "--chip", 64, "--allow-remote", "--out", tmp_path / "c")
        assert requests
        server.shutdown()


def test_control_points_across_the_date_line(tmp_path):
    def truth(x, y):
        return 179.99 + 1e-4 * x + 1e-8 * y**2, 60 - 5e-5 * y

    points = [
        GroundControlPoint(y, x, (truth(x, y)[0] + 180) % 360 - 180, truth(x, y)[1])
        for x in range(0, 301, 50)
        for y in range(0, 301, 50)
    ]
    path = write_raster(
        tmp_path / "a.tif", draw_scene(300, 300)[0], gcps=points, crs="EPSG:4326"
    )
    place = c3vision.index(path, tmp_path / "c", chip=150).scenes["a.tif"].place
    located = place.to_map([[225, 125]])
    np.testing.assert_allclose(
        located, [np.subtract(truth(225, 125), [360, 0])], atol=1e-5
    )
    np.testing.assert_allclose(place.to_pixels(located), [[225, 125]], atol=0.1)


@pytest.mark.parametrize(
    "profile",
    [{}, {"transform": Affine(2, 0, 10, 0, -2, 50)}, TOWER | {"crs": "EPSG:4326"}],
)
def test_a_scene_with_no_coordinate_system_has_no_place(tmp_path, profile):
    path = write_raster(tmp_path / "a.tif", draw_scene(99, 99)[0], **profile)
    assert c3vision.index(path, tmp_path / "c", chip=64).scenes["a.tif"].place is None
    with pytest.raises(c3vision.C3VisionError, match="in pixels"):
        c3vision.index(path, tmp_path / "d", chip="30m")


def test_every_way_to_write_a_point(harbour, tmp_path):
    collection, _ = harbour
    ((lon, lat),) = collection.scenes["harbour.tif"].place.to_map([[300, 200]]).tolist()
    point = {"type": "Point", "coordinates": [lon, lat]}
    for name, text in {
        "pixels.csv": "X;Y\n300;200",
        "qgis.csv": f"X,Y,source\n{lon},{lat},survey",
        "map.csv": "x,y\n448402,5411844",
        "degrees.csv": f"Latitude,Longitude\n{lat},{lon}",
        "box.csv": "image_path,xmin,ymin,xmax,ymax\nC:\\data\\harbour.tif,290,190,310,210",
        "point.geojson": json.dumps(
            {"type": "Feature", "geometry": point, "properties": {}}
        ),
    }.items():
        (tmp_path / name).write_text(text)
        (shape,) = read_shapes(tmp_path / name, collection.scenes)[
            "harbour.tif"
        ].geometries
        assert shape.centroid.coords[0] == pytest.approx((300, 200), abs=0.01), name
    (tmp_path / "shares.csv").write_text("xmin,ymin,xmax,ymax\n0.1,0.2,0.3,0.4")
    with pytest.raises(c3vision.C3VisionError, match="are no pixels"):
        read_shapes(tmp_path / "shares.csv", collection.scenes)
    several = {"type": "MultiPoint", "coordinates": [[lon, lat], [lon + 1e-3, lat]]}
    (tmp_path / "several.json").write_text(json.dumps(several))
    assert (
        len(
            read_shapes(tmp_path / "several.json", collection.scenes)[
                "harbour.tif"
            ].geometries
        )
        == 2
    )
    (tmp_path / "swapped.csv").write_text(f"lon,lat\n{lat},{lon}")
    with pytest.raises(c3vision.C3VisionError, match="longitude comes before"):
        read_shapes(tmp_path / "swapped.csv", collection.scenes)


@pytest.mark.parametrize("given", ["points", "pictures", "nothing"])
def test_detect_centres_chips_on_the_targets(harbour, tmp_path, given):
    collection, targets = harbour
    (tmp_path / "points").write_text(
        "x,y\n" + "\n".join(f"{x},{y}" for x, y in targets[:3])
    )
    (tmp_path / "pictures").mkdir()
    for x, y in targets[:3].tolist():
        crop = collection.view("harbour.tif", (x - 24, y - 24, 48, 48), 1)
        Image.fromarray(crop).save(tmp_path / f"pictures/{x}.png")
    options = [] if given == "nothing" else ["--examples", tmp_path / given]
    run("detect", collection.path, *options, "--out", tmp_path / "d")
    detected = c3vision.Collection.open(tmp_path / "d")
    best = c3vision.Search(detected).ranked_rows()[0][
        : 60 if given == "nothing" else 20
    ]
    centres = detected.parts["box"][best, :2] + 48
    misses = np.linalg.norm(centres[:, None] - targets, axis=2).min(axis=0)
    assert np.mean(misses < 16) >= (0.7 if given == "nothing" else 0.9)
    assert len(detected) > 0.9 * len(collection)


def test_another_detectors_confidence_is_the_prior(harbour, tmp_path):
    collection, _ = harbour
    (tmp_path / "own.csv").write_text(
        "x,y,confidence\n500,500,0.3\n5,900,0.9\n500,500,0.1"
    )
    detected = c3vision.detect(
        collection, tmp_path / "d", detections=tmp_path / "own.csv"
    )
    ranking = c3vision.Search(detected).ranking()
    assert ranking.ids[:2] == ["harbour.tif#x0_y852_96px", "harbour.tif#x452_y452_96px"]
    assert ranking.probabilities[:3] == pytest.approx([0.9, 0.3, 0.001], abs=0.01)
    (tmp_path / "own.csv").write_text("x,y,confidence\n500,500,30")
    with pytest.raises(c3vision.C3VisionError, match="between 0 and 1"):
        c3vision.detect(collection, tmp_path / "e", detections=tmp_path / "own.csv")


def search_for(collection, is_target, strength=1.5, **options):
    search = c3vision.Search(collection, 0, **options)
    random = np.random.default_rng(0)
    shares = []
    for _ in range(8):
        hits = is_target[collection.rows(ids := search.next_block(50))]
        search.add_scores(ids, 1.5 * random.normal(strength * hits) - 1.5**2 / 2)
        shares.append(hits.mean())
    return search, np.mean(shares)


def test_eeg_mends_a_detector_and_a_blind_viewer_does_no_harm(harbour):
    collection, targets = harbour
    is_target = holds(collection, targets).any(axis=1)
    random = np.random.default_rng(1)
    prior = np.where(
        random.random(len(collection)) < 0.1 + 0.8 * is_target, 0.25, 0.003
    )

    def found(search):
        return is_target[search.ranked_rows()[0][: is_target.sum()]].mean()

    vision = found(c3vision.Search(collection, prior=prior))
    search, share = search_for(collection, is_target, prior=prior)
    assert found(search) > vision + 0.25
    assert search.found
    blind, _ = search_for(collection, is_target, strength=0, prior=prior)
    assert not blind.found
    assert set(blind.ranked_rows()[0][:20]) <= set(np.flatnonzero(prior > 0.1))
    assert (
        search_for(collection, is_target, prior=prior, prevalence=0.03)[1]
        < 0.07
        < share
    )


def test_architecture_a_sorts_only_the_candidates_by_their_scores(harbour):
    collection, _ = harbour
    a, b, c, other = collection.ids[:4]
    search = c3vision.Search(
        collection, method="resort", prior={a: 0.9, b: 0.5, c: 0.2}
    )
    search.add_scores([a, b, c, other], [-1, 0.5, 2, 9])
    assert search.ranking().ids[:3] == [c, b, a]


def test_shapes_that_do_not_say_how_they_are_counted(tmp_path):
    """One box in pixels would span the scene as degrees, and GeoJSON may hold metres."""
    write_raster(tmp_path / "a.tif", draw_scene(400, 400)[0], **TOWER)
    scenes = {"a.tif": Scene.inspect("a.tif", tmp_path / "a.tif", c3vision.Chips(80))}
    boxes = ["xmin,ymin,xmax,ymax", "1,40,5,55", "200,200,220,220", "300,200,320,220"]
    (tmp_path / "a.csv").write_text("\n".join(boxes))
    assert read_shapes(tmp_path / "a.csv", scenes)["a.tif"].geometries[0].bounds == (
        1,
        40,
        5,
        55,
    )
    point = {"type": "Point", "coordinates": TOWER["transform"] @ (30, 70)}
    (tmp_path / "a.geojson").write_text(json.dumps(point))
    (found,) = read_shapes(tmp_path / "a.geojson", scenes)["a.tif"].geometries
    assert (found.x, found.y) == pytest.approx((30, 70))
