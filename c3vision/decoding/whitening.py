"""The background EEG as a stationary process, and the filter that makes it white.

Taking the covariance to depend on time only through the lag is the idea of Toeplitz LDA
(Sosulski and Tangermann 2022). An autoregressive filter applies the inverse of such a
covariance without ever forming it. Arrays here are ``(n_trials, n_times, n_signals)``.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c3vision.utils.arrays import Floats, batches

ORDER = 8
_TAPER_LAGS = 40
_RIDGE = 0.01
_TRIALS_PER_SIGNAL = 10
_BATCH = 16


def lagged_covariances(residuals: Floats) -> Floats:
    """Estimate ``(n_lags, n_signals, n_signals)``, with loud trials counting less."""
    n_trials, n_times, n_signals = residuals.shape
    power = np.mean(np.diff(residuals, axis=1) ** 2, axis=(1, 2))
    weight = np.maximum(power / (np.median(power) + 1e-300), 1) ** -2.0
    weighted = residuals * np.sqrt(weight / weight.mean())[:, None, None]
    series = weighted.swapaxes(0, 1).reshape(n_times * n_trials, n_signals)
    shifts = np.arange(min(ORDER + 1, n_times)) * n_trials
    products = [series[at:].T @ series[: len(series) - at] for at in shifts]
    return np.asarray(np.divide(products, len(series)))


def regularise(covariances: Floats, n_trials: float) -> Floats:
    """Taper over lags, shrink what links different signals, and add a little white noise."""
    n_lags, n_signals, _ = covariances.shape
    identity = np.eye(n_signals)
    links = n_trials / (n_trials + _TRIALS_PER_SIGNAL * n_signals)
    taper = 1 - np.arange(n_lags) / _TAPER_LAGS
    shrunk = covariances * taper[:, None, None] * np.maximum(identity, links)
    shrunk[0] += _RIDGE * np.trace(shrunk[0]) / n_signals * identity
    return np.asarray(shrunk)


def whitening_filter(covariances: Floats) -> Floats:
    """Solve the Yule-Walker equations, for a filter ``(n_lags * n_signals, n_signals)``."""
    n_lags, n_signals, _ = covariances.shape
    both_ways = np.concatenate([covariances[:0:-1].swapaxes(1, 2), covariances])
    lags = np.subtract.outer(np.arange(n_lags), np.arange(n_lags)) + n_lags - 1
    toeplitz = both_ways[lags].swapaxes(1, 2).reshape(n_lags * n_signals, -1)
    newest = np.linalg.solve(toeplitz, np.eye(len(toeplitz))[:, -n_signals:])
    return np.asarray(newest @ inverse_root(newest[-n_signals:]))


def typical_filter(covariances: Floats, n_times: int) -> Floats:
    """Whiten the time course of an average signal, as an ``(n_times, n_times)`` matrix."""
    root = inverse_root(covariances[0])
    correlation = np.trace(root @ covariances @ root, axis1=1, axis2=2)
    taps = whitening_filter(correlation[:, None, None])
    return whiten(taps, np.eye(n_times)[..., None], 0)[..., 0].T


def whiten(taps: Floats, epochs: Floats, start: int) -> Floats:
    """Filter epochs, and return their samples from ``start`` on."""
    n_trials, n_times, n_signals = epochs.shape
    padded = np.zeros((n_trials, n_times * n_signals + len(taps) - n_signals))
    padded[:, len(taps) - n_signals :] = epochs.reshape(n_trials, -1)
    recent = sliding_window_view(padded, len(taps), axis=1)[
        :, start * n_signals :: n_signals
    ]
    parts = [
        recent[run].reshape(-1, len(taps)) @ taps for run in batches(n_trials, _BATCH)
    ]
    return np.concatenate(parts).reshape(n_trials, n_times - start, -1)


def inverse_root(matrix: Floats) -> Floats:
    """Invert the square root of a positive definite matrix."""
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T)
