"""A discriminative random field between concepts (Cooper et al. 2005, section 2.4).

Each concept is inferred jointly with the five that its labels depend on most. The field is
small enough to sum over all its states.
"""

from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from threadpoolctl import threadpool_limits

from c3vision.utils.arrays import Floats, Ints, batches
from c3vision.utils.progress import progress_bar

_N_RELATED = 5
_PENALTY = 3.0
_ITEMS_AT_ONCE = 50_000


def couple(log_odds: Floats, rows: Ints, shows: Floats) -> Floats:
    """Revise the log odds of shape ``(n_items, n_concepts)``, given the labels of some rows."""
    n_concepts = shows.shape[1]
    if n_concepts < 2:
        return log_odds
    # For two binary labels, chi-squared is the count times the squared correlation.
    dependence = np.corrcoef(shows.T) ** 2 + np.eye(n_concepts)
    revised = np.empty_like(log_odds)
    with (
        threadpool_limits(1),
        progress_bar("Coupling concepts", n_concepts, "concepts") as bar,
    ):
        for concept in range(n_concepts):
            members = np.argsort(-dependence[concept], kind="stable")[: _N_RELATED + 1]
            field = _Field(len(members))
            field.fit(log_odds[rows][:, members], shows[:, members])
            for batch in batches(len(log_odds), _ITEMS_AT_ONCE):
                revised[batch, concept] = field.first_log_odds(
                    log_odds[batch][:, members]
                )
            bar.update()
    return revised


class _Field:
    """Each label, and each pair of labels, has weights on the members' log odds and a bias."""

    def __init__(self, size: int) -> None:
        self._states = np.array(list(product([0.0, 1.0], repeat=size)))
        self._statistics = _with_pairs(self._states)
        # At first each label follows its own log odds, which is the fused result.
        self._start = np.eye(size + 1, self._statistics.shape[1])
        self._start[size] = 0
        self._weights = self._start

    def fit(self, log_odds: Floats, shows: Floats) -> None:
        inputs = _with_bias(log_odds)
        observed = inputs.T @ _with_pairs(shows)
        scales = np.sqrt(np.square(inputs).mean(axis=0))[:, None]

        def cost(flat: Floats) -> tuple[float, Floats]:
            change = flat.reshape(self._start.shape)
            weights = self._start + change / scales
            energies = inputs @ (weights @ self._statistics.T)
            expected = inputs.T @ softmax(energies, axis=1) @ self._statistics
            value = logsumexp(energies, axis=1).sum() - np.vdot(weights, observed)
            gradient = (expected - observed) / scales + _PENALTY * change
            return value + _PENALTY * (flat @ flat) / 2, gradient.ravel()

        best = minimize(
            cost,
            np.zeros(self._start.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": 60},
        )
        self._weights = self._start + best.x.reshape(self._start.shape) / scales

    def first_log_odds(self, log_odds: Floats) -> Floats:
        energies = _with_bias(log_odds) @ (self._weights @ self._statistics.T)
        is_on = self._states[:, 0] == 1
        return np.asarray(
            logsumexp(energies[:, is_on], axis=1)
            - logsumexp(energies[:, ~is_on], axis=1)
        )


def _with_pairs(labels: Floats) -> Floats:
    first, second = np.triu_indices(labels.shape[1], 1)
    return np.hstack([labels, labels[:, first] * labels[:, second]])


def _with_bias(values: Floats) -> Floats:
    return np.column_stack([values, np.ones(len(values))])
