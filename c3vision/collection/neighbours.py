"""Nearest neighbours in feature space, and the graph that they form."""

from typing import Any

import numpy as np
from scipy import sparse

from c3vision.utils.arrays import Floats, Ints, batches
from c3vision.utils.progress import progress_bar

N_NEIGHBOURS = 10
_EXACT_UP_TO = 20_000
_BATCH = 20_000


def normalise(features: Floats) -> Floats:
    """Centre on the collection and scale to unit length, in place.

    What all items share says nothing about which of them belong together.
    """
    features -= features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    features /= np.maximum(lengths, np.finfo(features.dtype).tiny)[:, None]
    return features


def find_neighbours(features: Floats, k: int = N_NEIGHBOURS) -> tuple[Ints, Floats]:
    """Find each item's ``k`` most similar others, approximately in a large collection.

    Parameters
    ----------
    features : ndarray, shape (n_items, n_features)
        Rows of unit length, as float32.
    k : int
        Neighbours wanted; a tiny collection gives fewer.

    Returns
    -------
    neighbours, similarities : ndarray, shape (n_items, k)
        Row numbers and cosines, most similar first.
    """
    import faiss

    n_items, width = features.shape
    k = min(k, n_items - 1)
    index: Any
    if n_items <= _EXACT_UP_TO:
        index = faiss.IndexFlatIP(width)
    else:
        index = faiss.IndexHNSWFlat(width, 16, faiss.METRIC_INNER_PRODUCT)
        index.hnsw.efSearch = 3 * k
    neighbours = np.empty((n_items, k), np.int32)
    similarities = np.empty((n_items, k), np.float32)
    runs = [np.r_[run] for run in batches(n_items, _BATCH)]
    with progress_bar("Linking neighbours", 2 * n_items, "steps") as bar:
        for rows in runs:
            index.add(features[rows])
            bar.update(len(rows))
        for rows in runs:
            cosines, found = index.search(features[rows], k + 1)
            # Among duplicates an item need not come first in its own list.
            others = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :k]
            found = np.take_along_axis(found, others, axis=1)
            cosines = np.take_along_axis(cosines, others, axis=1)
            neighbours[rows] = np.where(found < 0, rows[:, None], found)
            similarities[rows] = np.where(found < 0, -1, cosines)
            bar.update(len(rows))
    return neighbours, similarities


def similarity_graph(neighbours: Ints, similarities: Floats) -> sparse.csr_array:
    """Make the symmetric graph W. Cubing the cosine favours the closest neighbours."""
    n_items, k = neighbours.shape
    weights = similarities.clip(0) ** 3 + np.float32(1e-4)
    rows = np.arange(n_items + 1, dtype=np.int32) * np.int32(k)
    directed = sparse.csr_array(
        (weights.ravel(), neighbours.ravel(), rows), shape=(n_items, n_items)
    )
    # SciPy cannot sort it later, once it is mapped.
    directed = directed.sorted_indices()
    return (directed + directed.T) * np.float32(0.5)
