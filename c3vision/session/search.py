"""The closed loop: show, score, rank, and choose what to show next."""

import logging

import numpy as np

from c3vision.collection.images import fit_within, read_example
from c3vision.collection.store import Collection
from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.eeg.channels import Layout
from c3vision.presenter.messages import Notice
from c3vision.presenter.pictures import prepare
from c3vision.session.evidence import load_search, outcome
from c3vision.session.plan import Plan
from c3vision.session.scores import RANKING_FILE, write_ranking
from c3vision.session.sitting import Sitting, Trial
from c3vision.session.store import SessionStore, unless_open_elsewhere
from c3vision.utils.arrays import Pixels
from c3vision.utils.errors import InputError

logger = logging.getLogger(__name__)


class SearchTask:
    """The steps of a live search. Its evidence is always what the session has stored."""

    def __init__(self, plan: Plan, collection: Collection) -> None:
        if plan.model is None:
            raise InputError("A search needs a calibration. Give --model.")
        self.plan, self.collection = plan, collection
        self._model = Model.load(plan.model)
        self.settings = self._model.settings
        self._search = load_search(
            collection,
            [],
            plan.verdicts,
            plan.prior,
            plan.method,
            plan.seed,
            plan.protocol.search.prevalence,
            plan.query,
        )
        size = plan.protocol.presentation.image_size
        self._previews, _ = prepare(
            [
                np.asarray(fit_within(read_example(path, size), size))
                for path in plan.previews
            ],
            False,
        )
        if not self._model.validation.usable:
            logger.warning("%s", self._model.summary())

    def channels(self, layout: Layout) -> tuple[str, ...]:
        """Name the channels to decode."""
        return self._model.ch_names

    def examples(self, sitting: Sitting) -> list[Pixels]:
        """Give the pictures that show the viewer what to look for."""
        return self._previews

    def begin(self, sitting: Sitting) -> None:
        """Set up the scoring of the first block."""
        sitting.use(self._model, MODEL_FILE)

    def next_block(self) -> list[Trial]:
        """Choose what to show."""
        return [
            (item, None)
            for item in self._search.next_block(
                self.plan.protocol.presentation.block_size
            )
        ]

    def catch_up(self, store: SessionStore) -> bool:
        """Take in what is stored, and tell whether the search is over."""
        scored = [shown for shown in store.stimuli() if shown.score.value is not None]
        self._search.forget_scores()
        self._search.add_scores(
            [s.item for s in scored], np.array([s.score.value for s in scored])
        )
        limits = self.plan.protocol.search
        return store.n_done >= limits.blocks or (
            limits.stop_early and self._search.finished
        )

    def review(self, sitting: Sitting) -> bool:
        """Weigh a finished block, begin the break, and tell whether the search is over."""
        over, shown = self.catch_up(sitting.store), self.plan.protocol.presentation
        if not over:
            text = f"Block {sitting.store.n_done} done. Rest your eyes."
            sitting.notify(Notice(text, shown.rest, shown.wait_for_key))
        sitting.say(f"Block {sitting.store.n_done}. {outcome(self._search)}")
        return over

    def prepare(self, sitting: Sitting) -> None:
        """Do the slow work during the break."""
        with unless_open_elsewhere(RANKING_FILE):
            write_ranking(sitting.store.path / RANKING_FILE, self._search.ranking())

    def rethink(self, sitting: Sitting) -> None:
        """Rank again without a block that has been discarded."""
        self.catch_up(sitting.store)
        self.prepare(sitting)

    def conclude(self, store: SessionStore) -> str:
        """Leave the final ranking, and say what was found."""
        self.catch_up(store)
        try:
            write_ranking(store.path / RANKING_FILE, self._search.ranking())
        except PermissionError as error:
            raise InputError(
                f"{RANKING_FILE} is open elsewhere, and out of date. Close it, and "
                f"run `c3vision resume {store.path}`."
            ) from error
        text = outcome(self._search)
        if (
            store.n_done >= self.plan.protocol.search.blocks
            and not self._search.finished
        ):
            text += (
                " All blocks are used; for more, raise search.blocks in a new search."
            )
        return (
            f"{text}\nThe ranking is "
            f"{store.path / RANKING_FILE}. Look through it with `c3vision review "
            f"{store.path}`."
        )
