"""A bag of SIFT words (Lowe 2004): visual features that need no download."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from c3vision.utils.arrays import Floats, batches, unit
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.threads import parallel_map

N_WORDS = 65  # As in Han et al. (2013).
_PICTURES_TO_LEARN_FROM = 400
_PICTURES_PER_JOB = 50

#: Gives the JPEG thumbnails of some ids.
Thumbnails = Callable[[list[str]], list[bytes]]


def learn_words(thumbnails: Thumbnails, ids: list[str]) -> Floats:
    """Cluster the descriptors of a sample of pictures."""
    from sklearn.cluster import MiniBatchKMeans

    sample = ids[:: len(ids) // _PICTURES_TO_LEARN_FROM + 1]
    descriptors = np.unique(np.vstack(list(_descriptors(thumbnails, sample))), axis=0)
    if len(descriptors) < 2:
        raise InputError(
            "SIFT finds nothing in these items. Index their pictures, or use the "
            "embedding."
        )
    model = MiniBatchKMeans(
        min(N_WORDS, len(descriptors)), batch_size=4096, random_state=0
    )
    return np.asarray(model.fit(descriptors).cluster_centers_)


def count_words(thumbnails: Thumbnails, ids: list[str], words: Floats) -> Floats:
    """Give the square root of the share of each word in each picture."""
    halves = np.square(words).sum(axis=1) / 2
    counts = [
        np.bincount(
            (descriptors @ words.T - halves).argmax(axis=1), minlength=len(words)
        )
        for descriptors in _descriptors(thumbnails, ids)
    ]
    return unit(np.sqrt(counts, dtype=np.float32))


def _descriptors(thumbnails: Thumbnails, ids: list[str]) -> Iterator[Floats]:
    jobs = (thumbnails(ids[run]) for run in batches(len(ids), _PICTURES_PER_JOB))
    with progress_bar("Finding SIFT words", len(ids), "pictures") as bar:
        for described in parallel_map(lambda jpegs: list(map(_describe, jpegs)), jobs):
            yield from described
            bar.update(len(described))


def _describe(jpeg: bytes) -> Floats:
    grey = (
        cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if jpeg
        else None
    )
    found = None if grey is None else cv2.SIFT.create().detectAndCompute(grey, None)[1]
    return (
        np.zeros((0, 128), np.float32)
        if found is None
        else np.asarray(found, np.float32)
    )
