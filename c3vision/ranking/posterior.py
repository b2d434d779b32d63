"""The probability that each item is a target, from every graded score.

The viewer is after a few of the collection's groups, or after scattered items, or after
nothing that is there. An item in a wanted group is a target with a probability p, and
showing it contributes ``p exp(score) + 1 - p`` to that group's likelihood.

Several wanted groups are handled as in SuSiE (Wang et al. 2020): each "interest" has a
posterior over all groups and over "none", and is updated given what the others explain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax

from c3vision.collection.groups import Groups
from c3vision.ranking.belief import SURE, Belief
from c3vision.ranking.evidence import Showings
from c3vision.utils.arrays import Floats, Ints

# The share of a wanted group that are targets, and how likely each share is.
_PURITIES = np.array([0.98, 0.5])
_PURITY_PRIOR = np.array([0.97, 0.03])
# With a detector's prior, a group may instead be one on which the detector is wrong.
_REFUTED = 0.1
_USUAL_LEAST_SIZE = 22
_LARGE_SHARE = 0.01
# The chance of each interest beforehand. Too high, and chance clusters of good scores
# crowd out targets that look like nothing else; too low, and faint groups rank late.
_INTEREST_PRIOR = 0.17
_MOST_INTERESTS = 24
# The share of targets outside the wanted groups, if there is such a group and if not.
_STRAY_RATE = 0.001
_SCATTERED_RATE = 0.008
_MOST_ATTENTION = 0.1
_CERTAIN = 50.0
# The log Bayes factor that rules out one more wanted group.
_NO_MORE = np.log(0.15)
# Doubtful items count double: too many targets shrink the P3, which keeps them doubtful.
_CAUTION = 2.0
_SMOOTHING_STEPS = 2


@dataclass(frozen=True)
class _Interest:
    """One interest's posterior: for each cell, its chance to be raised and lowered."""

    support: float
    probability: float
    raised: Floats
    lowered: Floats
    by_group: Floats


