"""One search of one collection."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from c3vision import defaults
from c3vision.collection.store import Collection
from c3vision.ranking.solver import GraphSolver
from c3vision.ranking.transduction import self_tuning
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing

METHODS = ("tag", "eeg")
_N_LABELS = 20


@dataclass(frozen=True)
class Ranking:
    """All items, best first."""

    ids: list[str]
    probabilities: Floats


class Search:
    """Gathers evidence, ranks the collection and chooses what to show."""

    def __init__(
        self,
        collection: Collection,
        seed: int | None = None,
        *,
        method: str = defaults.METHOD,
    ) -> None:
        if method not in METHODS:
            raise InputError(
                f"There is no method {method!r}. Choose one of {listing(METHODS)}."
            )
        self.collection = collection
        self.method = method
        self._random = np.random.default_rng(seed)
        self._solver = GraphSolver(collection.graph, 0.05)
        self._scores = np.zeros(len(collection))
        self._showings = np.zeros(len(collection), int)

    def add_scores(self, ids: Iterable[str], scores: Iterable[float]) -> None:
        """Add log-likelihood ratios."""
        rows, values = self.collection.rows(ids), np.array(list(scores), float)
        np.add.at(self._scores, rows[np.isfinite(values)], values[np.isfinite(values)])
        np.add.at(self._showings, rows[np.isfinite(values)], 1)

    def add_verdict(self, item: str, is_target: bool) -> None:
        """Add a certain label."""
        self.add_scores([item], [1e3 if is_target else -1e3])

    def next_block(self, size: int = 100) -> list[str]:
        """Choose what to show next."""
        order = np.lexsort([self._random.random(len(self._scores)), self._showings])
        return [
            self.collection.ids[row] for row in self._random.permutation(order[:size])
        ]

    def ranking(self) -> Ranking:
        """Rank all items."""
        shown = np.flatnonzero(self._showings)
        values: Floats = np.zeros(len(self._scores))
        values[shown] = 0.5 + 0.5 * np.tanh(self._scores[shown] / 4)
        if self.method == "tag" and len(shown):
            best = shown[np.argsort(-self._scores[shown])[:_N_LABELS]]
            values = self_tuning(self._solver, best, len(best) // 2)
            values = np.clip(values / values.max(), 0, 1)
        order = np.argsort(-values, kind="stable")
        return Ranking([self.collection.ids[row] for row in order], values[order])
