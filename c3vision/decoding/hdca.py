"""Hierarchical discriminant component analysis, as published and in its sliding form."""

import numpy as np

from c3vision.decoding.hierarchy import Decoder, Weights
from c3vision.eeg.epochs import EpochSettings
from c3vision.utils.arrays import Bools, Floats
from c3vision.utils.errors import InputError

WINDOW = 0.1


def window_averager(times: Floats, length: float = WINDOW) -> Floats:
    """Make the ``(n_times, n_windows)`` matrix that averages windows from the onset on."""
    window = np.floor(times / length + 1e-6)
    members = window[:, None] == np.unique(window[window >= 0])
    return np.asarray(members / members.sum(axis=0))


def fisher_filter(x: Floats, is_target: Bools) -> Floats:
    """Find the Fisher discriminant of ``(n_trials, n_features)``, with Ledoit-Wolf shrinkage."""
    from sklearn.covariance import ledoit_wolf

    means = np.array([x[~is_target].mean(axis=0), x[is_target].mean(axis=0)])
    covariance, _ = ledoit_wolf(x - means[is_target.astype(int)], assume_centered=True)
    ridge = 1e-9 * np.trace(covariance) + 1e-300
    return np.asarray(
        np.linalg.solve(covariance + ridge * np.eye(x.shape[1]), means[1] - means[0])
    )


def fit_windows(means: Floats, is_target: Bools) -> Floats:
    """From ``(n_trials, n_channels, n_windows)``, find ``(n_windows, n_channels)`` filters."""
    return np.array([fisher_filter(x, is_target) for x in means.transpose(2, 0, 1)])


def apply_windows(filters: Floats, means: Floats) -> Floats:
    """Compute each window's component, ``(n_trials, n_windows)``."""
    return np.asarray(np.einsum("nck,kc->nk", means, filters))


def forward_models(means: Floats, activity: Floats) -> Floats:
    """Regress each window's channels on its component: ``(n_windows, n_channels)``."""
    centred = activity - activity.mean(axis=0)
    power = np.maximum((centred**2).sum(axis=0), 1e-300)
    return np.asarray(np.einsum("nck,nk->kc", means, centred) / power[:, None])


class WindowDecoder(Decoder):
    """The decoder of `c3vision.HDCA`."""

    settings = EpochSettings()

    def _prepare(self, weights: Weights, data: Floats) -> tuple[Floats, Floats, Bools]:
        return super()._prepare(weights, data @ window_averager(self.times))

    def _fit_components(self, prepared: Floats, is_target: Bools) -> Weights:
        filters = fit_windows(prepared, is_target)
        return {
            "filters": filters,
            "patterns": forward_models(prepared, apply_windows(filters, prepared)),
        }

    def _components(self, weights: Weights, prepared: Floats) -> tuple[Floats, Floats]:
        return apply_windows(weights["filters"], prepared), np.ones(len(prepared))


class SlidingDecoder(Decoder):
    """The decoder of `c3vision.SlidingHDCA`."""

    settings = EpochSettings(tmax=1.6)
    _freedom = 0.2

    def _placements(self) -> tuple[Floats, int]:
        """Average 50 ms windows over 300 to 800 ms, at each shift from 100 ms to the end.

        Returns ``(n_shifts, n_times, n_windows)``, and which of them is not shifted.
        """
        first, start, stop = np.searchsorted(
            self.times, np.array([0.1, 0.3, 0.8]) - 1e-6
        )
        if self.times[-1] < 0.7:
            raise InputError(
                "Sliding HDCA needs epochs of 0.8 s or more. Cut longer ones."
            )
        averager = window_averager(self.times[start:stop] - self.times[start], 0.05)
        room = len(self.times) - len(averager)
        shifts = [
            np.pad(averager, ((at, room - at), (0, 0))) for at in range(first, room + 1)
        ]
        return np.array(shifts), int(start - first)

    def _usual_weights(self, n_components: int) -> Floats:
        return np.asarray(np.arange(n_components) == self._placements()[1], float)

    def _fit_components(self, prepared: Floats, is_target: Bools) -> Weights:
        placements, unshifted = self._placements()
        means = prepared @ placements[unshifted]
        filters = fit_windows(means, is_target)
        filters *= fisher_filter(apply_windows(filters, means), is_target)[:, None]
        return {"trace": (placements @ filters).transpose(0, 2, 1)}

    def _components(self, weights: Weights, prepared: Floats) -> tuple[Floats, Floats]:
        return np.tensordot(prepared, weights["trace"], ((1, 2), (1, 2))), np.ones(
            len(prepared)
        )
