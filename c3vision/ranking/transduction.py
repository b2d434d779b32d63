"""The published ways to refine noisy labels and spread them over a graph.

Each takes the rows labelled target, best first, and those labelled distractor, and
returns a value for every item that is higher for likely targets.
"""

from collections.abc import Callable

import numpy as np

from c3vision.ranking.solver import GraphSolver
from c3vision.utils.arrays import Floats, Ints

_LEAST_WEIGHT = 0.001


def manifold_ranking(solver: GraphSolver, targets: Ints, distractors: Ints) -> Floats:
    """Spread the targets as they are (Zhou et al. 2004)."""
    labels = np.zeros(len(solver.degrees))
    labels[targets] = 1
    return solver.spread(labels)


def self_tuning(solver: GraphSolver, targets: Ints, distractors: Ints) -> Floats:
    """Swap half of the labels for items that the others vouch for, then spread.

    This is the refinement of Sajda et al. (2010), section 9.4. A label weighs as much as
    its ties to the other labels, so one that stands alone has almost no gradient and
    leaves first. Among equals, the one with the lowest score leaves.
    """
    members = targets.tolist()
    spread = None

    def solve() -> tuple[Floats, Floats]:
        ties = solver.graph[members][:, members].sum(axis=1)
        labels = np.zeros(len(solver.degrees))
        labels[members] = (
            np.maximum(_LEAST_WEIGHT, ties / ties.sum())
            if ties.any()
            else 1 / max(len(members), 1)
        )
        solution = solver.spread(labels, spread)
        return solution, solver.gradient(labels, solution)

    for _ in range(len(members) // 2):
        spread, gradient = solve()
        members.remove(min(reversed(members), key=gradient.__getitem__))
        spread, gradient = solve()
        gradient[members] = np.inf
        members.append(int(np.argmin(gradient)))
    return solve()[0]


def gtam(solver: GraphSolver, targets: Ints, distractors: Ints) -> Floats:
    """Greedily add labels, one for each target (Wang, Jebara and Chang 2008)."""
    labels = _TwoClasses(solver, targets, distractors)
    for _ in range(len(targets)):
        labels.add_best()
    return labels.margin()


def ldst(solver: GraphSolver, targets: Ints, distractors: Ints) -> Floats:
    """Drop the costliest label and add the cheapest, in turn (Wang, Jiang and Chang 2009)."""
    labels = _TwoClasses(solver, targets, distractors)
    for _ in range(len(targets) // 2):
        labels.drop_worst()
        labels.add_best()
    return labels.margin()


class _TwoClasses:
    """Labels of both classes, each weighted by its share of its class's degree."""

    def __init__(self, solver: GraphSolver, targets: Ints, distractors: Ints) -> None:
        self._solver = solver
        self._labelled = np.zeros((2, len(solver.degrees)), bool)
        self._labelled[0, targets] = self._labelled[1, distractors] = True
        self._spread, self._gradient = np.zeros((2, *self._labelled.shape))
        self._solve(0)
        self._solve(1)

    def add_best(self) -> None:
        self._flip(np.where(self._labelled.any(axis=0), np.inf, self._gradient))

    def drop_worst(self) -> None:
        spare = self._labelled & (self._labelled.sum(axis=1, keepdims=True) > 1)
        self._flip(np.where(spare, -self._gradient, np.inf))

    def margin(self) -> Floats:
        return np.asarray(self._spread[0] - self._spread[1])

    def _flip(self, costs: Floats) -> None:
        kind, row = np.unravel_index(np.argmin(costs), costs.shape)
        if np.isfinite(costs[kind, row]):
            self._labelled[kind, row] ^= True
            self._solve(int(kind))

    def _solve(self, kind: int) -> None:
        weights = self._labelled[kind] * self._solver.degrees
        weights /= weights.sum() or 1
        self._spread[kind] = self._solver.spread(weights, self._spread[kind])
        self._gradient[kind] = self._solver.gradient(weights, self._spread[kind])


#: Each method, with the mu of its solver.
TRANSDUCTIONS: dict[str, tuple[Callable[[GraphSolver, Ints, Ints], Floats], float]] = {
    "tag": (self_tuning, 0.05),
    "gtam": (gtam, 0.05),
    "ldst": (ldst, 0.05),
    "manifold": (manifold_ranking, 1 / 0.99 - 1),
}
