"""The published methods against dense closed forms."""

import numpy as np
import pytest
from scipy import sparse

from c3vision.ranking import transduction
from c3vision.ranking.solver import GraphSolver

N = 60
TARGETS, DISTRACTORS = np.array([0, 1, 2, 3, 30, 50]), np.array([21, 22, 41, 42, 5])


@pytest.fixture(params=[0.01, 1, 99])
def problem(request):
    """A solver, with W, the propagator P and the cost A written out densely."""
    mu, random = request.param, np.random.default_rng(0)
    points = np.repeat(2 * np.eye(3), N // 3, axis=0) + 0.7 * random.normal(size=(N, 3))
    W = np.exp(-(((points[:, None] - points) ** 2).sum(axis=2))) * (1 - np.eye(N))
    L = np.eye(N) - W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    P = np.linalg.inv(L / mu + np.eye(N))
    A = P.T @ L @ P + mu * (P - np.eye(N)).T @ (P - np.eye(N))
    return GraphSolver(sparse.csr_array(W), mu), W, P, A


def test_one_solve_gives_the_spread_and_the_gradient(problem):
    solver, _, P, A = problem
    labels = np.random.default_rng(0).random(N)
    spread = solver.spread(labels)
    np.testing.assert_allclose(spread, P @ labels, atol=1e-6)
    np.testing.assert_allclose(solver.gradient(labels, spread), A @ labels, atol=1e-4)


def test_manifold_ranking(problem):
    solver, W, _, _ = problem
    alpha, degrees = 1 / (1 + solver.mu), W.sum(axis=1)
    S = W / np.sqrt(np.outer(degrees, degrees))
    expected = (1 - alpha) * np.linalg.solve(
        np.eye(N) - alpha * S, np.isin(range(N), TARGETS)
    )
    np.testing.assert_allclose(
        transduction.manifold_ranking(solver, TARGETS, DISTRACTORS), expected, atol=1e-6
    )


def test_self_tuning(problem):
    solver, W, P, A = problem
    chosen = np.isin(range(N), TARGETS)

    def weights():
        ties = W @ chosen * chosen
        return np.maximum(0.001, ties / ties.sum()) * chosen

    for _ in range(3):
        chosen[np.argmin(np.where(chosen, A @ weights(), np.inf))] = False
        chosen[np.argmin(np.where(chosen, np.inf, A @ weights()))] = True
    assert not chosen[20:].any(), "the false labels have left"
    np.testing.assert_allclose(
        transduction.self_tuning(solver, TARGETS, DISTRACTORS), P @ weights(), atol=1e-6
    )


@pytest.mark.parametrize(
    ("method", "steps", "drops"), [("gtam", 6, False), ("ldst", 3, True)]
)
def test_gtam_and_ldst(problem, method, steps, drops):
    solver, W, P, A = problem
    Y = np.column_stack([np.isin(range(N), rows) for rows in (TARGETS, DISTRACTORS)])

    def weights():
        Z = W.sum(axis=1, keepdims=True) * Y
        return Z / Z.sum(axis=0)

    for _ in range(steps):
        if drops:
            Y.flat[np.argmax(np.where(Y, A @ weights(), -np.inf))] = False
        Y.flat[
            np.argmin(np.where(Y.any(axis=1, keepdims=True), np.inf, A @ weights()))
        ] = True
    found = getattr(transduction, method)(solver, TARGETS, DISTRACTORS)
    np.testing.assert_allclose(found, P @ weights() @ [1, -1], atol=1e-6)
