"""Indexing on a real Dask scheduler and workers, all on the loopback interface."""

import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import onnxruntime
import pytest
from clips import write_news
from distributed import Client
from PIL import Image
from rasters import TOWER, draw_scene, write_raster

import c3vision
from c3vision.collection import embedding, pictures


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address, and the processes of its two workers."""
    folder = tmp_path_factory.mktemp("dask")
    options = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--scheduler-file",
        folder / "scheduler.json",
    ]
    options += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *options]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=folder / "scheduler.json") as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def assert_equal(first, second):
    assert list(first.items) == list(second.items)
    np.testing.assert_array_equal(first.features, second.features)
    assert (first.graph != second.graph).nnz == 0
    assert first.thumbnail_jpegs(first.ids) == second.thumbnail_jpegs(second.ids)
    assert first.transcripts(first.ids) == second.transcripts(second.ids)


def test_scenes_and_videos_equal_the_local_ones(cluster, tmp_path):
    scene = write_raster(
        tmp_path / "a.tif", draw_scene(3000, 700)[0], tiled=True, **TOWER
    )
    for source, chip in (scene, 256), (write_news(tmp_path), None):
        local = c3vision.index(source, tmp_path / f"local{chip}", chip=chip)
        assert_equal(
            local,
            c3vision.index(
                source, tmp_path / f"far{chip}", chip=chip, scheduler=cluster[0]
            ),
        )


def test_a_worker_that_is_killed_loses_nothing(
    cluster, chips, collection, tmp_path, monkeypatch
):
    (address, workers), stored = cluster, []
    store = pictures.PictureIndexer._store

    def kill_on_the_way(self, database, read):
        stored.append(read)
        if len(stored) == 20:
            workers[0].kill()
        store(self, database, read)

    monkeypatch.setattr(pictures, "_FILES_PER_JOB", 8)
    monkeypatch.setattr(pictures.PictureIndexer, "_store", kill_on_the_way)
    # Only the workers can embed now.
    monkeypatch.setattr(embedding.Embedder, "_tokens", None)
    assert_equal(collection, c3vision.index(chips, tmp_path / "c", scheduler=address))
    assert workers[0].poll() is not None


def test_no_scheduler(chips, tmp_path):
    with pytest.raises(c3vision.C3VisionError, match="dask scheduler"):
        c3vision.index(chips, tmp_path / "c", scheduler="nonsense://127.0.0.1")


def test_a_gpu_gets_the_full_network(chips, tmp_path, monkeypatch):
    """With no GPU here, another provider stands in."""
    image, usual = Image.open(chips / "boats/000.jpg"), embedding.Embedder()
    monkeypatch.setenv("C3VISION_CACHE", str(tmp_path))
    monkeypatch.setattr(embedding, "_GPUS", onnxruntime.get_available_providers()[:1])
    with image:
        assert 0.97 < np.corrcoef(usual(image), embedding.Embedder()(image))[0, 1] < 1
    assert [path.stem[-5:] for path in tmp_path.iterdir()] == ["32bit"]
