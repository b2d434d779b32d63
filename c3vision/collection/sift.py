"""A bag of SIFT words (Lowe 2004): visual features that need no download."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress

import cv2
import numpy as np

from c3vision.utils.arrays import Floats, batches, unit
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.threads import parallel_map

N_WORDS = 65  # As in Han et al. (2013).
_PICTURES_TO_LEARN_FROM = 400
_MOST_DESCRIPTORS = 20_000
_PICTURES_PER_JOB = 15

#: Gives the JPEG thumbnails of some ids.
Thumbnails = Callable[[list[str]], list[bytes]]


def learn_words(thumbnails: Thumbnails, ids: list[str]) -> Floats:
    """Cluster the descriptors of a sample of pictures."""
    return _cluster(list(_descriptors(thumbnails, ids[_sample(ids)])))


def count_words(thumbnails: Thumbnails, ids: list[str], words: Floats) -> Floats:
    """Give the square root of the share of each word in each picture."""
    return _count(_descriptors(thumbnails, ids), words)


def learn_and_count(thumbnails: Thumbnails, ids: list[str]) -> tuple[Floats, Floats]:
    """Do both, describing each picture once."""
    sampled = np.zeros(len(ids), bool)
    sampled[_sample(ids)] = True
    described = list(_descriptors(thumbnails, ids[_sample(ids)]))
    words = _cluster(described)
    counts = np.empty((len(ids), len(words)), np.float32)
    counts[sampled] = _count(described, words)
    counts[~sampled] = count_words(thumbnails, list(compress(ids, ~sampled)), words)
    return words, counts


def _sample(ids: list[str]) -> slice:
    return slice(None, None, len(ids) // _PICTURES_TO_LEARN_FROM + 1)


def _cluster(described: list[Floats]) -> Floats:
    from sklearn.cluster import MiniBatchKMeans

    every = np.vstack(described)
    descriptors = np.unique(every[:: len(every) // _MOST_DESCRIPTORS + 1], axis=0)
    if len(descriptors) < 2:
        raise InputError(
            "SIFT finds nothing in these items. Index their pictures, or use the "
            "embedding."
        )
    model = MiniBatchKMeans(min(N_WORDS, len(descriptors)), random_state=0)
    return np.asarray(model.fit(descriptors).cluster_centers_)


def _count(described: Iterable[Floats], words: Floats) -> Floats:
    halves = np.square(words).sum(axis=1) / 2
    nearest = (
        (descriptors @ words.T - halves).argmax(axis=1) for descriptors in described
    )
    counts = [np.bincount(some, minlength=len(words)) for some in nearest]
    return unit(np.sqrt(counts, dtype=np.float32).reshape(-1, len(words)))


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
