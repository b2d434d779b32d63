"""Make the two shot detectors that come with c3vision, from drawn footage alone. About 5 min."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from drawn_footage import draw_clip, variations
from tqdm import tqdm

from c3vision.collection.video import classifiers
from c3vision.collection.video.signatures import MARGIN

FOLDER = Path(classifiers.__file__).parent / "detectors"
ORDINARY_SHARE = 0.7
N_CLIPS, N_CLIPS_FOR_KNN, N_EPOCHS = 1400, 40, 14


def describe(task):
    detector, seed = task
    random, described = np.random.default_rng(seed), []
    for frames, labels in variations(seed, *draw_clip(seed)):
        features = detector.features(
            np.pad(frames, [(MARGIN, MARGIN), *[(0, 0)] * 3], "edge")
        )
        kept = (labels > 0) | (
            (labels == 0) & (random.random(len(labels)) < ORDINARY_SHARE)
        )
        described.append((features[kept], labels[kept]))
    return tuple(map(np.concatenate, zip(*described, strict=True)))


def train(detector, n_clips):
    with ProcessPoolExecutor() as pool:
        tasks = [(detector, seed) for seed in range(n_clips)]
        described = tqdm(pool.map(describe, tasks), total=n_clips, mininterval=5)
        features, labels = map(np.concatenate, zip(*described, strict=True))
    return detector.fit(features, labels, range(N_EPOCHS))


if __name__ == "__main__":
    classifiers.save_detector(
        train(classifiers.Network({}), N_CLIPS), FOLDER / "network.npz"
    )
    classifiers.save_detector(
        train(classifiers.Neighbours({}), N_CLIPS_FOR_KNN), FOLDER / "knn.npz"
    )
