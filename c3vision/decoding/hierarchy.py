"""What all decoders share: components, weighed by one logistic stage.

Scoring needs only NumPy. scikit-learn takes longer to import than a quarter of an hour
of EEG takes to score, so this package imports it where it fits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np

from c3vision.decoding.folds import block_folds
from c3vision.eeg.epochs import EpochSettings
from c3vision.utils.arrays import Bools, Floats, Ints, batches
from c3vision.utils.errors import InputError
from c3vision.utils.threads import parallel_map

MIN_TRIALS_PER_CLASS = 10
Weights = dict[str, Floats]
BATCH = 64


@dataclass(frozen=True)
class Assessment:
    """What a decoder makes of some epochs.

    Attributes
    ----------
    scores : ndarray, shape (n_trials,)
        Natural logs of the likelihood ratio, target to distractor.
    quality : ndarray, shape (n_trials,)
        1 for a clean epoch, down to 0. The scores have been multiplied by it.
    repaired : ndarray of bool, shape (n_trials, n_channels)
        The channels that were replaced by an estimate from the others.
    """

    scores: Floats
    quality: Floats
    repaired: Bools


class Decoder(ABC):
    """Base of the decoders. A subclass says how to fit and compute its components.

    The logistic stage sees only components computed out of fold. Fitted on the same
    trials, it would trust them too much, and the scores would claim too much.

    Parameters
    ----------
    times : ndarray, shape (n_times,)
        The time of each sample of an epoch, in seconds from the onset.
    weights : dict of ndarray | None
        All that was learned, if the decoder has been fitted.
    """

    #: The epochs that the decoder is best given.
    settings: ClassVar[EpochSettings]
    #: How far the stage may move a component's weight from `_usual_weights`.
    _freedom: ClassVar[float] = 0.5

    def __init__(self, times: Floats, weights: Weights | None = None) -> None:
        self.times = times
        self.weights = weights or {}

    def fit(
        self,
        data: Floats,
        is_target: Bools,
        groups: Ints | None = None,
        *,
        validate: bool = False,
    ) -> Floats | None:
        """Fit on ``(n_trials, n_channels, n_times)``, in order of onset.

        With ``validate``, return a score for each trial from components and a stage
        that saw neither its block's labels nor, beyond scaling, its block's EEG.
        """
        n_targets, n_others = int(is_target.sum()), int((~is_target).sum())
        if min(n_targets, n_others) < MIN_TRIALS_PER_CLASS:
            raise InputError(
                f"There are {n_targets} targets and {n_others} distractors with EEG, "
                f"and training needs {MIN_TRIALS_PER_CLASS} of each. Record more "
                "blocks, in a calibration with `c3vision resume`."
            )
        if not any(np.ptp(epoch, axis=1).any() for epoch in data):
            raise InputError(
                "Every channel is flat. Check the amplifier and record again."
            )
        shared = self._fit_preparation(data)
        prepared, amplitude_quality, _ = self._prepare(shared, data)
        folds = block_folds(is_target, groups)

        def hold_out(left_out: tuple[int, ...]) -> tuple[Weights, Floats]:
            """Fit without some folds. Their rows get the components, then the quality."""
            train, test = np.ones(len(data), bool), np.zeros(len(data), bool)
            for fold in left_out:
                train, test = train & folds[fold][0], test | folds[fold][1]
            weights = self._fit_components(prepared[train], is_target[train])
            tested = np.column_stack(
                self._in_batches(weights, prepared[test] if left_out else prepared[:1])
            )
            rows = np.zeros((len(data), tested.shape[1]))
            rows[test] = tested
            rows[:, -1] = np.minimum(rows[:, -1], amplitude_quality)
            return weights, rows

        # Leaving out each pair of folds serves the inner loops of both.
        jobs = [
            c
            for size in range(2 + validate)
            for c in combinations(range(len(folds)), size)
        ]
        fits = dict(zip(jobs, parallel_map(hold_out, jobs), strict=True))
        held_out = np.sum([fits[(fold,)][1] for fold in range(len(folds))], axis=0)
        self.weights = shared | fits[()][0] | self._fit_stage(held_out, is_target)
        if not validate:
            return None
        scores = np.empty(len(data))
        for fold, (train, test) in enumerate(folds):
            inner = np.sum(
                [fits[job][1] for job in jobs if len(job) == 2 and fold in job], axis=0
            )
            stage = self._fit_stage(inner[train], is_target[train])
            scores[test] = _integrate(stage, held_out[test, :-1], held_out[test, -1])
        return scores

    def assess(self, data: Floats) -> Assessment:
        """Score ``(n_trials, n_channels, n_times)``, each epoch by itself alone."""
        prepared, amplitude_quality, repaired = self._prepare(self.weights, data)
        components, quality = self._in_batches(self.weights, prepared)
        quality = np.minimum(quality, amplitude_quality)
        return Assessment(
            _integrate(self.weights, components, quality), quality, repaired
        )

    def _in_batches(self, weights: Weights, prepared: Floats) -> tuple[Floats, Floats]:
        """Compute components a few epochs at a time, which stay in the processor's cache."""
        parts = (
            self._components(weights, prepared[run])
            for run in batches(len(prepared), BATCH)
        )
        components, quality = map(np.concatenate, zip(*parts, strict=True))
        return components, quality

    def _fit_stage(self, held_out: Floats, is_target: Bools) -> Weights:
        """Fit the logistic stage, with its weights shrunk toward the usual ones."""
        from sklearn.linear_model import LogisticRegression

        components, quality = held_out[:, :-1], held_out[:, -1] + 1e-9
        # Each component is first put on the scale of its own log-likelihood ratio.
        means = np.array(
            [
                np.average(components[is_target == c], 0, quality[is_target == c])
                for c in (0, 1)
            ]
        )
        variance = np.average(
            (components - means[is_target.astype(int)]) ** 2, 0, quality
        )
        spread = np.sqrt(np.maximum(variance, 1e-300))
        own = np.clip((means[1] - means[0]) / spread, 0.05, 5) / spread
        directions = np.column_stack(
            [3 * own * self._usual_weights(len(own)), np.diag(self._freedom * own)]
        )
        centre = means.mean(axis=0)
        stage = LogisticRegression(solver="newton-cholesky", tol=1e-6)
        # Platt's soft labels, halved: a few well separated trials prove no certainty.
        doubt = 0.5 / (np.where(is_target, is_target.sum(), (~is_target).sum()) + 2)
        stage.fit(
            np.tile((components - centre) @ directions, (2, 1)),
            np.concatenate([is_target, ~is_target]),
            sample_weight=np.concatenate([1 - doubt, doubt]) * np.tile(quality, 2),
        )
        coef = directions @ stage.coef_[0]
        prior = np.log(quality[is_target].sum() / quality[~is_target].sum())
        return {"coef": coef, "intercept": stage.intercept_ - centre @ coef - prior}

    def _usual_weights(self, n_components: int) -> Floats:
        return np.ones(n_components)

    def _fit_preparation(self, data: Floats) -> Weights:
        """Learn, without labels, what `_prepare` needs."""
        return {}

    def _prepare(self, weights: Weights, data: Floats) -> tuple[Floats, Floats, Bools]:
        """Return the input of the components, its quality and the repaired channels."""
        return data, np.ones(len(data)), np.zeros(data.shape[:2], bool)

    @abstractmethod
    def _fit_components(self, prepared: Floats, is_target: Bools) -> Weights:
        """Learn what `_components` needs."""

    @abstractmethod
    def _components(self, weights: Weights, prepared: Floats) -> tuple[Floats, Floats]:
        """Return ``(n_trials, n_components)``, and each trial's quality."""


def _integrate(stage: Weights, components: Floats, quality: Floats) -> Floats:
    return np.asarray((components @ stage["coef"] + stage["intercept"]) * quality)
