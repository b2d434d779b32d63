"""Repairing faulty channels and taming artefacts, one epoch at a time.

A channel is faulty if it is flat, or far from what the others predict for it. It is then
replaced by that prediction, which needs no electrode positions.
"""

import numpy as np

from c3vision.decoding.hierarchy import Weights
from c3vision.utils.arrays import Bools, Floats

# All limits are powers, as multiples of what was typical in calibration.
_FLAT = 0.003
_UNPREDICTED = 16.0
_LOUD = 12.0
_PEAK = 10.0
_CLIP = 25.0
_MOST_REPAIRED = 0.26
_COMMON_MODE_SHARE = 0.85


def flat_channels(data: Floats) -> Bools:
    """Find the channels that carry nothing in most of ``(n_trials, n_channels, n_times)``."""
    roughness = np.median(_power(np.diff(data)), axis=0)
    return np.asarray(
        roughness <= 1e-4 * np.median(roughness) + 1e-12 * roughness.max()
    )


def fit_cleaning(data: Floats, like: Weights | None = None) -> Weights:
    """Learn what the channels are usually like, for the same signals as ``like``."""
    live = ~flat_channels(data)
    gain = live / np.sqrt(np.median(_power(data), axis=0) + ~live)
    scaled = data * gain[:, None]
    calm = scaled / np.sqrt(np.maximum(_power(scaled).mean(axis=1), 1))[:, None, None]
    covariance = np.tensordot(calm, calm, ((0, 2), (0, 2))) / calm[:, 0].size
    ridge = 0.01 * np.median(np.linalg.eigvalsh(covariance)) + 1e-4
    precision = np.linalg.inv(covariance + ridge * np.eye(len(gain)))
    reference = like["reference"] if like else _reference(data, live)
    scale = np.sqrt(np.median(_power(reference @ (data * live[:, None])), axis=0))
    return {
        "gain": gain,
        "roughness": np.median(_power(np.diff(scaled)), axis=0),
        "precision": precision,
        "surprise": np.maximum(
            np.median(_power(precision @ scaled), axis=0), 0.3 * np.diag(precision)
        ),
        "reference": reference,
        "montage": reference
        / (gain + ~live)
        / np.where(scale > 0, scale, np.inf)[:, None],
    }


def _reference(data: Floats, live: Bools) -> Floats:
    """Split off the common mode where it would set every channel's scale, losing nothing."""
    channels = np.eye(len(live))[live]
    average = channels.mean(axis=0)
    common = np.median(_power(average @ data)) / np.median(_power(data[:, live]))
    if live.sum() > 2 and common > _COMMON_MODE_SHARE:
        return np.vstack([channels - average, average])
    return np.asarray(channels)


def clean(weights: Weights, data: Floats) -> tuple[Floats, Floats, Bools]:
    """Repair, scale and softly clip epochs.

    Returns
    -------
    cleaned : ndarray, shape (n_trials, n_signals, n_times)
        Signals of about unit power.
    quality : ndarray, shape (n_trials,)
        Below 1 where an epoch stays too loud, or has lost too many channels.
    repaired : ndarray of bool, shape (n_trials, n_channels)
        The channels that were replaced.
    """
    scaled = data * weights["gain"][:, None]
    faulty = _power(np.diff(scaled)) < _FLAT * weights["roughness"]
    surprise = _power(weights["precision"] @ scaled) / weights["surprise"]
    n_live = np.count_nonzero(weights["gain"])
    for trial in np.flatnonzero(
        faulty.any(axis=1) | (surprise.max(axis=1) > _UNPREDICTED)
    ):
        _repair(weights, scaled[trial], faulty[trial], int(_MOST_REPAIRED * n_live))
    signals = weights["montage"] @ scaled
    squares = signals**2
    power = squares.mean(axis=1)
    loudness = np.maximum(power.mean(axis=1) / _LOUD, power.max(axis=1) / _PEAK).clip(1)
    # The signals are redundant, so the score holds up until many channels are lost.
    coverage = np.minimum((1 - faulty.sum(axis=1) / n_live) / (1 - _MOST_REPAIRED), 1)
    return signals / np.sqrt(1 + squares / _CLIP), coverage / loudness, faulty


def _repair(weights: Weights, epoch: Floats, faulty: Bools, most: int) -> None:
    """Replace the faulty channels in place, adding the worst other while one stands out."""
    precision = weights["precision"]
    while True:
        if faulty.any():
            epoch[faulty] = 0
            rows = precision[faulty]
            epoch[faulty] = -np.linalg.solve(rows[:, faulty], rows @ epoch)
        surprise = _power(precision @ epoch) / weights["surprise"]
        if faulty.sum() >= most or surprise.max() <= _UNPREDICTED:
            return
        faulty[np.argmax(surprise)] = True


def _power(signals: Floats) -> Floats:
    return np.asarray(np.einsum("...t,...t->...", signals, signals) / signals.shape[-1])
