"""The stories of videos, and the latent semantic space of their words (Cooper et al. 2005)."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage, sparse

from c3vision.collection.video.words import STOP_WORDS, split_words, stem
from c3vision.utils.arrays import Floats, Ints, unit

N_DIMENSIONS = 100
_LEAST_WORDS, _MOST_NEIGHBOURS = 12, 3
_KERNEL_SHOTS = 6
_LEAST_SHOTS, _MOST_SHOTS = 3, 40
_LEAST_NOVELTY = 0.25
# With fewer, the space is learnt from shots, since stories would give it too few dimensions.
_ENOUGH_STORIES = 2 * N_DIMENSIONS
_MOST_DOCUMENTS = 20_000


@dataclass(frozen=True)
class Semantics:
    """Each shot's story, and vectors whose products say how alike texts are.

    Attributes
    ----------
    terms : list of tuple
        Each stem, with the word in which it is most common.
    arrays : dict
        ``stories``, by shot; and ``lsa-terms``, ``lsa-shots`` and ``lsa-stories``.
    """

    terms: list[tuple[str, str]]
    arrays: dict[str, Floats | Ints]


def analyse(texts: list[str], files: Ints, features: Floats) -> Semantics:
    """Find the stories of shots, which are in order within each file; -1 is a photograph."""
    terms, counts = _count(texts)
    spans = np.flatnonzero(
        np.diff(files, prepend=-2, append=-2) | (np.append(files, -1) < 0)
    )
    padded = _with_neighbours(counts, files)
    topics = _project(padded, _latent_space(padded))
    begins = np.zeros(len(texts), bool)
    begins[spans[:-1]] = True
    for first, stop in pairwise(spans):
        # Where little is said, what is seen has to do.
        is_told = 2 * np.count_nonzero(topics[first:stop].any(axis=1)) > stop - first
        looks = (
            topics[first:stop]
            if is_told
            else unit(features[first:stop] - features[first:stop].mean(axis=0))
        )
        begins[first + _story_starts(looks)] = True
    stories = (np.cumsum(begins) - 1).astype(np.int32)
    members = sparse.csr_array(
        (np.ones(len(texts), np.float32), (stories, np.arange(len(texts))))
    )
    told = members @ counts
    space = _latent_space(
        told if np.count_nonzero(np.diff(told.indptr)) >= _ENOUGH_STORIES else counts
    )
    arrays = {
        "lsa-terms": space,
        "lsa-shots": _project(counts, space),
        "lsa-stories": _project(told, space),
    }
    return Semantics(terms, {"stories": stories, **arrays})


def _count(texts: list[str]) -> tuple[list[tuple[str, str]], sparse.csr_array]:
    spoken = [
        [word for word in split_words(text) if word not in STOP_WORDS] for text in texts
    ]
    words = [
        word
        for word, _ in Counter(word for some in spoken for word in some).most_common()
    ]
    numbers: dict[str, int] = {}
    columns = {}
    terms: list[tuple[str, str]] = []
    for word, root in zip(words, stem(words), strict=True):
        if root not in numbers:
            numbers[root] = len(terms)
            terms.append((root, word))
        columns[word] = numbers[root]
    rows = np.repeat(np.arange(len(texts)), list(map(len, spoken)))
    places = rows, np.array([columns[word] for some in spoken for word in some], int)
    return terms, sparse.csr_array(
        (np.ones(len(rows), np.float32), places), shape=(len(texts), len(terms))
    )


def _with_neighbours(counts: sparse.csr_array, files: Ints) -> sparse.csr_array:
    """Add the words of ever further shots to those that have too few."""
    padded, n_shots = counts, len(files)
    for step in range(1, min(_MOST_NEIGHBOURS + 1, n_shots)):
        is_short = sparse.diags_array(
            (padded.sum(axis=1) < _LEAST_WORDS).astype(np.float32)
        )
        # Further words count less, so that a story's edge stays where it is.
        together = ((files[step:] == files[:-step]) & (files[step:] >= 0)) * np.float32(
            0.5**step
        )
        beside = sparse.diags_array(
            [together, together], offsets=[-step, step], shape=(n_shots, n_shots)
        )
        padded = padded + is_short @ beside @ counts
    return sparse.csr_array(padded)


def _latent_space(counts: sparse.csr_array) -> Floats:
    """Give each term's vector, with its inverse document frequency."""
    documents = counts[np.diff(counts.indptr) > 0]
    n_documents, n_terms = documents.shape
    if not n_documents:
        return np.zeros((n_terms, 1), np.float32)
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    weights = np.log1p(n_documents / (documents > 0).sum(axis=0)).astype(np.float32)
    weighted = normalize(documents.log1p() * weights).tocsr()
    sample = weighted[:: n_documents // _MOST_DOCUMENTS + 1]
    _, strengths, directions = randomized_svd(
        sample, min(N_DIMENSIONS, *sample.shape), n_iter=3, random_state=0
    )
    return np.asarray(
        directions[strengths > 1e-4].T * weights[:, None], np.float32, order="C"
    )


def _project(counts: sparse.csr_array, space: Floats) -> Floats:
    return unit(np.asarray(counts.log1p() @ space, np.float32))


def _story_starts(vectors: Floats) -> Ints:
    """Pass a checkerboard kernel along the shots' similarities, and part them at its peaks."""
    n_shots = len(vectors)
    if n_shots < 2 * _LEAST_SHOTS:
        return np.zeros(0, int)
    from scipy.signal import find_peaks

    # The kernel is an outer product, so its sum is the squared difference of two means.
    taper = np.hanning(2 * _KERNEL_SHOTS + 2)[1:-1]
    signs = np.repeat([-1, 1], _KERNEL_SHOTS)
    change = ndimage.correlate1d(
        vectors, 2 * taper * signs / taper.sum(), axis=0, mode="reflect"
    )
    novelty = np.square(change).sum(axis=1) / 2
    novelty[:_LEAST_SHOTS] = novelty[n_shots - _LEAST_SHOTS + 1 :] = 0
    height = max(_LEAST_NOVELTY, novelty.mean() + 0.5 * novelty.std())
    peaks, _ = find_peaks(novelty, height, distance=_LEAST_SHOTS + 1)
    starts, pending = [], list(zip([0, *peaks], [*peaks, n_shots], strict=True))
    while pending:
        first, stop = pending.pop()
        if stop - first <= _MOST_SHOTS:
            starts.append(first)
        else:
            margin = (stop - first) // 4
            middle = (
                first + margin + int(novelty[first + margin : stop - margin].argmax())
            )
            pending += [(first, middle), (middle, stop)]
    return np.array(starts)
