"""Extended HDCA: the windows, a whole-epoch component and a Riemannian one."""

import numpy as np

from c3vision.decoding import cleaning, hdca, riemann, template, whitening
from c3vision.decoding.hierarchy import BATCH, Decoder, Weights
from c3vision.eeg.epochs import EpochSettings
from c3vision.utils.arrays import Bools, Floats, batches

_MOST_SIGNALS = 40
# Epochs overlap, so this many of them hold nearly all of a calibration's background.
_BACKGROUND_TRIALS = 700
# Whitened power, against the typical, above which an epoch counts as spoiled.
_NOISY = 3.0
# What an earlier sitting's trials are worth against today's, and at most.
_EARLIER_WORTH = 0.7
_EARLIER_MOST_TARGETS = 200
# Below this share of its response, the earlier model is of another head or cap.
_AGREES_FROM = 0.65


class ExtendedDecoder(Decoder):
    """The decoder of `c3vision.ExtendedHDCA`.

    Attributes
    ----------
    earlier : dict of ndarray
        The weights of an earlier fit on the same channels, to start from.
    """

    settings = EpochSettings(highpass=0.4, tmin=-0.2)
    _freedom = 0.1

    def __init__(self, times: Floats, weights: Weights | None = None) -> None:
        super().__init__(times, weights)
        self.earlier: Weights = {}
        # Faster epochs are averaged down, since the filter's order counts samples.
        step = max(1, round(1 / (times[1] - times[0]) / self.settings.sfreq))
        bins = hdca.window_averager(np.arange(len(times), dtype=float), step)
        self._binning = bins if step > 1 else None
        self._times = times @ bins
        self._onset = int(np.searchsorted(self._times, -1e-6))
        self._windows = hdca.window_averager(self._times)

    def _usual_weights(self, n_components: int) -> Floats:
        return np.pad([1.0, 0.2], (0, n_components - 2))

    def _bin(self, data: Floats) -> Floats:
        return data if self._binning is None else data @ self._binning

    def _fit_preparation(self, data: Floats) -> Weights:
        sample = self._bin(data[:: max(1, len(data) // _BACKGROUND_TRIALS)])
        # Its statistics can be pooled with ours only in its own terms.
        if self.earlier:
            return cleaning.fit_cleaning(sample, like=self.earlier) | {
                "basis": self.earlier["basis"]
            }
        weights = cleaning.fit_cleaning(sample)
        signals = cleaning.clean(weights, sample)[0]
        _, axes = np.linalg.eigh(np.tensordot(signals, signals, ((0, 2), (0, 2))))
        return weights | {"basis": axes[:, -_MOST_SIGNALS:]}

    def _prepare(self, weights: Weights, data: Floats) -> tuple[Floats, Floats, Bools]:
        parts = []
        for run in batches(len(data), BATCH):
            signals, *rest = cleaning.clean(weights, self._bin(data[run]))
            parts.append((signals.swapaxes(1, 2) @ weights["basis"], *rest))
        prepared, quality, repaired = map(np.concatenate, zip(*parts, strict=True))
        return prepared, quality, repaired

    def _fit_components(self, prepared: Floats, is_target: Bools) -> Weights:
        weights = self._statistics(prepared, is_target)
        (n_others, n_targets), (baseline, target) = weights["counts"], weights["means"]
        covariances = whitening.regularise(weights["covariances"], n_others + n_targets)
        taps = whitening.whitening_filter(covariances)
        after = self._times[self._onset :]
        in_time = whitening.typical_filter(covariances, len(self._times))[self._onset :]
        response = template.denoise(
            whitening.whiten(taps, (target - baseline)[None], self._onset)[0],
            1 / n_targets + 1 / n_others,
            in_time @ template.response_prior(self._times) @ in_time.T,
            after,
        )
        some = _thinned(is_target) | _thinned(~is_target)
        white = whitening.whiten(taps, prepared[some] - baseline, self._onset)
        # The regularised model overstates the noise; this restores unit power.
        gain = np.median(np.mean(white**2, axis=(1, 2))) ** -0.5
        return (
            weights
            | riemann.fit_riemann(response, white * gain, is_target[some])
            | {
                "taps": taps * gain,
                "templates": template.shifted_templates(response * gain, after),
                "filters": hdca.fit_windows(
                    prepared.swapaxes(1, 2) @ self._windows, is_target
                ),
            }
        )

    def _statistics(self, prepared: Floats, is_target: Bools) -> Weights:
        """Estimate the class means and the background, pooled with an earlier fit's."""
        members = np.array([~is_target, is_target])
        counts = members.sum(axis=1).astype(float)
        means = np.tensordot(members / counts[:, None], prepared, 1)
        some = _thinned(np.ones_like(is_target))
        covariances = whitening.lagged_covariances(
            prepared[some] - means[is_target[some].astype(int)]
        )
        if self.earlier:
            worth = min(
                _EARLIER_WORTH, _EARLIER_MOST_TARGETS / self.earlier["counts"][1]
            )
            before = self.earlier["counts"] * worth * self._agreement(means) ** 4
            share = before / (before + counts)
            means += share[:, None, None] * (self.earlier["means"] - means)
            covariances += share[0] / 2 * (self.earlier["covariances"] - covariances)
            counts += before
        return {"counts": counts, "means": means, "covariances": covariances}

    def _agreement(self, means: Floats) -> float:
        """Tell how much of the earlier response is there today, from 0 to 1."""
        templates = self.earlier["templates"]
        response = templates[len(templates) // 2]
        today = whitening.whiten(
            self.earlier["taps"], np.diff(means, axis=0), self._onset
        )
        return float(
            np.clip(
                np.vdot(response, today) / np.vdot(response, response) / _AGREES_FROM,
                0,
                1,
            )
        )

    def _components(self, weights: Weights, prepared: Floats) -> tuple[Floats, Floats]:
        white = whitening.whiten(
            weights["taps"], prepared - weights["means"][0], self._onset
        )
        components = np.column_stack(
            [
                template.match(weights["templates"], white, self._times[self._onset :]),
                riemann.riemann_component(weights, white),
                hdca.apply_windows(
                    weights["filters"], prepared.swapaxes(1, 2) @ self._windows
                ),
            ]
        )
        power = np.einsum("ntc,ntc->n", white, white) / white[0].size
        return components, 1 / np.maximum(power / _NOISY, 1)


def _thinned(wanted: Bools) -> Bools:
    """Keep about `_BACKGROUND_TRIALS` of the wanted trials, evenly spread."""
    return np.asarray(
        wanted
        & (np.cumsum(wanted) % max(1, round(wanted.sum() / _BACKGROUND_TRIALS)) == 0)
    )
