"""The Riemannian component: ERP covariances in the tangent space.

The spatial filters are the response's main directions in whitened space, which is xDAWN
on the denoised response. Epochs are ``(n_trials, n_times, n_signals)``.
"""

import numpy as np

from c3vision.decoding.hierarchy import Weights
from c3vision.decoding.whitening import inverse_root
from c3vision.utils.arrays import Bools, Floats

_N_FILTERS = 4
_SHRINKAGE = 0.05
_REFERENCE_FROM = 50


def fit_riemann(response: Floats, epochs: Floats, is_target: Bools) -> Weights:
    """Learn the filters, the reference point and the discriminant."""
    from pyriemann.geometry.mean import mean_logeuclid
    from sklearn.linear_model import LogisticRegression

    filters = np.linalg.svd(response, full_matrices=False)[2][:_N_FILTERS].T
    prototype = response @ filters
    weights = {"xdawn": filters, "prototype": prototype / (prototype.std() + 1e-300)}
    covariances = _covariances(weights, epochs)
    reference = mean_logeuclid(covariances[:: max(1, len(epochs) // _REFERENCE_FROM)])
    weights["to_reference"] = inverse_root(reference)
    vectors = log_map(weights["to_reference"], covariances)
    discriminant = LogisticRegression(C=0.3, solver="newton-cholesky").fit(
        vectors, is_target
    )
    return weights | {"tangent": discriminant.coef_[0]}


def riemann_component(weights: Weights, epochs: Floats) -> Floats:
    """Compute the component, ``(n_trials,)``."""
    return np.asarray(
        log_map(weights["to_reference"], _covariances(weights, epochs))
        @ weights["tangent"]
    )


def log_map(to_reference: Floats, covariances: Floats) -> Floats:
    """Map to the tangent space, as pyRiemann does; importing it would double a replay."""
    values, vectors = np.linalg.eigh(to_reference @ covariances @ to_reference)
    logarithms = (vectors * np.log(values)[:, None]) @ vectors.swapaxes(1, 2)
    return np.asarray(logarithms.reshape(len(covariances), -1))


def _covariances(weights: Weights, epochs: Floats) -> Floats:
    filtered = epochs @ weights["xdawn"]
    stacked = np.concatenate(
        [np.broadcast_to(weights["prototype"], filtered.shape), filtered], axis=2
    )
    return np.asarray(
        stacked.swapaxes(1, 2) @ stacked / epochs.shape[1]
        + _SHRINKAGE * np.eye(stacked.shape[2])
    )