class GroupPosterior:
    """Turns evidence into a `Belief`.

    Parameters
    ----------
    groups : Groups
        What may be wanted.
    graph : sparse array
        Softens the groups' edges, and orders the items outside them.
    prior : ndarray, shape (n_items,) | None
        A detector's probability for each item.
    """

    def __init__(
        self, groups: Groups, graph: sparse.csr_array, prior: Floats | None
    ) -> None:
        self._groups, self._graph, self._prior = groups, graph, prior
        n_items = len(groups.cells)
        self._inverse_degrees = 1 / np.maximum(
            graph @ np.ones(n_items, np.float32), 1e-12
        )
        self._sizes = sizes = groups.totals(np.ones(n_items))
        weights = groups.persistence**1.5 / (1 + (_USUAL_LEAST_SIZE / sizes) ** 3)
        # In a large collection, the many tiny groups would take all of the prior.
        weights *= np.minimum(sizes / n_items, _LARGE_SHARE)
        # Nested groups share their items' chance, so that every item starts about equal.
        weights *= (
            groups.totals(1 / (groups.coverage(weights) + 1e-12)[groups.cells]) / sizes
        )
        kinds = _PURITY_PRIOR
        if prior is not None:
            weights *= groups.totals(prior) / sizes
            kinds = np.append(kinds, 1) / 2
        self._log_prior = np.log(np.outer(kinds, weights / weights.sum()))

    def infer(self, viewers: Sequence[Showings], verdicts: dict[int, bool]) -> Belief:
        """Weigh all the evidence afresh, so that the order in which it came is of no account."""
        judged = np.fromiter(verdicts, int, len(verdicts))
        certainties = np.where(list(verdicts.values()), _CERTAIN, -_CERTAIN)
        rows = np.unique(np.concatenate([judged, *(viewer.rows for viewer in viewers)]))
        places = [np.searchsorted(rows, viewer.rows) for viewer in viewers]
        base = (
            np.full(len(rows), _STRAY_RATE)
            if self._prior is None
            else self._prior[rows]
        )

        def pool(ratios: list[Floats]) -> Floats:
            total = np.zeros(len(rows))
            for at, values in zip(places, ratios, strict=True):
                total += np.bincount(at, values, len(rows))
            total[np.searchsorted(rows, judged)] = certainties
            return total.clip(-_CERTAIN, _CERTAIN)

        # Reading scores needs the distractors, and finding those needs the scores read.
        ratios = [viewer.claimed() for viewer in viewers]
        in_group = self._chances(rows, base, self._interests(rows, pool(ratios), base))
        # A drift makes groups look wanted, so look again once it has been taken out.
        ratios = [
            viewer.readings(1 - in_group[at])[-1][1]
            for viewer, at in zip(viewers, places, strict=True)
        ]
        in_group = self._chances(rows, base, self._interests(rows, pool(ratios), base))
        for number, viewer in enumerate(viewers):
            readings = viewer.readings(1 - in_group[places[number]])
            support = np.zeros(len(readings))
            for at, (log_prior, reading) in enumerate(readings):
                ratios[number] = reading
                log_factor, _ = self._weigh(rows, pool(ratios), base)
                support[at] = log_prior + np.logaddexp(0, log_factor)
            ratios[number] = softmax(support) @ np.array(
                [reading for _, reading in readings]
            )
        evidence = pool(ratios)
        interests = self._interests(rows, evidence, base, revisit=True)

        log_odds = logit(
            self._item_priors(interests, bool(len(rows))).clip(1e-30, 1 - 1e-6)
        )
        log_odds[rows] += evidence
        log_odds[judged] = certainties * 100 + np.tanh(log_odds[judged] / 100)
        promise = np.sum([self._promise(i) for i in interests], axis=0)
        return Belief(
            expit(log_odds),
            log_odds,
            max(interest.support for interest in interests),
            not any(_NO_MORE < interest.support < SURE for interest in interests),
            promise.astype(np.float32)[self._groups.cells],
            _CAUTION,
        )

    def _interests(
        self,
        rows: Ints,
        evidence: Floats,
        base: Floats,
        revisit: bool = False,
    ) -> list[_Interest]:
        """Add interests until one is probably none; ``revisit`` lets each see the later ones."""
        interests: list[_Interest] = []

        def fit(others: list[_Interest]) -> _Interest:
            log_factor, shares = self._weigh(
                rows, evidence, self._chances(rows, base, others)
            )
            probability = float(expit(log_factor + logit(_INTEREST_PRIOR)))
            raised = self._groups.coverage(_PURITIES @ shares[: len(_PURITIES)])
            lowered = np.zeros_like(raised)
            if self._prior is not None:
                lowered = self._groups.coverage(shares[-1])
            return _Interest(
                log_factor,
                probability,
                probability * raised,
                probability * lowered,
                probability * shares.sum(axis=0),
            )

        while len(interests) < _MOST_INTERESTS and (
            not interests or interests[-1].probability > 0.5
        ):
            interests.append(fit(interests))
        if revisit and len(interests) > 2:
            for at in range(len(interests)):
                interests[at] = fit(interests[:at] + interests[at + 1 :])
        return interests

    def _promise(self, interest: _Interest) -> Floats:
        # A group that got much of a block, and proved right, would shrink the P3.
        attention = (
            interest.raised * (1 - interest.raised) / max(interest.probability, 1e-300)
        )
        damping = _MOST_ATTENTION / np.maximum(attention, _MOST_ATTENTION)
        return np.asarray(
            self._groups.coverage(interest.by_group / self._sizes) * damping
        )

    def _weigh(
        self, rows: Ints, evidence: Floats, before: Floats
    ) -> tuple[float, Floats]:
        """Give the log Bayes factor for one more interest, and its share of each kind and group."""
        ratios = np.exp(evidence)
        kinds = [before + (1 - before) * purity for purity in _PURITIES] + [
            before * _REFUTED
        ]
        without = 1 - before + before * ratios
        log_joint = self._log_prior + [
            self._groups.totals(np.log((1 - inside + inside * ratios) / without), rows)
            for inside in kinds[: len(self._log_prior)]
        ]
        if not log_joint.size:
            return -np.inf, log_joint
        joint = np.exp(log_joint - (largest := log_joint.max()))
        return float(largest + np.log(joint.sum())), joint / joint.sum()

    def _chances(self, rows: Ints, base: Floats, interests: list[_Interest]) -> Floats:
        """Give the probability of some items before their own evidence."""
        raised, lowered = (
            effect[self._groups.cells[rows]] for effect in self._effects(interests)
        )
        return _combine(base, raised, lowered).clip(1e-12, 1 - 1e-6)

    def _effects(self, interests: list[_Interest]) -> tuple[Floats, Floats]:
        unraised, unlowered = np.ones((2, self._groups.orders.shape[1]))
        for interest in interests:
            unraised *= 1 - interest.raised
            unlowered *= 1 - interest.lowered
        return 1 - unraised, 1 - unlowered

    def _item_priors(self, interests: list[_Interest], any_evidence: bool) -> Floats:
        """Give the probability of every item before its own evidence."""
        raised, lowered = self._effects(interests)
        if self._prior is None:
            stray = _STRAY_RATE + _SCATTERED_RATE * (1 - interests[0].probability)
            return _combine(np.float32(stray), self._smooth(raised), np.float32(0))
        return (
            _combine(self._prior, self._smooth(raised), self._smooth(lowered))
            if any_evidence
            else self._prior
        )

    def _smooth(self, by_cell: Floats) -> Floats:
        values = by_cell.astype(np.float32)[self._groups.cells]
        for _ in range(_SMOOTHING_STEPS):
            values = self._graph @ values * self._inverse_degrees
        return values


def _combine(base: Any, raised: Floats, lowered: Any) -> Floats:
    kept = base * (1 - (1 - _REFUTED) * lowered)
    return np.asarray(kept + (1 - kept) * raised)
