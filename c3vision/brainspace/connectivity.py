"""Functional connectivity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from c3vision.utils.arrays import Floats, unit
from c3vision.utils.errors import InputError, listing

LEAST_VOLUMES = 5


class PearsonConnectivity(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each shot's time series into the correlation of each pair of regions.

    It takes a sequence of arrays of shape ``(n_volumes, n_regions)``, and gives the pairs
    in the order of ``numpy.triu_indices(n_regions, 1)``. A flat region correlates with none.
    """

    def fit(self, X: Sequence[Floats], y: object = None) -> "PearsonConnectivity":
        """Do nothing, since there is nothing to learn."""
        return self

    def transform(self, X: Sequence[Floats]) -> Floats:
        """Give an array of shape ``(n_shots, n_pairs)``."""
        if short := [at for at, series in enumerate(X) if len(series) < LEAST_VOLUMES]:
            raise InputError(
                f"The shots at {listing(short)} have under {LEAST_VOLUMES} volumes, "
                "too few for a correlation. Leave them out."
            )
        pairs = np.triu_indices(np.shape(X[0])[1], 1)
        directions = (unit((series - np.mean(series, axis=0)).T) for series in X)
        return np.array([(one @ one.T)[pairs] for one in directions])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
