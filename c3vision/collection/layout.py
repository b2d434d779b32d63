"""A two-dimensional map of a collection."""

from dataclasses import dataclass

import numpy as np

from c3vision.collection.store import Collection
from c3vision.utils.arrays import Bools, Floats, Ints

_MOST_POINTS = 2500
_LEAST_FOR_TSNE = 20


@dataclass(frozen=True)
class Map:
    """Points that each stand for a run of similar items in ``rows``, which begins at ``starts``."""

    positions: Floats
    rows: Ints
    starts: Ints

    def highest(self, values: Floats) -> Floats:
        """Give each point the highest value among its items."""
        return np.maximum.reduceat(values[self.rows], self.starts)

    def rows_of(self, chosen: Bools) -> Ints:
        """List the items of some points."""
        return self.rows[np.repeat(chosen, np.diff(self.starts, append=len(self.rows)))]


def lay_out(collection: Collection) -> Map:
    """Place the collection by t-SNE. This takes seconds, whatever its size."""
    from sklearn.manifold import TSNE

    rows = collection.walk
    starts = np.arange(0, len(rows), -(-len(rows) // _MOST_POINTS))
    features = collection.features[rows[starts]]
    if len(features) < _LEAST_FOR_TSNE or features.shape[1] < 2:
        return Map(
            np.column_stack(np.divmod(np.arange(len(features)), 5)).astype(float),
            rows,
            starts,
        )
    embedding = TSNE(
        perplexity=min(30, len(features) / 4), max_iter=400, random_state=0
    )
    return Map(embedding.fit_transform(features), rows, starts)
