"""Two-stage selection: by relevance, and then against redundancy."""

from typing import Any

import numpy as np
from scipy.special import fdtrc, xlogy
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from c3vision.utils.arrays import Bools, Floats, Ints, batches, unit
from c3vision.utils.errors import InputError

_PATIENCE = 5
_FAMILY_WISE, _MOST_CORRELATION = 0.05, 0.5
_CELLS_AT_ONCE, _VALUES_AT_ONCE = 2_000_000, 200_000
_MOST_SPLITS_DEEP = 4


class AnovaCFS(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Selects by one-way ANOVA, then by correlation-based feature selection (Hall 1999).

    CFS seeks the subset whose features tell most of the class and least of each other, by
    symmetrical uncertainty between features that are discretised as by Fayyad and Irani.

    Parameters
    ----------
    alpha : float
        The level of the ANOVA. If no feature reaches it, the best one is kept.
    complete : bool
        CFS also drops independent features, which agree only because each follows the
        class. Add back those that pass a Bonferroni test at 0.05 and that, within classes,
        correlate with no chosen one by over 0.5. False is the paper's method.

    Attributes
    ----------
    pvalues_ : ndarray, shape (n_features,)
        Of the ANOVA.
    anova_support_ : ndarray of bool, shape (n_features,)
        What the first stage kept.
    selected_ : ndarray of int
        What the second stage kept, in the order in which it chose.
    merit_ : float
        Of the best subset, before it was completed.
    """

    def __init__(self, alpha: float = 0.005, complete: bool = True) -> None:
        self.alpha = alpha
        self.complete = complete

    def fit(self, X: Any, y: Any) -> "AnovaCFS":
        """Select among the columns of ``X`` for the classes ``y``."""
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        names, classes = np.unique(y, return_inverse=True)
        if not 1 < len(names) < len(y):
            raise InputError(
                f"There is {len(names)} class among {len(y)} samples. Give two "
                "classes or more, and several samples of each."
            )
        runs = batches(X.shape[1], max(1, _VALUES_AT_ONCE // len(X)))
        self.pvalues_ = np.concatenate([_anova(X[:, run], classes) for run in runs])
        self.anova_support_ = self.pvalues_ < self.alpha
        self.anova_support_[self.pvalues_.argmin()] = True
        relevant = np.flatnonzero(self.anova_support_)
        relevant = relevant[np.argsort(self.pvalues_[relevant], kind="stable")]
        step = max(1, _CELLS_AT_ONCE // (len(y) * len(names)))
        runs = batches(len(relevant), step)
        codes = np.vstack([_discretise(X[:, relevant[run]].T, classes) for run in runs])
        chosen, self.merit_ = _search(codes, classes)
        if self.complete:
            n_certain = np.count_nonzero(self.pvalues_ < _FAMILY_WISE / X.shape[1])
            chosen = _completed(
                chosen, _residuals(X[:, relevant], classes)[1], int(n_certain)
            )
        self.selected_ = relevant[chosen]
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _anova(X: Floats, classes: Ints) -> Floats:
    """Give p-values. Unlike scikit-learn's, they are 1 and no warning for constant features."""
    counts = np.bincount(classes)
    means, residuals = _residuals(X, classes)
    between, within = counts @ means**2, np.square(residuals).sum(axis=0)
    degrees = len(counts) - 1, len(X) - len(counts)
    ratios = (
        between / np.maximum(within, 1e-12 * between + 1e-300) * degrees[1] / degrees[0]
    )
    return np.where(np.ptp(X, axis=0) > 0, fdtrc(*degrees, ratios), 1)


def _residuals(X: Floats, classes: Ints) -> tuple[Floats, Floats]:
    """Give the classes' means about the grand mean, and the samples about their class's."""
    counts, centred = np.bincount(classes), X - X.mean(axis=0, dtype=float)
    means = np.eye(len(counts))[classes].T @ centred / counts[:, None]
    return means, centred - means[classes]


def _completed(chosen: list[int], residuals: Floats, n_certain: int) -> list[int]:
    """Add those of the first ``n_certain`` columns that repeat no chosen one."""
    directions = unit(residuals.T)
    certain = directions[:n_certain]
    free = abs(certain @ directions[chosen].T).max(axis=1) < _MOST_CORRELATION
    free &= certain.any(axis=1)
    added = []
    while free.any():
        added.append(best := int(free.argmax()))
        free &= abs(certain @ certain[best]) < _MOST_CORRELATION
        free[best] = False
    return list(dict.fromkeys(chosen + added))


def _entropy(counts: Any) -> Floats:
    """Give the entropy of counts along the last axis, in nats, times their sum."""
    total = counts.sum(axis=-1)
    return np.asarray(xlogy(total, total) - xlogy(counts, counts).sum(axis=-1))


def _discretise(values: Floats, classes: Ints) -> Ints:
    """Put the values of each row in bins, by splitting while the description gets shorter.

    The first split is always made, since the ANOVA has vouched for the feature.
    """
    n_rows, n_samples = values.shape
    order = np.argsort(values, axis=1)
    can_split = (
        np.diff(np.take_along_axis(values, order, 1), prepend=np.inf, append=-np.inf)
        > 0
    )
    counts = np.pad(
        np.eye(classes.max() + 1)[classes[order]].cumsum(axis=1),
        [(0, 0), (1, 0), (0, 0)],
    )
    splits, places = np.zeros((n_rows, n_samples), np.int8), np.arange(n_samples + 1)
    rows = np.arange(n_rows)
    starts = np.zeros(n_rows, int)
    stops = np.full(n_rows, n_samples)
    for depth in range(_MOST_SPLITS_DEEP):
        before, after = counts[rows, starts], counts[rows, stops]
        left = (counts[rows] - before[:, None]).clip(0)
        right = (after[:, None] - counts[rows]).clip(0)
        inside = (
            can_split[rows] & (places > starts[:, None]) & (places < stops[:, None])
        )
        best = np.where(inside, _entropy(left) + _entropy(right), np.inf).argmin(axis=1)
        parts = counts[rows, best] - before, after - counts[rows, best]
        made = np.asarray(inside.any(axis=1))
        if depth:
            made[made] = _is_worth_it(parts[0][made], parts[1][made])
        splits[rows[made], best[made]] = 1
        rows = np.tile(rows[made], 2)
        starts = np.append(starts[made], best[made])
        stops = np.append(best[made], stops[made])
    codes = np.empty_like(splits)
    np.put_along_axis(codes, order, splits.cumsum(axis=1), 1)
    return codes


def _is_worth_it(left: Floats, right: Floats) -> Bools:
    sides = np.array([left + right, left, right])
    sizes = sides.sum(axis=2)
    n_classes = np.count_nonzero(sides, axis=2)
    entropies = _entropy(sides)
    signs = np.array([1, -1, -1])
    cost = (
        np.log(sizes[0] - 1)
        + np.log(3.0 ** n_classes[0] - 2)
        - signs @ (n_classes * entropies / sizes)
    )
    return np.asarray(signs @ entropies > cost)


def _as_bits(codes: Ints) -> Ints:
    """Give the samples in each bin of each row as bits, of shape ``(n_words, n_rows, n_bins)``."""
    padded = np.pad(codes, [(0, 0), (0, -codes.shape[1] % 64)], constant_values=-1)
    members = [np.packbits(padded == code, axis=1) for code in range(codes.max() + 1)]
    return np.ascontiguousarray(np.array(members).view(np.uint64).T)


def _uncertainty(bits: Ints, other: Ints) -> Floats:
    """Give the symmetrical uncertainty between each row of bits and one more."""
    used = other[:, other.any(axis=0)].T
    joint = np.stack(
        [
            np.bitwise_count(bits & one[:, None, None]).sum(axis=0, dtype=int)
            for one in used
        ],
        axis=-1,
    )
    apart = _entropy(joint.sum(axis=2)) + _entropy(joint[0].sum(axis=0))
    return np.asarray(
        2 * (apart - _entropy(joint.reshape(len(joint), -1))) / apart.clip(1e-12)
    )


def _search(codes: Ints, classes: Ints) -> tuple[list[int], float]:
    """Add features while the merit has lately risen; give the best subset, and its merit."""
    bits = _as_bits(codes)
    relevance = _uncertainty(bits, _as_bits(classes[None])[:, 0])
    chosen: list[int] = []
    merits: list[float] = []
    shared, free = np.zeros(len(codes)), np.ones(len(codes), bool)
    total_relevance = total_shared = 0.0
    while free.any() and (not merits or len(merits) - np.argmax(merits) <= _PATIENCE):
        trials = (total_relevance + relevance) / np.sqrt(
            len(chosen) + 1 + 2 * (total_shared + shared)
        )
        chosen.append(best := int(np.where(free, trials, -1).argmax()))
        merits.append(float(trials[best]))
        total_relevance += relevance[best]
        total_shared += shared[best]
        shared += (latest := _uncertainty(bits, bits[:, best]))
        # A copy of a chosen feature could raise the merit, and adds nothing.
        free &= latest < 1 - 1e-9
        free[best] = False
    return chosen[: int(np.argmax(merits)) + 1], max(merits)
