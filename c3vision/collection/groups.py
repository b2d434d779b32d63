"""The natural groups of a collection, at every scale: what a viewer might be after.

Listing a hierarchical clustering's leaves in order makes each of its groups one span of
that list, so sums over all groups take one cumulative sum.
"""

from dataclasses import dataclass

import numpy as np

from c3vision.utils.arrays import Floats, Ints


@dataclass(frozen=True)
class Groups:
    """Overlapping sets of items.

    Attributes
    ----------
    cells : ndarray, shape (n_items,)
        The cell that holds each item.
    orders : ndarray, shape (n_trees, n_cells)
        The cells in the order of each tree's leaves.
    spans : ndarray, shape (2, n_groups)
        Where each group starts and stops in the flattened ``orders``.
    persistence : ndarray, shape (n_groups,)
        The log of how much more tightly a group holds together than it joins the rest.
    """

    cells: Ints
    orders: Ints
    spans: Ints
    persistence: Floats

    def totals(self, values: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Sum, for each group, the values of those of its items that are in ``rows``."""
        by_cell = np.bincount(self.cells[rows], values, self.orders.shape[1])
        running = np.concatenate([[0], np.cumsum(by_cell[self.orders])])
        return np.asarray(running[self.spans[1]] - running[self.spans[0]])

    def coverage(self, weights: Floats) -> Floats:
        """Sum, for each cell, the weights of the groups that hold it."""
        starts, stops = (
            np.bincount(at, weights, self.orders.size + 1) for at in self.spans
        )
        return np.bincount(self.orders.ravel(), np.cumsum(starts - stops)[:-1]).clip(0)
