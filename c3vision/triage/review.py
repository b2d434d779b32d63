"""The state of a review. It knows no Qt."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from c3vision.ranking.search import Search
from c3vision.retrieval.finder import Finder, Matches
from c3vision.session.evidence import load_search, read_scores, scores_table
from c3vision.triage.origin import open_reviewed
from c3vision.triage.places import without_revisits
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError

MODES = ("both", "EEG alone", "vision alone")
_N_NEIGHBOURS = 10
# Below this, an item's probability is only the allowance for strays.
_NOTABLE = 0.03


@dataclass(frozen=True)
class Ranked:
    """Rows, best first, and every row's probability."""

    order: Ints
    probabilities: Floats


@dataclass(frozen=True)
class Explanation:
    """What is known of an item, and its most similar items with evidence, strongest first."""

    confidence: float | None
    scores: list[float]
    neighbours: list[tuple[str, float]]


class Review:
    """A collection in the order in which it is reviewed.

    Slow work is handed out as a job: a function that touches none of this state, so it
    can run on another thread, and whose result is then given to `show`.

    Parameters
    ----------
    path : Path
        A search's folder, or a collection's.
    scores : Path | None
        A table of scores or a session, in place of any in that folder.

    Attributes
    ----------
    order : ndarray
        The rows on view.
    ranked : Ranked
        The latest ranking, whatever is on view.
    mode : str
        One of `MODES`.
    """

    def __init__(self, path: Path, scores: Path | None = None) -> None:
        self.path, self.mode = path, MODES[0]
        self._origin = open_reviewed(path)
        self.collection = self._origin.collection
        self.simulated = self._origin.simulated
        self.finder = Finder(self.collection)
        self._table = scores_table(scores or path)
        if scores:
            read_scores(scores, self.collection)
        self._searches = {"both": self._search("both")}
        self.log = VerdictLog(path)
        self._scores: tuple[list[str], list[float]] = [], []
        self._scores_time = 0
        self._given: dict[str, dict[str, bool]] = {}
        self._row_of = self.collection.row_of
        self.refresh()
        self.order: Ints = np.zeros(0, int)
        self.show(self.ranking_job()())

    @property
    def has_scores(self) -> bool:
        """Whether there is any EEG."""
        return bool(self._scores[0])

    @property
    def has_evidence(self) -> bool:
        """Whether there is anything to rank by: EEG, a verdict, a detector or a query."""
        origin = self._origin
        began_with = origin.verdicts or origin.prior or origin.query
        has_prior = self.collection.prior is not None
        return bool(
            self.has_scores or self.log.record.verdicts or began_with or has_prior
        )

    def refresh(self) -> bool:
        """Take in new scores of a running search and other windows' verdicts; tell if any came."""
        changed, table = self.log.refresh(), self._table
        if table.exists() and (time := table.stat().st_mtime_ns) != self._scores_time:
            self._scores_time, changed = time, True
            self._scores = read_scores(table, self.collection, allow_none=True)
        return changed

    def ranking_job(self) -> Callable[[], Ranked]:
        """Make the job of ranking by the evidence as it now stands. Run one at a time."""
        verdicts = {
            item: v
            for item, v in self.log.record.verdicts.items()
            if item in self._row_of
        }
        return partial(self._rank, self.mode, self._scores, verdicts)

    def show(self, ranked: Ranked, keep: int = 0) -> None:
        """Take a new order, but leave the first ``keep`` places as they are."""
        kept = self.order[:keep]
        free = np.ones(len(self.collection), bool)
        free[kept] = False
        self.order = np.concatenate([kept, ranked.order[free[ranked.order]]])
        self.ranked = ranked
        self.matches: Matches | None = None

    @property
    def probabilities(self) -> Floats:
        """That each row is a target, by the latest ranking."""
        return self.ranked.probabilities

    @property
    def bars(self) -> Floats:
        """What is drawn under each row: its score in the query on view, or else its probability."""
        return self.probabilities if self.matches is None else self.matches.scores

    def show_matches(self, matches: Matches) -> None:
        """View the answer to a query."""
        if not len(matches.rows):
            raise InputError(matches.summary())
        self.order, self.matches = matches.rows, matches

    def bring(self, row: int, after: int) -> int:
        """Give the place of a row, which is put after a place if it is not on view."""
        if (place := self.place_of(self.collection.ids[row])) is not None:
            return place
        self.order = np.insert(self.order, after + 1, row)
        return after + 1

    def show_only(self, rows: Ints) -> None:
        """View some rows, most probable first."""
        self.order = rows[np.argsort(-self.probabilities[rows], kind="stable")]
        self.matches = None

    def item(self, place: int) -> str:
        """Name the item at a place."""
        return self.collection.ids[int(self.order[place])]

    def place_of(self, item: str) -> int | None:
        """Find an item, if it is on view."""
        return next(
            iter(np.flatnonzero(self.order == self._row_of.get(item, -1)).tolist()),
            None,
        )

    def next_undecided(self, start: int = 0) -> int | None:
        """Find the first place from ``start`` on whose item has no verdict."""
        decided = self.log.record.verdicts
        return next(
            (
                at
                for at in range(start, len(self.order))
                if self.item(at) not in decided
            ),
            None,
        )

    def found_curve(self) -> Ints:
        """Count the accepted items after each verdict, from none."""
        return np.cumsum([0, *self.log.record.verdicts.values()])

    def time_curve(self) -> tuple[Floats, Ints]:
        """Give the minutes at which targets were found, and their count by then."""
        record = self.log.record
        seconds = [0, *(find.seconds for find in record.finds), record.seconds]
        return np.divide(seconds, 60), np.minimum(
            np.arange(len(seconds)), len(seconds) - 2
        )

    def remaining(self) -> float:
        """Estimate how many targets have no verdict yet."""
        decided = [
            self._row_of[item]
            for item in self.log.record.verdicts
            if item in self._row_of
        ]
        notable = np.where(self.probabilities > _NOTABLE, self.probabilities, 0)
        return max(
            0.0, float(notable.sum(dtype=float) - notable[decided].sum(dtype=float))
        )

    def explain(self, item: str) -> Explanation:
        """Say why an item is where it is. A verdict counts as an infinite score."""
        evidence: dict[str, float] = {}
        for shown, score in zip(*self._scores, strict=True):
            evidence[shown] = evidence.get(shown, 0) + score
        evidence |= {
            i: np.inf if v else -np.inf
            for i, v in self.log.record.verdicts.items()
            if i in self._row_of
        }
        evidence.pop(item, None)
        others, features = list(evidence), self.collection.features
        likeness = features[self.collection.rows(others)] @ features[self._row_of[item]]
        nearest = [
            others[at]
            for at in np.argsort(-likeness)[:_N_NEIGHBOURS]
            if likeness[at] > 0
        ]
        prior = self.collection.prior
        return Explanation(
            None if prior is None else float(prior[self._row_of[item]]),
            [
                score
                for shown, score in zip(*self._scores, strict=True)
                if shown == item
            ],
            sorted(
                ((other, evidence[other]) for other in nearest),
                key=lambda pair: -pair[1],
            ),
        )

    def _search(self, mode: str) -> Search:
        origin = self._origin
        if mode == "EEG alone":
            return load_search(self.collection, [], origin.verdicts, method="eeg")
        return load_search(
            self.collection, [], origin.verdicts, origin.prior, query=origin.query
        )

    def _rank(
        self,
        mode: str,
        scores: tuple[list[str], list[float]],
        verdicts: dict[str, bool],
    ) -> Ranked:
        if mode not in self._searches:
            self._searches[mode] = self._search(mode)
        search: Search = self._searches[mode]
        search.forget_scores()
        if mode != "vision alone":
            search.add_scores(*scores)
        before = self._given.get(mode, {})
        for item in {item for item, _ in before.items() ^ verdicts.items()}:
            search.add_verdict(item, verdicts.get(item))
        self._given[mode] = verdicts
        order, probabilities = search.ranked_rows()
        if self.collection.chip:
            order = without_revisits(
                self.collection.parts, order, self.collection.rows(verdicts)
            )
        return Ranked(order, probabilities)
