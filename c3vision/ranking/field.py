"""The probability that each chip of a scene holds a target (the chapter's architecture C).

Chips shade into each other, and form no clean groups. So the share of targets is a smooth
field over their features: a Gaussian process whose mean is what vision alone says, and of
which each EEG score is a noisy reading.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from c3vision.collection import confidence
from c3vision.ranking.belief import SURE, Belief
from c3vision.ranking.evidence import Showings
from c3vision.utils.arrays import Floats, Ints, batches

_BANDWIDTH = 0.5
# How far the field may stray from vision, as a variance, and how much of a target's
# score the viewer really gives. The evidence weighs each pair, so that a viewer who saw
# nothing, or a detector that is right already, leaves the order as it was.
_HYPOTHESES = [(0.15, 0.0), (0.15, 0.6), (0.15, 1.0), (0.03, 1.0)]
_OWN_VARIANCE = 0.05
# The field has heard an item's own scores already, among those of its look-alikes.
_OWN_WEIGHT = 0.3
_MOST_READINGS = 2500
_LEAST_SCORES, _USUAL_VARIANCE, _LEAST_VARIANCE = 40, 1.4, 0.05
_DOUBTFUL = 0.15, 0.5
_CAUTION = 1.1
# Blocks favour the likelier of the doubtful chips, by this power of their probability.
_FOCUS = 1.5
_SURELY_DISTRACTOR = 0.08
_CERTAIN = 5000.0
_ITEMS_AT_ONCE = 4096


class FieldPosterior:
    """Turns evidence into a `Belief`, given a prior or an accepted example.

    Parameters
    ----------
    features : ndarray, shape (n_items, n_features)
        Of unit length.
    prior : ndarray, shape (n_items,) | None
        A detector's probability for each item.
    """

    def __init__(self, features: Floats, prior: Floats | None) -> None:
        self._features = features
        self._detector = (
            None if prior is None else confidence.log_odds_to_level(logit(prior))
        )

    def infer(self, viewers: Sequence[Showings], verdicts: dict[int, bool]) -> Belief:
        """Weigh all the evidence afresh."""
        judged: Ints = np.fromiter(verdicts, int, len(verdicts))
        accepted = np.fromiter(verdicts.values(), bool, len(verdicts))
        levels = self._vision(judged[accepted])
        evidence, precision = _pool(viewers, levels)
        shown = precision > 0
        readings = evidence / np.where(shown, precision, 1) + 0.5
        readings[judged], precision[judged] = accepted, np.inf
        rows = np.flatnonzero(precision)
        rows = rows[
            np.lexsort([-levels[rows], -precision[rows].round()])[:_MOST_READINGS]
        ]

        support, trust = 0.0, 0.0
        if len(rows):
            weights, support, trust = self._fit(
                rows, readings[rows], precision[rows], levels[rows]
            )
            levels = levels + self._spread(rows, weights)
        log_odds = confidence.level_to_log_odds(levels) + _OWN_WEIGHT * trust * evidence
        log_odds[judged] = np.where(accepted, _CERTAIN, -_CERTAIN) + np.tanh(
            log_odds[judged]
        )
        probabilities = expit(log_odds)
        doubtful = (probabilities > _DOUBTFUL[0]) & (probabilities < _DOUBTFUL[1])
        settled = support > SURE and not (doubtful & ~shown).any()
        return Belief(
            probabilities, log_odds, support, settled, probabilities**_FOCUS, _CAUTION
        )

    def _vision(self, examples: Ints) -> Floats:
        if not len(examples):
            assert self._detector is not None
            return self._detector
        likeness = self._features @ self._features[examples].mean(axis=0)
        alike = confidence.likeness_to_level(
            likeness / max(likeness[examples].mean(), 1e-6)
        )
        if self._detector is None:
            return alike.astype(float)
        # A detector that knew the examples is the better judge; one that did not, is not.
        knew = np.clip(self._detector[examples].mean() / 0.6, 0, 1) ** 2
        return np.asarray(knew * self._detector + (1 - knew) * alike)

    def _fit(
        self, rows: Ints, readings: Floats, precision: Floats, levels: Floats
    ) -> tuple[Floats, float, float]:
        """Give each reading's weight, the support for any target, and the viewer's strength."""
        from scipy.linalg import cho_factor, cho_solve

        kernel = self._kernel(self._features[rows], rows)
        noise = np.diag(1 / precision + _OWN_VARIANCE).astype(np.float32)
        log_likelihoods, weights = [], []
        for variance, strength in _HYPOTHESES:
            gains = np.where(np.isinf(precision), 1, strength).astype(np.float32)
            factor = cho_factor(
                variance * kernel * gains * gains[:, None] + noise, check_finite=False
            )
            # Above 1, vision tells of several targets, which no reading can confirm.
            surprise = (readings - gains * levels.clip(0, 1)).astype(np.float32)
            solved = cho_solve(factor, surprise, check_finite=False)
            log_likelihoods.append(
                -surprise @ solved / 2 - np.log(factor[0].diagonal()).sum(dtype=float)
            )
            weights.append(variance * gains * solved)
        shares = softmax(log_likelihoods)
        support = (
            logsumexp(log_likelihoods[1:], b=1 / len(shares[1:])) - log_likelihoods[0]
        )
        trust = shares @ [strength for _, strength in _HYPOTHESES]
        return (shares @ weights).astype(np.float32), float(support), float(trust)

    def _spread(self, rows: Ints, weights: Floats) -> Floats:
        runs = batches(len(self._features), _ITEMS_AT_ONCE)
        return np.concatenate(
            [self._kernel(self._features[run], rows) @ weights for run in runs]
        )

    def _kernel(self, features: Floats, rows: Ints) -> Floats:
        exponents = features @ (self._features[rows].T / _BANDWIDTH)
        exponents -= 1 / _BANDWIDTH
        return np.asarray(np.exp(exponents, out=exponents))


def _pool(viewers: Sequence[Showings], levels: Floats) -> tuple[Floats, Floats]:
    """Sum each item's log-likelihood ratios, and their precision as readings of 0 or 1.

    Honest ratios with a variance v centre on -v/2 for distractors and v/2 for targets.
    """
    evidence, precision = np.zeros((2, len(levels)))
    for viewer in viewers:
        told = viewer.scores != 0  # A spoiled trial says nothing.
        # Only the unlikeliest show the noise, or unforeseen targets would pass for a drift.
        distractors = (levels[viewer.rows] < _SURELY_DISTRACTOR).astype(float)
        ratios = viewer.readings(distractors)[-1][1]
        variance = _USUAL_VARIANCE
        if (distractors @ told) >= _LEAST_SCORES:
            variance = max(
                float(np.cov(ratios, aweights=distractors * told)), _LEAST_VARIANCE
            )
        evidence += np.bincount(viewer.rows, ratios, len(levels))
        precision += np.bincount(viewer.rows, variance * told, len(levels))
    return evidence, precision
