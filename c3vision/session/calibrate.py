"""Calibration: blocks with known targets, from which a model is trained."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from c3vision.collection.store import Collection
from c3vision.decoding.hierarchy import MIN_TRIALS_PER_CLASS
from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.decoding.training import Recipe, TrainingSet
from c3vision.presenter.messages import Notice
from c3vision.presenter.pictures import prepare
from c3vision.session.sitting import INSTRUCTION, Rig, open_sitting
from c3vision.session.store import Stimulus
from c3vision.utils.errors import InputError

_N_EXAMPLES = 4

logger = logging.getLogger(__name__)


def calibrate(
    collection: Collection,
    targets: Sequence[str],
    out: Path,
    rig: Rig,
    recipe: Recipe,
    seed: int | None = None,
) -> Model:
    """Run a calibration, and leave its model in the session's folder.

    Each block is scored by a model of the blocks before it, so the feedback is honest.

    Parameters
    ----------
    collection : Collection
        The images. All that are not targets serve as distractors.
    targets : sequence of str
        The ids of the images that the viewer is told to look for.
    out : Path
        The session's folder.
    rig : Rig
        Protocol, stream and screen.
    recipe : Recipe
        The decoder, and any earlier model. That scores the first blocks.
    seed : int | None
        Fixes the order of the images.
    """
    shown, plan = rig.protocol.presentation, rig.protocol.calibration
    if plan.blocks * plan.targets_per_block < MIN_TRIALS_PER_CLASS:
        raise InputError(
            f"A calibration needs {MIN_TRIALS_PER_CLASS} targets or more. Raise "
            "calibration.blocks or calibration.targets_per_block."
        )
    distractors = sorted(set(collection.ids) - set(targets))
    if not distractors:
        raise InputError(
            "Every image is a target. Index a folder with other subfolders too."
        )
    random = np.random.default_rng(seed)
    blocks = plan_blocks(
        targets, distractors, shown.block_size, plan.targets_per_block, random
    )
    with open_sitting(out, collection, rig, recipe) as sitting:
        properties = sitting.store.properties
        training = TrainingSet(
            recipe, tuple(properties["ch_names"]), simulated=properties["simulated"]
        )
        if recipe.start_from:
            sitting.use(recipe.start_from, "models/earlier.npz")
        chosen = [targets[at] for at in random.permutation(len(targets))[:_N_EXAMPLES]]
        examples, _ = prepare(sitting.pictures(chosen), even_luminance=False)
        text = f"Look for pictures like these.\n{INSTRUCTION}"
        sitting.notify(Notice(text, shown.preview, shown.wait_for_key, examples))
        for number, (items, labels) in enumerate(islice(blocks, plan.blocks), 1):
            stimuli = sitting.show(items, labels)
            for stimulus in stimuli:
                if stimulus.serial in sitting.epochs:
                    training.add(
                        sitting.epochs[stimulus.serial],
                        bool(stimulus.label),
                        stimulus.block,
                    )
            if sitting.stopped:
                logger.info("Stopped with Esc in block %d.", number)
                break
            feedback, marks = _feedback(stimuli)
            logger.info("Block %d of %d. %s", number, plan.blocks, feedback)
            more = number < plan.blocks
            text = f"Block {number} of {plan.blocks} done.\n{feedback}"
            sitting.notify(
                Notice(text, shown.rest, shown.wait_for_key and more, marks=marks)
            )
            if more and training.enough:
                sitting.use(
                    training.fit(validate=False), f"models/after-block-{number}.npz"
                )
        sitting.wait()
    model = training.fit()
    model.save(out / MODEL_FILE)
    return model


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
