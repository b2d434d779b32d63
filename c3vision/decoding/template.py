"""The whole-epoch component: the target's response, and how well an epoch matches it.

All is in whitened space, where the background is independent noise of unit power. Epochs
are ``(n_trials, n_times, n_signals)`` from the onset on.
"""

import numpy as np

from c3vision.utils.arrays import Floats

_EXPECTED_ENERGY = 8.0
_SPATIAL_PRIOR_WEIGHT = 6.0
_TEMPORAL_PRIOR_WEIGHT = 0.5
_N_UPDATES = 3
_JITTER = 0.018
_SHIFTS = np.linspace(-2, 2, 7)
_LOG_SHIFT_PRIOR = -(_SHIFTS**2) / 2 - np.log(np.exp(-(_SHIFTS**2) / 2).sum())
# How many samples' worth of trust calibration's noise has, against an epoch's own.
_NOISE_PRIOR_SAMPLES = 250


def response_prior(times: Floats) -> Floats:
    """Give the covariance over time of an ERP: smoother as it goes on, largest near 0.3 s."""
    envelope = np.sqrt(0.05 + _bell(times - 0.3, 0.12)) * np.clip(times / 0.1, 0, 1)
    stretched = np.log(np.maximum(times, 0) + 0.1)
    return np.asarray(
        np.outer(envelope, envelope) * _bell(stretched[:, None] - stretched, 0.07)
    )


def denoise(difference: Floats, noise: float, prior: Floats, times: Floats) -> Floats:
    """Estimate the true response from a difference of means.

    With few targets, the noise left in their mean is a discriminant's largest error. The
    response is given a Gaussian prior that factors into time and space; both factors are
    adapted to the data by MacKay's evidence updates, and the posterior mean is returned.

    Parameters
    ----------
    difference : ndarray, shape (n_times, n_signals)
        The mean of the targets less that of the distractors.
    noise : float
        The variance of each of its values.
    prior : ndarray, shape (n_times, n_times)
        The expected covariance over time, at any scale.
    times : ndarray, shape (n_times,)
        Seconds from the onset.
    """
    n_signals = difference.shape[1]
    prior = prior / np.trace(prior)
    usual = np.eye(n_signals) * _EXPECTED_ENERGY / n_signals
    spatial, emphasis = usual, np.ones(len(times))
    nearby = _bell(times[:, None] - times, 0.05)
    for _ in range(_N_UPDATES + 1):
        space_power, space = np.linalg.eigh(spatial)
        time_power, time = np.linalg.eigh(prior * np.sqrt(np.outer(emphasis, emphasis)))
        signal = np.outer(time_power, space_power).clip(0)
        kept = signal / (signal + noise)
        dual = time.T @ difference @ space / (signal + noise)
        response = time @ (signal * dual) @ space.T

        scatter = (dual.T * time_power) @ dual * np.outer(space_power, space_power)
        counts = np.sqrt(kept.sum(axis=0) + _SPATIAL_PRIOR_WEIGHT)
        spatial = (
            space
            @ ((scatter + _SPATIAL_PRIOR_WEIGHT * usual) / np.outer(counts, counts))
            @ space.T
        )
        found = nearby @ np.sum(time @ dual @ space.T * response, axis=1)
        expected = nearby @ time**2 @ kept.sum(axis=1)
        emphasis = (emphasis * found.clip(0) + _TEMPORAL_PRIOR_WEIGHT) / (
            expected + _TEMPORAL_PRIOR_WEIGHT
        )
    return np.asarray(response)


def shifted_templates(response: Floats, times: Floats) -> Floats:
    """Make the response at each latency, ``(n_shifts, n_times, n_signals)``."""
    from scipy.interpolate import CubicSpline

    shifted = np.clip(times + _JITTER * _SHIFTS[:, None], times[0], times[-1])
    return np.asarray(CubicSpline(times, response)(shifted))


def match(templates: Floats, epochs: Floats, times: Floats) -> Floats:
    """Give the log-likelihood ratio that epochs hold the response, at any of its latencies.

    Moments and spatial directions count less where an epoch is itself noisier than
    calibration was, as under a noise model with heavy tails.
    """
    n_trials, n_times, n_signals = epochs.shape
    nearby = _bell(times[:, None] - times, 0.075)
    local_power = (
        np.einsum("ntc,ntc->nt", epochs, epochs)
        @ (nearby / nearby.sum(axis=0))
        / n_signals
    )
    calm = 2 / (1 + local_power)
    weighted = epochs * calm[..., None]
    scatter = epochs.swapaxes(1, 2) @ weighted + _NOISE_PRIOR_SAMPLES * np.eye(
        n_signals
    )
    precision = np.linalg.inv(scatter) * (_NOISE_PRIOR_SAMPLES + n_times)
    flat = templates.reshape(len(templates), -1)
    products = (templates.swapaxes(1, 2) @ templates).reshape(len(templates), -1)
    fit = (weighted @ precision).reshape(n_trials, -1) @ flat.T
    energy = (
        precision.reshape(n_trials, -1) @ products.T * calm.mean(axis=1, keepdims=True)
    )
    return np.asarray(np.logaddexp.reduce(fit - energy / 2 + _LOG_SHIFT_PRIOR, axis=1))


def _bell(distance: Floats, width: float) -> Floats:
    return np.asarray(np.exp(-0.5 * (distance / width) ** 2))
