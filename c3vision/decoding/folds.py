"""Cross-validation for epochs that overlap in time."""

import numpy as np

from c3vision.utils.arrays import Bools, Ints

N_FOLDS = 5
# One second of neighbours at the fastest rate.
_GUARD_TRIALS = 10


def block_folds(
    is_target: Bools, groups: Ints | None = None, n_folds: int = N_FOLDS
) -> list[tuple[Bools, Bools]]:
    """Split trials, in order of onset, into consecutive folds with equal shares of targets.

    Folds end where blocks (``groups``) end. With too few blocks they end anywhere,
    and the trials that overlap a fold are left out of its training set.

    Returns
    -------
    list of (train, test)
        Masks over the trials. Each trial is tested once.
    """
    total = is_target.sum()
    if groups is not None:
        _, block = np.unique(groups, return_inverse=True)
        targets = np.bincount(block, is_target)
        middles = (np.cumsum(targets) - targets / 2) / total
        fold = np.minimum(middles * n_folds, n_folds - 1).astype(int)[block]
        if len(np.unique(fold[is_target])) == n_folds:
            return [(fold != k, fold == k) for k in range(n_folds)]
    fold = np.maximum(np.cumsum(is_target) - 1, 0) * n_folds // total
    guard = min(_GUARD_TRIALS, len(fold) // (10 * n_folds))
    reach = np.ones(2 * guard + 1)
    return [
        (np.convolve(fold == k, reach, "same") == 0, fold == k) for k in np.unique(fold)
    ]
