"""The published ways to refine noisy labels and spread them over a graph."""

import numpy as np

from c3vision.ranking.solver import GraphSolver
from c3vision.utils.arrays import Floats, Ints

_LEAST_WEIGHT = 0.001


def self_tuning(solver: GraphSolver, labelled: Ints, n_swaps: int) -> Floats:
    """Swap labels that stand alone for items that the others vouch for, then spread.

    This is the refinement of Sajda et al. (2010), section 9.4, after Wang et al.
    (2009), "Brain state decoding for rapid image retrieval".

    Parameters
    ----------
    solver : GraphSolver
        The graph.
    labelled : ndarray of int
        The pseudo-labelled rows, best score first. Among equals the last leaves first.
    n_swaps : int
        How many labels to exchange.
    """
    members = list(labelled)
    spread = None

    def solve() -> tuple[Floats, Floats]:
        ties = solver.graph[members][:, members].sum(axis=1)
        labels = np.zeros(len(solver.degrees))
        labels[members] = (
            np.maximum(_LEAST_WEIGHT, ties / ties.sum())
            if ties.any()
            else 1 / len(members)
        )
        solution = solver.spread(labels, spread)
        return solution, solver.gradient(labels, solution)

    for _ in range(n_swaps):
        spread, gradient = solve()
        members.remove(min(reversed(members), key=gradient.__getitem__))
        spread, gradient = solve()
        gradient[members] = np.inf
        members.append(np.argmin(gradient))
    return solve()[0]
