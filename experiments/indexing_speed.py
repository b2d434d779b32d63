"""Indexing ucmerced beside transformers and PyTorch, and the AP that each gives. 3 min.

Give the path of a Python that has torch, transformers and pillow, and then any input
sizes to try besides ours. Our rate covers all of `c3vision.index`, thumbnails and graph
included; the peer's only reading and embedding. Scores are simulated at AUC 0.80.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import data_folder, print_header, print_row
from searching import average_precision, closed_loop, gaussian_scores

import c3vision
from c3vision.collection.embedding import INPUT_SIZE, Embedder


def precision(collection):
    categories = np.array([item.split("/")[0] for item in collection.ids])
    random = np.random.default_rng(0)
    truths = [categories == one for one in np.unique(categories)] * 8
    return np.mean(
        [
            average_precision(
                closed_loop(collection, y, 500, random, gaussian_scores()), y
            )
            for y in truths
        ]
    )


def main(scratch, python, *sizes):
    images = data_folder("ucmerced")
    print_header("embedding", "images a second", "AP, loop of 500")
    Embedder()  # The first use converts the weights, once.
    began = time.perf_counter()
    ours = c3vision.index(images, scratch / "ours")
    print_row(
        f"c3vision, {INPUT_SIZE} px, 8 bits",
        f"{len(ours) / (time.perf_counter() - began):.0f}",
        precision(ours),
    )
    for size in [str(INPUT_SIZE), *sizes]:
        features = scratch / f"{size}.npz"
        subprocess.run(
            [
                python,
                Path(__file__).with_name("indexing_peer.py"),
                images,
                size,
                features,
            ],
            check=True,
        )
        with np.load(features) as stored:
            rate = stored["rate"]
        print_row(
            f"PyTorch, {size} px",
            f"{rate:.0f}",
            precision(c3vision.index([], scratch / size, features=features)),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *(sys.argv[1:] or [sys.executable]))
