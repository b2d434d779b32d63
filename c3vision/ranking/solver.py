"""The one graph solver behind all the published methods."""

import numpy as np
import scipy  # Its parts load on first use.

from c3vision.utils.arrays import Floats


class GraphSolver:
    """Spreads labels over a graph.

    With S the normalised graph and L = I - S, the smoothest f close to the weighted
    labels z solves (L + mu I) f = mu z, and the gradient of the remaining cost with
    respect to z is mu (z - f). One sparse solve thus gives both.

    Parameters
    ----------
    graph : sparse array, shape (n, n)
        Symmetric weights W.
    mu : float
        How tightly f is held to z. Manifold ranking's alpha is 1 / (1 + mu).
    """

    def __init__(self, graph: "scipy.sparse.csr_array", mu: float) -> None:
        self.graph = graph
        self.mu = mu
        self.degrees: Floats = graph.sum(axis=1, dtype=float)
        scale = scipy.sparse.diags_array(np.maximum(self.degrees, 1e-12) ** -0.5)
        identity = scipy.sparse.eye_array(graph.shape[0])
        self._system = (identity + (identity - scale @ graph @ scale) / mu).tocsr()

    def spread(self, labels: Floats, guess: Floats | None = None) -> Floats:
        """Solve for f, faster if ``guess`` is close to it."""
        spread, _ = scipy.sparse.linalg.cg(self._system, labels, guess, rtol=1e-7)
        return np.asarray(spread)

    def gradient(self, labels: Floats, spread: Floats) -> Floats:
        """Give the gradient of the cost at labels whose solution is ``spread``."""
        return self.mu * (labels - spread)
