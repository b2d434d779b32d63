"""Work that a feature cannot do without, done bare by its library, for speed.py."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from speed_table import serve


def _on_all_cores(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(function, items))


def network(count):
    """Load the network, and pass blank tiles through it."""
    from c3vision.collection.embedding import INPUT_SIZE, Embedder

    tile = np.zeros((INPUT_SIZE, INPUT_SIZE, 3), np.uint8)
    Embedder()
    return lambda: _on_all_cores(Embedder().patches, [tile] * int(count))


def sift(folder):
    import cv2

    small = [
        cv2.resize(cv2.imread(path, 0), (160, 120)) for path in Path(folder).iterdir()
    ]
    return lambda: _on_all_cores(
        lambda grey: cv2.SIFT.create().detectAndCompute(grey, None), small
    )


def descriptions(folder):
    from c3vision import Collection
    from c3vision.retrieval.modalities import describe_items

    return lambda: describe_items(Collection(folder))


def neighbours(path):
    from c3vision.collection.neighbours import find_neighbours, normalise

    features = normalise(np.load(path)["features"])
    return lambda: find_neighbours(features)


def product(features):
    stored = np.load(features, mmap_mode="r")
    return lambda: stored[:30] @ stored.T


def decoding(path):
    import av

    def work():
        with av.open(path) as container:
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            stream.codec_context.options = {
                "skip_loop_filter": "all",
                "flags2": "+fast",
            }
            for _ in container.decode(stream):
                pass

    return work


def decoding_and_network(path, count):
    decode, embed = decoding(path), network(count)
    return lambda: (decode(), embed())


def copying(path):
    return lambda: Path(shutil.copyfile(path, f"{path}.copy")).unlink()


def clock(seconds):
    return lambda: time.sleep(float(seconds))


if __name__ == "__main__":
    serve(globals())
