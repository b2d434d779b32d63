"""What all decoders share: components, weighed by a logistic stage."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from c3vision.decoding.folds import block_folds
from c3vision.utils.arrays import Bools, Floats
from c3vision.utils.errors import InputError

MIN_TRIALS_PER_CLASS = 6
Weights = dict[str, Floats]


class HierarchicalDecoder(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Base of the decoders. A subclass says how to fit and compute its components.

    The logistic stage sees only components computed out of fold. Fitted on the same
    trials, it would trust them too much, and the scores would claim too much.
    """

    sfreq: float | None
    tmin: float

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the decoder.

        Parameters
        ----------
        X : ndarray, shape (n_trials, n_channels, n_times) | mne.Epochs
            Band-passed epochs in order of onset, in any unit.
        y : array-like, shape (n_trials,)
            Two classes, of which the greater is the target.
        groups : array-like, shape (n_trials,) | None
            Each trial's block. No block is split between folds.
        """
        data, times = _as_array(X)
        self.classes_, labels = np.unique(np.asarray(y), return_inverse=True)
        if labels.shape != (len(data),):
            raise InputError(
                f"y has shape {labels.shape}; give one label for each of the "
                f"{len(data)} trials."
            )
        counts = np.bincount(labels)
        if len(counts) != 2 or counts.min() < MIN_TRIALS_PER_CLASS:
            raise InputError(
                f"Training needs two classes of {MIN_TRIALS_PER_CLASS} or more trials, "
                f"and the classes have {counts.tolist()}. Record more blocks."
            )
        if times is None:
            sfreq = self.sfreq or data.shape[2] / (1 - self.tmin)
            times = self.tmin + np.arange(data.shape[2]) / sfreq
        self.times_ = times
        self.n_channels_ = data.shape[1]
        is_target = labels == 1
        held_out = None
        for train, test in block_folds(is_target, groups):
            weights = self._fit_components(data[train], is_target[train])
            components = self._components(weights, data[test])
            if held_out is None:
                held_out = np.empty((len(data), components.shape[1]))
            held_out[test] = components
        assert held_out is not None
        self.weights_ = self._fit_components(data, is_target)
        spread = np.maximum(held_out.std(axis=0), 1e-12)
        stage = LogisticRegression(C=0.1).fit(held_out / spread, is_target)
        self.coef_ = stage.coef_[0] / spread
        self.intercept_ = stage.intercept_[0] - np.log(counts[1] / counts[0])
        return self

    def decision_function(self, X: Any) -> Floats:
        """Score epochs: the natural log of the likelihood ratio, target to distractor."""
        check_is_fitted(self)
        data, _ = _as_array(X)
        if data.shape[1:] != (self.n_channels_, len(self.times_)):
            raise InputError(
                f"X has {data.shape[1:]} channels and times, and the decoder was "
                f"fitted on {(self.n_channels_, len(self.times_))}. Cut the epochs "
                "alike."
            )
        return np.asarray(
            self._components(self.weights_, data) @ self.coef_ + self.intercept_
        )

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, taking the two as equally likely beforehand."""
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: Any) -> Any:
        """Give the class under which each epoch is more likely."""
        is_target = self.decision_function(X) > 0
        return self.classes_[is_target.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_class = False
        return tags

    @abstractmethod
    def _fit_components(self, data: Floats, is_target: Bools) -> Weights:
        """Learn all that `_components` needs."""

    @abstractmethod
    def _components(self, weights: Weights, data: Floats) -> Floats:
        """Compute ``(n_trials, n_components)``."""


def _as_array(X: Any) -> tuple[Floats, Floats | None]:
    """Return the data, and their times if they came as `mne.Epochs`."""
    # Indexing by scikit-learn turns Epochs into a list of them.
    parts = X if isinstance(X, list) and X else [X]
    times = None
    if hasattr(parts[0], "get_data"):
        times = parts[0].times
        X = np.concatenate([part.get_data(picks="eeg") for part in parts])
    data = np.asarray(X, float)
    if data.ndim != 3:
        raise InputError(
            f"X has shape {data.shape}; give (n_trials, n_channels, n_times)."
        )
    if not np.isfinite(data).all():
        raise InputError(
            "X holds NaN or infinite values. Drop those trials or channels."
        )
    return data, times
