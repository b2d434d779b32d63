"""Calibration: blocks with known targets, from which a model is trained."""

from collections.abc import Iterator, Sequence

import numpy as np

from c3vision.collection.store import Collection
from c3vision.decoding.hierarchy import MIN_TRIALS_PER_CLASS
from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.decoding.validation import USABLE_AUC, Validation
from c3vision.eeg.channels import Layout
from c3vision.presenter.messages import Notice
from c3vision.session.plan import Plan
from c3vision.session.sitting import Sitting, Trial
from c3vision.session.store import DISCARDED, SessionStore, Stimulus
from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.errors import InputError

_N_EXAMPLES = 4
_JUDGED_FROM_TARGETS = 30
_SETTLED_OVER_BLOCKS = 3
_SETTLED_WITHIN = 0.02


class CalibrationTask:
    """The steps of a calibration.

    Each block is scored by a model of the blocks before it, so the feedback is honest.
    """

    def __init__(self, plan: Plan, collection: Collection) -> None:
        self.plan, self.collection = plan, collection
        self._limits = limits = plan.protocol.calibration
        self._recipe = Recipe(
            plan.decoder, Model.load(plan.model) if plan.model else None
        )
        self.settings = self._recipe.settings
        self._targets = collection.in_folders(plan.targets)
        distractors = sorted(set(collection.ids) - set(self._targets))
        if limits.blocks * limits.targets_per_block < MIN_TRIALS_PER_CLASS:
            raise InputError(
                f"A calibration needs {MIN_TRIALS_PER_CLASS} targets or more. Raise "
                "calibration.blocks or calibration.targets_per_block."
            )
        if not distractors:
            raise InputError(
                "Every image is a target. Index a folder with other subfolders too."
            )
        self._random = np.random.default_rng(plan.seed)
        size = plan.protocol.presentation.block_size
        self._blocks = plan_blocks(
            self._targets, distractors, size, limits.targets_per_block, self._random
        )
        self._epochs: dict[int, Floats] = {}
        self._model: Model | None = None

    def channels(self, layout: Layout) -> tuple[str, ...]:
        """Name the channels to decode."""
        return self._recipe.channels(layout)

    def examples(self, sitting: Sitting) -> list[Pixels]:
        """Give the pictures that show the viewer what to look for."""
        chosen = self._random.permutation(len(self._targets))[:_N_EXAMPLES]
        return sitting.pictures([self._targets[at] for at in chosen])[0]

    def begin(self, sitting: Sitting) -> None:
        """Set up the scoring of the first block."""
        sitting.epochs = self._epochs
        # So that a seed does not show the same blocks again.
        for _ in sitting.store.blocks():
            next(self._blocks)
        self.prepare(sitting)

    def next_block(self) -> list[Trial]:
        """Choose what to show."""
        return list(zip(*next(self._blocks), strict=True))

    def catch_up(self, store: SessionStore) -> bool:
        """Cut the epochs of what is stored, and tell whether the calibration is over."""
        placed = {s.serial: s.sample for s in store.stimuli() if s.sample is not None}
        serials, ch_names = list(placed), store.properties["ch_names"]
        for batch in store.recording().epochs(
            list(placed.values()), ch_names, self.settings
        ):
            self._epochs |= {
                serials[e.key]: e.data for e in batch if e.data is not None
            }
        return self._fit(store)

    def review(self, sitting: Sitting) -> bool:
        """Give feedback on a finished block, train, and tell whether the calibration is over."""
        store, shown = sitting.store, self.plan.protocol.presentation
        stimuli = store.stimuli()
        feedback, marks = _feedback(
            [s for s in stimuli if s.block == stimuli[-1].block]
        )
        text = f"Block {store.n_done} of {self._limits.blocks}. {feedback}"
        sitting.notify(Notice(text.replace(". ", ".\n", 1), shown.rest, marks=marks))
        sitting.say(text)
        over = self._fit(store)
        if shown.wait_for_key and not over:
            sitting.notify(Notice(text.replace(". ", ".\n", 1), 0, True, marks=marks))
        return over

    def prepare(self, sitting: Sitting) -> None:
        """Have the next block scored by the latest model."""
        name = f"models/after-block-{len(sitting.store.blocks())}.npz"
        sitting.use(self._model or self._recipe.start_from, name)

    def rethink(self, sitting: Sitting) -> None:
        """Train again without a block that has been discarded."""
        self._model = None
        self._fit(sitting.store)
        self.prepare(sitting)

    def conclude(self, store: SessionStore) -> str:
        """Leave the model, and say how good it is."""
        if not (training := self._training_set(store)).enough:
            return f"No model yet: that needs {MIN_TRIALS_PER_CLASS} targets with EEG."
        model = training.fit()
        model.save(store.path / MODEL_FILE)
        self._note_auc(store, model)
        verdict = (
            self._verdict(store, model.validation)
            if store.n_done < self._limits.blocks
            else ""
        )
        way_on = (
            "To search with it, give --model"
            if model.validation.usable
            else "To build on it, calibrate with --start-from"
        )
        return f"{verdict}{model.summary()}\n{way_on} {store.path}"

    def _note_auc(self, store: SessionStore, model: Model) -> None:
        if done := [block for block, state, _ in store.blocks() if state == "done"]:
            store.set_auc(done[-1], model.validation.auc)

    def _training_set(self, store: SessionStore) -> TrainingSet:
        properties = store.properties
        training = TrainingSet(
            self._recipe,
            tuple(properties["ch_names"]),
            simulated=properties["simulated"],
            intervals=[1 / self.plan.protocol.presentation.rate],
        )
        for shown in store.stimuli():
            if shown.serial in self._epochs and shown.score != DISCARDED:
                training.add(self._epochs[shown.serial], bool(shown.label), shown.block)
        return training

    def _fit(self, store: SessionStore) -> bool:
        training = self._training_set(store)
        # Gaps have cost too many targets; only more blocks help.
        if not training.enough:
            return store.n_done >= 2 * self._limits.blocks
        if store.n_done >= self._limits.blocks:
            return True
        self._model = training.fit(name_flat_channels=self._model is None)
        self._note_auc(store, self._model)
        return bool(self._verdict(store, self._model.validation))

    def _verdict(self, store: SessionStore, validation: Validation) -> str:
        if not self._limits.stop_early:
            return ""
        history = list(filter(np.isfinite, store.aucs()))
        return early_verdict(history, validation, self._limits.good_auc)


