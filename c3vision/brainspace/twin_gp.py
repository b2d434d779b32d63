"""The twin Gaussian process (Bo and Sminchisescu 2010)."""

from typing import Any

import numpy as np
from scipy.linalg import inv
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from c3vision.utils.arrays import Floats, batches
from c3vision.utils.threads import parallel_map

_ROWS_AT_ONCE = 256
_MOST_STEPS, _TOLERANCE = 500, 1e-7


class TwinGP(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts the outputs that relate to the training outputs as the input does to the inputs.

    It minimises the divergence between two Gaussian processes, over inputs and over
    outputs, and so respects the correlations between outputs.

    Parameters
    ----------
    gamma_x, gamma_y : float | None
        Each kernel is ``exp(-gamma * distance**2)``. By default, ``gamma_x`` is 1 and
        ``gamma_y`` is 0.25, over the mean squared distance between training samples.
    noise_x, noise_y : float
        The variances that are added to the kernels' diagonals.
    """

    def __init__(
        self,
        gamma_x: float | None = None,
        gamma_y: float | None = None,
        noise_x: float = 0.01,
        noise_y: float = 0.01,
    ) -> None:
        self.gamma_x = gamma_x
        self.gamma_y = gamma_y
        self.noise_x = noise_x
        self.noise_y = noise_y

    def fit(self, X: Any, y: Any) -> "TwinGP":
        """Take inputs, and outputs of shape ``(n_samples,)`` or ``(n_samples, n_outputs)``."""
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=float)
        self.X_train_, self.y_train_ = X, np.asarray(y, float)
        self._mean = self.y_train_.reshape(len(X), -1).mean(axis=0)
        self._outputs = self.y_train_.reshape(len(X), -1) - self._mean
        self.gamma_x_ = self.gamma_x or 1 / (2 * X.var(axis=0).sum() or 1)
        self.gamma_y_ = self.gamma_y or 0.25 / (
            2 * self._outputs.var(axis=0).sum() or 1
        )
        self._inverse_x = inv(
            _kernel(X, X, self.gamma_x_) + self.noise_x * np.eye(len(X))
        )
        self._inverse_y = inv(
            _kernel(self._outputs, self._outputs, self.gamma_y_)
            + self.noise_y * np.eye(len(X))
        )
        return self

    def predict(self, X: Any) -> Floats:
        """Predict each row's outputs."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=float)
        parts = (X[run] for run in batches(len(X), _ROWS_AT_ONCE))
        outputs = np.vstack(list(parallel_map(self._descend, parts)))
        return np.asarray(
            (outputs + self._mean).reshape(len(X), *self.y_train_.shape[1:])
        )

    def _descend(self, X: Floats) -> Floats:
        """Minimise all rows at once from the plain process's mean, each with its own step.

        The steps are those of Barzilai and Borwein, and shrink where they fail.
        """
        near = _kernel(X, self.X_train_, self.gamma_x_)
        mu = near @ self._inverse_x
        nu = 1 + self.noise_x - np.einsum("ij,ij->i", mu, near)
        outputs = mu @ self._outputs
        costs, gradients = self._cost(outputs, mu, nu)
        steps, rows = np.full(len(X), 0.1 / self.gamma_y_), np.arange(len(X))
        for _ in range(_MOST_STEPS):
            moves = -steps[rows, None] * gradients[rows]
            going = np.square(moves).sum(axis=1) * self.gamma_y_ > _TOLERANCE**2
            if not going.any():
                break
            rows, moves = rows[going], moves[going]
            trial_costs, trial_gradients = self._cost(
                outputs[rows] + moves, mu[rows], nu[rows]
            )
            better = trial_costs <= costs[rows] + 1e-12
            steps[rows[~better]] /= 4
            moved = rows[better]
            moves = moves[better]
            trial_gradients = trial_gradients[better]
            curvature = np.einsum("ij,ij->i", moves, trial_gradients - gradients[moved])
            lengths = np.square(moves).sum(axis=1)
            steps[moved] = lengths / np.maximum(curvature, lengths / (8 * steps[moved]))
            outputs[moved] += moves
            costs[moved], gradients[moved] = trial_costs[better], trial_gradients
        return np.asarray(outputs)

    def _cost(self, outputs: Floats, mu: Floats, nu: Floats) -> tuple[Floats, Floats]:
        """Give the paper's F for each row, and its gradient."""
        near = _kernel(outputs, self._outputs, self.gamma_y_)
        solved = near @ self._inverse_y
        variance = 1 + self.noise_y - np.einsum("ij,ij->i", solved, near)
        costs = (
            1
            + self.noise_y
            - 2 * np.einsum("ij,ij->i", mu, near)
            - nu * np.log(variance)
        )
        pulls = 2 * near * (mu - (nu / variance)[:, None] * solved)
        return costs, 2 * self.gamma_y_ * (
            pulls.sum(axis=1, keepdims=True) * outputs - pulls @ self._outputs
        )


def _kernel(a: Floats, b: Floats, gamma: float) -> Floats:
    exponents = a @ (2 * gamma * b.T)
    exponents -= gamma * np.square(a).sum(axis=1)[:, None]
    exponents -= gamma * np.square(b).sum(axis=1)
    return np.asarray(np.exp(np.minimum(exponents, 0, out=exponents), out=exponents))
