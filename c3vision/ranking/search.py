"""One search of one collection."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from c3vision import defaults
from c3vision.collection.store import Collection
from c3vision.ranking.belief import ABSENT, FOUND, Belief
from c3vision.ranking.blocks import choose_block
from c3vision.ranking.evidence import Showings
from c3vision.ranking.field import FieldPosterior
from c3vision.ranking.posterior import GroupPosterior
from c3vision.ranking.solver import GraphSolver
from c3vision.ranking.transduction import TRANSDUCTIONS
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError, check_choice, failing_as, listing
from c3vision.utils.storage import PathLike

METHODS = ("posterior", *TRANSDUCTIONS, "eeg", "resort")
_USING_A_PRIOR = ("posterior", "resort")
_N_PSEUDO_LABELS = 20
_USUAL_PREVALENCE = 0.02
_CANDIDATE = 0.02
_LEAST_SHOWINGS = 500


@dataclass(frozen=True)
class Ranking:
    """All the items of a collection, best first.

    Attributes
    ----------
    ids : list of str
        The items.
    probabilities : ndarray, shape (n_items,)
        That each is a target. The published methods have no probabilities, and give
        their values scaled to between 0 and 1.
    """

    ids: list[str]
    probabilities: Floats

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.ids)} items: {listing(self.ids, 3)}>"


class Search:
    """Gathers evidence, ranks the collection and chooses what to show next.

    Parameters
    ----------
    collection : Collection | path-like
        The items.
    seed : int | None
        Fixes the choice of blocks. The ranking has no chance in it.
    method : str
        How to rank: ``posterior``; the published ``tag``, ``gtam``, ``ldst`` or
        ``manifold``; ``eeg`` for the scores alone; or ``resort``, the chapter's
        architecture A, in which vision alone chooses the blocks and its candidates
        are sorted by their scores. Otherwise blocks and `found` follow the posterior.
    prior : mapping | array-like, shape (n_items,) | None
        A detector's probability that each item is a target, by id or in the order of
        ``collection.ids``. Items that a mapping leaves out get 0.001, or its least value.
        A collection from `detect` brings its own.
    prevalence : float
        The largest share of a block that should be targets.

    Examples
    --------
    >>> search = Search(collection, seed=0)
    >>> while not search.finished:
    ...     ids = search.next_block(100)
    ...     search.add_scores(ids, show_and_score(ids))
    >>> search.ranking().ids[:20]
    """

    def __init__(
        self,
        collection: Collection | PathLike,
        seed: int | None = None,
        *,
        method: str = defaults.METHOD,
        prior: Mapping[str, float] | ArrayLike | None = None,
        prevalence: float = defaults.PREVALENCE,
    ) -> None:
        collection = Collection.open(collection)
        check_choice("method", method, METHODS)
        if prior is not None and method not in _USING_A_PRIOR:
            raise InputError(
                f"The method {method} cannot use a prior. Use "
                f"{' or '.join(_USING_A_PRIOR)}."
            )
        if not 0 < prevalence <= 1:
            raise InputError(
                f"A prevalence of {prevalence} is no share. Give one such as 0.1."
            )
        self.collection = collection
        self.method = method
        self.prevalence = prevalence
        self._random = np.random.default_rng(seed)
        prior = collection.prior if prior is None else prior
        self._prior = None if prior is None else _as_prior(collection, prior)
        self._viewers: dict[Hashable, Showings] = defaultdict(Showings)
        self._verdicts: dict[int, bool] = {}
        self._showings = np.zeros(len(collection), np.int32)
        self._latest: Belief | None = None

    def add_scores(
        self, ids: Iterable[str], scores: ArrayLike, viewer: Hashable = None
    ) -> None:
        """Add EEG scores.

        Parameters
        ----------
        ids : iterable of str
            What was shown. The scores of an item that is repeated add up.
        scores : array-like
            Natural logs of the likelihood ratio; NaN or None where there is none.
        viewer : hashable
            Tells apart people or sittings, whose scores may deserve different trust.
        """
        rows = self.collection.rows(ids)
        with failing_as("Scores are numbers. Give a list or an array of them."):
            values = np.asarray(scores, float)
        if values.shape != rows.shape:
            raise InputError(
                f"There are {len(rows)} ids and scores of shape {values.shape}. Give "
                "one for each."
            )
        self._viewers[viewer].add(rows, values)
        np.add.at(self._showings, rows[~np.isnan(values)], 1)
        self._latest = None

    def forget_scores(self) -> None:
        """Withdraw all scores, and keep the verdicts."""
        self._viewers.clear()
        self._showings[:] = 0
        self._latest = None

    def add_verdict(self, item: str, is_target: bool | None) -> None:
        """Add a certain label, which replaces an earlier one; None withdraws it."""
        if is_target not in (None, False, True):
            raise InputError(
                f"A verdict is True, False or None, and not {is_target!r}."
            )
        (row,) = self.collection.rows([item]).tolist()
        self._verdicts.pop(row, None)
        if is_target is not None:
            self._verdicts[row] = bool(is_target)
        self._latest = None

    def next_block(self, size: int = 100) -> list[str]:
        """Choose different items to show next, in order; fewer if few have no verdict."""
        if size < 1:
            raise InputError(f"A block of {size} images is empty. Ask for 1 or more.")
        walk = self.collection.walk
        if self._verdicts:
            walk = walk[~np.isin(walk, list(self._verdicts), kind="table")]
        if not len(walk):
            return []
        belief = self._vision_alone() if self.method == "resort" else self._belief
        rows = choose_block(
            belief, self._showings, walk, size, self.prevalence, self._random
        )
        return self.collection.ids_at(rows)

    def ranking(self) -> Ranking:
        """Rank all items."""
        order, probabilities = self.ranked_rows()
        return Ranking(
            self.collection.ids_at(order), probabilities[order].astype(float)
        )

    def ranked_rows(self) -> tuple[Ints, Floats]:
        """Give the collection's rows, best first, and the probability of each row."""
        if self.method == "posterior":
            values, probabilities = self._belief.log_odds, self._belief.probabilities
        else:
            values, probabilities = self._other_method()
        return np.argsort(-values), probabilities

    @property
    def found(self) -> bool:
        """Whether the evidence shows what the viewer is after."""
        return any(self._verdicts.values()) or bool(self._belief.support > FOUND)

    @property
    def n_found(self) -> int:
        """How many items are more likely targets than not."""
        return int(np.count_nonzero(self._belief.probabilities > 0.5))

    @property
    def finished(self) -> bool:
        """Whether more blocks would add little: with a find, or with nothing to find."""
        if len(self._verdicts) == len(self.collection):
            return True
        if self._showings.sum() < min(_LEAST_SHOWINGS, 5 * len(self.collection)):
            return False
        return self._belief.settled if self.found else self._belief.support < ABSENT

    @property
    def _belief(self) -> Belief:
        if self._latest is None:
            self._latest = self._infer(list(self._viewers.values()))
        return self._latest

    @property
    def _has_lead(self) -> bool:
        return self._prior is not None or any(self._verdicts.values())

    def _vision_alone(self) -> Belief:
        return self._infer([])

    def _infer(self, viewers: list[Showings]) -> Belief:
        posterior = (
            self._field if self.collection.chip and self._has_lead else self._groups
        )
        return posterior.infer(viewers, self._verdicts)

    @cached_property
    def _groups(self) -> GroupPosterior:
        return GroupPosterior(
            self.collection.groups, self.collection.graph, self._prior
        )

    @cached_property
    def _field(self) -> FieldPosterior:
        return FieldPosterior(self.collection.features, self._prior)

    @cached_property
    def _solver(self) -> GraphSolver:
        return GraphSolver(self.collection.graph, TRANSDUCTIONS[self.method][1])

    def _other_method(self) -> tuple[Floats, Floats]:
        scores: Floats = np.zeros(len(self.collection))
        for viewer in self._viewers.values():
            np.add.at(scores, viewer.rows, viewer.scores)
        judged: Ints = np.fromiter(self._verdicts, int)
        accepted = np.fromiter(self._verdicts.values(), bool)
        if self.method == "eeg":
            values, probabilities = scores, expit(scores + logit(_USUAL_PREVALENCE))
        elif self.method == "resort":
            vision = self._vision_alone()
            by_eeg = 3 + np.tanh(scores / self._showings.clip(1) / 100)
            # With no detector to prefer any, all are candidates.
            is_candidate = (vision.probabilities > _CANDIDATE) | (not self._has_lead)
            values = np.tanh(vision.log_odds / 100) * np.where(is_candidate, 1e-6, 1)
            values += is_candidate * by_eeg
            probabilities = np.searchsorted(np.sort(values), values) / len(values)
        else:
            shown = np.setdiff1d(np.flatnonzero(self._showings), judged)
            shown = shown[np.argsort(-scores[shown], kind="stable")]
            best, rest = np.split(shown, [_N_PSEUDO_LABELS])
            targets = np.concatenate([judged[accepted], best])
            distractors = np.concatenate([judged[~accepted], rest[-_N_PSEUDO_LABELS:]])
            values = TRANSDUCTIONS[self.method][0](self._solver, targets, distractors)
            probabilities = (values - values.min()) / (np.ptp(values) or 1)
        values[judged] = np.where(accepted, np.inf, -np.inf)
        probabilities[judged] = accepted
        return values, probabilities


def _as_prior(collection: Collection, prior: Mapping[str, float] | ArrayLike) -> Floats:
    if isinstance(prior, Mapping):
        values = np.full(len(collection), min(0.001, *prior.values(), 1))
        values[collection.rows(prior)] = list(prior.values())
    else:
        values = np.asarray(prior, float)
    if values.shape != (len(collection),) or not ((values >= 0) & (values <= 1)).all():
        raise InputError(
            f"A prior is a probability from 0 to 1 for each of the {len(collection)} "
            f"items; this one has shape {values.shape} and runs from "
            f"{values.min(initial=1):g} to {values.max(initial=0):g}. Rescale it."
        )
    # Only a verdict is certain. Squeezing, unlike clipping, keeps the detector's order.
    return np.asarray(1e-4 + 0.99 * values)
