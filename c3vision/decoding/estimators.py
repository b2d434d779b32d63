"""The decoders as scikit-learn estimators."""

from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from c3vision.decoding.extended import ExtendedDecoder
from c3vision.decoding.hdca import SlidingDecoder, WindowDecoder
from c3vision.decoding.hierarchy import Decoder
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

_LEAST_TIMES = 4


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    _decoder_class: ClassVar[type[Decoder]]

    def __init__(self, sfreq: float | None = None, tmin: float = 0.0) -> None:
        self.sfreq = sfreq
        self.tmin = tmin

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the decoder.

        Parameters
        ----------
        X : ndarray, shape (n_trials, n_channels, n_times) | mne.Epochs
            Band-passed epochs in order of onset, in any unit.
        y : array-like, shape (n_trials,)
            Two classes, of which the greater is the target.
        groups : array-like, shape (n_trials,) | None
            Each trial's block. The inner folds split no block.
        """
        data, times, self.ch_names_ = _as_array(X)
        self.classes_, labels = np.unique(np.asarray(y), return_inverse=True)
        if labels.shape != (len(data),) or len(self.classes_) != 2:
            raise InputError(
                f"y has shape {labels.shape} and {len(self.classes_)} classes. Give "
                f"each of the {len(data)} trials one of two labels."
            )
        if times is None:
            sfreq = self.sfreq or data.shape[2] / (1 - self.tmin)
            times = self.tmin + np.arange(data.shape[2]) / sfreq
        if (times >= 0).sum() < _LEAST_TIMES:
            raise InputError(
                f"The epochs have under {_LEAST_TIMES} samples after the onset. Check "
                "sfreq and tmin, or cut longer ones."
            )
        decoder = self._decoder_class(times)
        decoder.fit(data, labels == 1, groups)
        self.decoder_, self.n_channels_ = decoder, data.shape[1]
        return self

    @property
    def coef_(self) -> Floats:
        """The weight of each component in the logistic stage."""
        return self.decoder_.weights["coef"]

    def decision_function(self, X: Any) -> Floats:
        """Score epochs: the natural log of the likelihood ratio, target to distractor."""
        check_is_fitted(self)
        data, times, ch_names = _as_array(X)
        if ch_names and self.ch_names_:
            if missing := [name for name in self.ch_names_ if name not in ch_names]:
                raise InputError(
                    f"The epochs lack the channels {listing(missing)}. Fit on the "
                    "channels that both have."
                )
            data = data[:, list(map(ch_names.index, self.ch_names_))]
            own = self.decoder_.times
            if times is not None and (
                len(times) != len(own)
                or abs(times - own).max() > 0.6 * (own[1] - own[0])
            ):
                raise InputError(
                    f"The epochs have {len(times)} samples from {times[0]:g} to "
                    f"{times[-1]:g} s, and the decoder was fitted on {len(own)} from "
                    f"{own[0]:g} to {own[-1]:g} s. Cut and resample them alike."
                )
        if data.shape[1:] != (fitted := (self.n_channels_, len(self.decoder_.times))):
            raise InputError(
                f"X has {data.shape[1:]} channels and times, and the decoder was "
                f"fitted on {fitted}. Cut the epochs alike."
            )
        return self.decoder_.assess(data).scores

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


class HDCA(_Estimator):
    """A Fisher discriminant per 100 ms window, integrated by penalised logistic regression.

    Parameters
    ----------
    sfreq : float | None
        Samples a second, for arrays. By default an epoch is taken to end 1 s after
        the onset. `mne.Epochs` bring their own times.
    tmin : float
        Time of the first sample in seconds, for arrays.

    Attributes
    ----------
    classes_ : ndarray, shape (2,)
        The distractor's label, then the target's.
    ch_names_ : list of str | None
        The channels of the `mne.Epochs` that it was fitted on. Later ones are matched by name.

    References
    ----------
    Sajda et al. (2010). Cortically-coupled computer vision, section 9.2.
    """

    _decoder_class = WindowDecoder

    @property
    def filters_(self) -> Floats:
        """The spatial weights, shape (n_windows, n_channels)."""
        return self.decoder_.weights["filters"]

    @property
    def patterns_(self) -> Floats:
        """The forward models, shape (n_windows, n_channels). Plot these, not the filters."""
        return self.decoder_.weights["patterns"]


class SlidingHDCA(_Estimator):
    """HDCA of 300 to 800 ms, slid along the epoch; the logistic stage weighs the trace.

    The method of Marathe, Ries and McDowell (2014), for responses whose latency varies
    widely. It is meant for epochs of 1.6 s. The parameters are those of `HDCA`.
    """

    _decoder_class = SlidingDecoder


class ExtendedHDCA(_Estimator):
    """HDCA's windows with a whole-epoch and a Riemannian component: the default decoder.

    It repairs faulty channels, and moves the score of a spoiled trial toward 0. It is
    best given -0.2 to 1 s, from 0.4 to 16 Hz, with no baseline correction. The
    parameters are those of `HDCA`; docs/decoding.md explains the method.
    """

    _decoder_class = ExtendedDecoder


def _as_array(X: Any) -> tuple[Floats, Floats | None, list[str] | None]:
    """Return the data, and their times and channels if they came as `mne.Epochs`."""
    # Indexing by scikit-learn turns Epochs into a list of them.
    parts = X if isinstance(X, list) and X else [X]
    times = ch_names = None
    if hasattr(parts[0], "get_data"):
        times, ch_names = parts[0].times, _data_channels(parts[0])
        X = np.concatenate([part.get_data(picks=ch_names) for part in parts])
    data = np.asarray(X, float)
    if data.ndim != 3 or not data.size:
        raise InputError(
            f"X has shape {data.shape}. Give (n_trials, n_channels, n_times)."
        )
    if not np.isfinite(data).all():
        raise InputError(
            "X holds NaN or infinite values. Drop those trials or channels."
        )
    return data, times, ch_names


def _data_channels(epochs: Any) -> list[str]:
    kinds = epochs.get_channel_types()
    of_data = set(epochs.get_channel_types(only_data_chs=True))
    names = zip(epochs.ch_names, kinds, strict=True)
    return [
        name
        for name, kind in names
        if kind in of_data and name not in epochs.info["bads"]
    ]