def early_verdict(history: Sequence[float], latest: Validation, good_auc: float) -> str:
    """Say why a calibration can end now, from its AUC after each block; empty if it cannot."""
    if latest.n_targets < _JUDGED_FROM_TARGETS or len(history) < _SETTLED_OVER_BLOCKS:
        return ""
    recent = history[-_SETTLED_OVER_BLOCKS:]
    if min(recent) >= good_auc and max(recent) - min(recent) <= _SETTLED_WITHIN:
        return (
            "The calibration has ended early: its AUC has settled, and is good enough. "
        )
    if latest.high < USABLE_AUC and max(recent) < 0.6:
        return "The calibration has ended early: as things are, it will not get good enough. "
    return ""


def plan_blocks(
    targets: Sequence[str],
    distractors: Sequence[str],
    size: int,
    n_targets: int,
    random: np.random.Generator,
) -> Iterator[tuple[list[str], list[bool]]]:
    """Yield blocks of items and labels, without end.

    Targets keep away from the start, where the onset of flashing has its own response,
    and from each other, where the attentional blink would hide the second.
    """
    pools = {True: _endless(targets, random), False: _endless(distractors, random)}
    margin = min(5, size // 10)
    room = size - 2 * margin
    gap = min(10, room // (2 * n_targets))
    while True:
        slots = random.choice(room - (n_targets - 1) * gap, n_targets, replace=False)
        places = set(margin + np.sort(slots) + gap * np.arange(n_targets))
        labels = [place in places for place in range(size)]
        yield [next(pools[label]) for label in labels], labels


def _endless(items: Sequence[str], random: np.random.Generator) -> Iterator[str]:
    """Go through all the items before repeating any."""
    while True:
        yield from (items[at] for at in random.permutation(len(items)))


def _feedback(stimuli: list[Stimulus]) -> tuple[str, list[float]]:
    scored = [(s.score.value, s.label) for s in stimuli if s.score.value is not None]
    ranks = [
        rank for rank, (_, label) in enumerate(sorted(scored, reverse=True), 1) if label
    ]
    if not ranks:
        return "There are no scores yet.", []
    text = f"The targets ranked {', '.join(map(str, ranks))} of {len(scored)}."
    return text, [(rank - 0.5) / len(scored) for rank in ranks]
