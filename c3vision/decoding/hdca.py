"""Hierarchical discriminant component analysis."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from c3vision.decoding.base import HierarchicalDecoder, Weights
from c3vision.utils.arrays import Bools, Floats


class HDCA(HierarchicalDecoder):
    """A Fisher discriminant per time window, integrated by penalised logistic regression.

    Parameters
    ----------
    window : float
        Length of a window, in seconds. The windows run from the onset to the end.
    sfreq : float | None
        Samples a second, for arrays. By default an epoch is taken to end 1 s after
        the onset. `mne.Epochs` bring their own times.
    tmin : float
        Time of the first sample, for arrays.

    Attributes
    ----------
    classes_ : ndarray, shape (2,)
        The distractor's label, then the target's.
    filters_ : ndarray, shape (n_windows, n_channels)
        The spatial weights.
    patterns_ : ndarray, shape (n_windows, n_channels)
        The forward models. Plot these on the scalp, never the filters.
    coef_ : ndarray, shape (n_windows,)
        The weight of each window.

    References
    ----------
    Sajda et al. (2010). Cortically-coupled computer vision, section 9.2.
    """

    def __init__(
        self, window: float = 0.1, sfreq: float | None = None, tmin: float = 0.0
    ) -> None:
        self.window = window
        self.sfreq = sfreq
        self.tmin = tmin

    @property
    def filters_(self) -> Floats:
        """The spatial weights, shape (n_windows, n_channels)."""
        return self.weights_["filters"]

    @property
    def patterns_(self) -> Floats:
        """The forward models, shape (n_windows, n_channels)."""
        return self.weights_["patterns"]

    def _window_means(self, data: Floats) -> Floats:
        window = np.floor(self.times_ / self.window + 1e-6)
        members = window[:, None] == np.unique(window[window >= 0])
        return np.asarray(data @ (members / members.sum(axis=0)))

    def _fit_components(self, data: Floats, is_target: Bools) -> Weights:
        filters, patterns = [], []
        for x in self._window_means(data).transpose(2, 0, 1):
            means = np.array([x[~is_target].mean(axis=0), x[is_target].mean(axis=0)])
            covariance, _ = ledoit_wolf(
                x - means[is_target.astype(int)], assume_centered=True
            )
            filters.append(np.linalg.solve(covariance, means[1] - means[0]))
            centred = x - x.mean(axis=0)
            activity = centred @ filters[-1]
            patterns.append(centred.T @ activity / (activity @ activity))
        return {"filters": np.array(filters), "patterns": np.array(patterns)}

    def _components(self, weights: Weights, data: Floats) -> Floats:
        return np.asarray(
            np.einsum("nck,kc->nk", self._window_means(data), weights["filters"])
        )
