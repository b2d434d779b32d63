"""Queries on one collection."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from c3vision import defaults
from c3vision.collection.items import shots_beside
from c3vision.collection.store import Collection
from c3vision.ranking.solver import GraphSolver
from c3vision.ranking.transduction import TRANSDUCTIONS, manifold_ranking
from c3vision.retrieval.concepts import Concepts
from c3vision.retrieval.text import TextIndex, best_in_stories
from c3vision.utils.arrays import Floats, Ints, batches, unit
from c3vision.utils.errors import InputError, check_choice, check_type, listing
from c3vision.utils.storage import PathLike, as_paths, one_or_several

COMBINATIONS = ("score", "rank")
# Words hint at what is seen, and no more.
_LEAST_PRIOR, _MOST_PRIOR = 0.001, 0.5
_ITEMS_AT_ONCE = 8192


@dataclass(frozen=True)
class Story:
    """A run of shots, with the score of each."""

    rows: Ints
    scores: Floats


@dataclass(frozen=True)
class Matches:
    """The answer to a query.

    Attributes
    ----------
    scores : ndarray, shape (n_items,)
        From 0 to 1, in the order of ``collection.ids``.
    related : list of str
        Words that are used with the query's.
    unknown : list of str
        Words of the query that are never said.
    """

    collection: Collection = field(repr=False)
    scores: Floats = field(repr=False)
    related: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)

    @cached_property
    def rows(self) -> Ints:
        """The rows of the items that match at all, best first."""
        matching = np.flatnonzero(self.scores)
        return matching[np.argsort(-self.scores[matching], kind="stable")]

    @property
    def ids(self) -> list[str]:
        """The ids of the items that match at all, best first."""
        return self.collection.ids_at(self.rows)

    @property
    def prior(self) -> Floats:
        """The scores as probabilities, for the ``prior`` of a `Search`."""
        shares = self.scores / (self.scores.max() or 1)
        return np.asarray(_LEAST_PRIOR + _MOST_PRIOR * shares**2)

    def precision_at(self, count: int, relevant: Iterable[str]) -> float:
        """Give the share of the first ``count`` matches that are among some ids."""
        return float(
            np.isin(self.rows[:count], self.collection.rows(relevant)).sum() / count
        )

    def summary(self) -> str:
        """Say how many items match, and what else to search for."""
        text = (
            f"{len(self.rows):,} items match." if len(self.rows) else "Nothing matches."
        )
        if self.unknown:
            text += f" Never said: {listing(self.unknown)}."
        if self.related:
            text += f" Related: {listing(self.related)}."
        return text

    def stories(self, count: int) -> list[Story]:
        """List the stories with the best shots."""
        if (numbers := self.collection.array("stories")) is None:
            return []
        best = best_in_stories(self.scores, numbers)
        chosen = [at for at in np.argsort(-best, kind="stable")[:count] if best[at] > 0]
        runs = (np.arange(*np.searchsorted(numbers, [at, at + 1])) for at in chosen)
        return [Story(rows, self.scores[rows]) for rows in runs]


class Finder:
    """Finds items by words, pictures, other items and concepts.

    Parameters
    ----------
    collection : Collection
        Any kind. Words need videos with transcripts.
    """

    def __init__(self, collection: Collection | PathLike) -> None:
        self.collection = Collection.open(collection)
        self.text = TextIndex(self.collection)

    @cached_property
    def concepts(self) -> Concepts:
        """The concepts that have been learnt for the collection."""
        return Concepts.load(self.collection)

    def query(
        self,
        text: str = "",
        *,
        mode: str = defaults.TEXT_SEARCH,
        images: PathLike | Sequence[PathLike] = (),
        like: str | Sequence[str] = (),
        concept: str | None = None,
    ) -> Matches:
        """Score all items. The scores of the parts of a query are averaged.

        Parameters
        ----------
        text : str
            Words, any of which may be said.
        mode : str
            ``exact`` for the words in any inflection, ``lsa`` for their meaning, or
            ``combined``.
        images : path-like | sequence of path-like
            Example pictures.
        like : str | sequence of str
            Items to find more of, by their words and concepts.
        concept : str | None
            One of `concepts`.
        """
        check_type("text", text, str, "the words as one string")
        pictures = as_paths(images)
        examples = self.collection.rows(one_or_several(like))
        found = self.text.search(text, mode) if text.strip() else None
        parts = [found.scores] if found else []
        if pictures:
            from c3vision.collection.comparing import embed_picture

            looks = unit(
                np.array([embed_picture(self.collection, p) for p in pictures])
            )
            parts.append(_closeness(self.collection.features, looks))
        if len(examples):
            parts.append(np.mean(self._similarities(examples), axis=0))
        if concept is not None:
            parts.append(self.concepts.column(concept))
        if not parts:
            raise InputError(
                "The query is empty. Give words, a picture, an item or a concept."
            )
        scores = np.mean(parts, axis=0)
        return Matches(
            self.collection, scores, *([found.related, found.unknown] if found else [])
        )

    def spread(self, examples: str | Sequence[str]) -> Matches:
        """Score the other items by manifold ranking from some, with an alpha of 0.99."""
        rows = self.collection.rows(one_or_several(examples))
        values = manifold_ranking(self._solver, rows, rows[:0]).clip(0)
        values[rows] = 0
        return Matches(self.collection, values / (values.max() or 1))

    @cached_property
    def _solver(self) -> GraphSolver:
        return GraphSolver(self.collection.graph, TRANSDUCTIONS["manifold"][1])

    def fill(
        self,
        accepted: Sequence[str],
        rejected: Sequence[str] = (),
        *,
        size: int = 1000,
        combine: str = "score",
        bracket: bool = True,
    ) -> list[str]:
        """Fill out a list of results after a review.

        Parameters
        ----------
        accepted, rejected : sequence of str
            The analyst's verdicts. The accepted come first, and the rejected never.
        size : int
            The length of the list, if it can be reached; it keeps all that were accepted.
        combine : str
            How the likeness of words and of concepts are combined: by mean ``score``,
            or by mean ``rank``, which also counts unlikeness to the rejected.
        bracket : bool
            Put the shots next to the accepted ones right after them.
        """
        check_choice("way to combine", combine, COMBINATIONS)
        good, bad = self.collection.rows(accepted), self.collection.rows(rejected)
        if not len(good):
            raise InputError(
                "A list is filled out from accepted items. Accept at least one."
            )
        measures = self._similarities(good)
        if combine == "rank":
            from scipy.stats import rankdata

            measures += [-self._by_concepts(bad)] if len(bad) else []
            measures = list(rankdata(measures, axis=1))
        order = np.argsort(-np.mean(measures, axis=0), kind="stable")
        beside = (
            order[np.isin(order, shots_beside(self.collection.parts, good))]
            if bracket
            else order[:0]
        )
        rows = np.concatenate([beside, order[: size + len(bad) + len(good)]])
        rest = self.collection.ids_at(rows[~np.isin(rows, bad)])
        return list(dict.fromkeys([*accepted, *rest]))[: max(size, len(set(accepted)))]

    def _similarities(self, rows: Ints) -> list[Floats]:
        by_words = self.text.like(rows)
        return [self._by_concepts(rows), *([] if by_words is None else [by_words])]

    def _by_concepts(self, rows: Ints) -> Floats:
        """Score by the nearest example; the embeddings count too, or all alone without concepts."""
        features, vectors = self.collection.features, self.concepts.probabilities
        by_looks = _closeness(features, features[rows])
        if not self.concepts.names:
            return by_looks
        return np.asarray((by_looks + _closeness(vectors, vectors[rows])) / 2)


def _closeness(vectors: Floats, examples: Floats) -> Floats:
    """Score by the squared distance from the nearest example: 1 at it, and near 0 at most."""
    halves, parts = np.square(examples).sum(axis=1) / 2, []
    for run in batches(len(vectors), _ITEMS_AT_ONCE):
        batch = vectors[run]
        nearest = (examples @ batch.T - halves[:, None]).max(axis=0)
        parts.append(np.einsum("ij,ij->i", batch, batch) / 2 - nearest)
    halved_squares = np.concatenate(parts).clip(0)
    return np.asarray(1 - halved_squares / max(1, halved_squares.max() * 1.001))
