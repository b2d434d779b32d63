"""The closed loop: show, score, rank, and choose what to show next."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from c3vision.collection.images import fit_within, read_image
from c3vision.decoding.model import MODEL_FILE, Model
from c3vision.presenter.messages import Notice
from c3vision.presenter.pictures import prepare
from c3vision.ranking.search import Search
from c3vision.session.evidence import outcome
from c3vision.session.scores import RANKING_FILE, write_ranking
from c3vision.session.sitting import INSTRUCTION, Rig, open_sitting
from c3vision.utils.arrays import Pixels
from c3vision.utils.errors import InputError

logger = logging.getLogger(__name__)


def run_search(
    search: Search, model: Model, out: Path, rig: Rig, previews: Sequence[Path] = ()
) -> None:
    """Run a search live, keeping scores.csv and ranking.csv current in ``out``.

    Parameters
    ----------
    search : Search
        The collection and what is known of it. It gathers the new evidence.
    model : Model
        The viewer's calibration.
    out : Path
        The session's folder.
    rig : Rig
        Protocol, stream and screen.
    previews : sequence of Path
        Pictures that show the viewer what to look for. They are not evidence.
    """
    shown, plan = rig.protocol.presentation, rig.protocol.search
    examples, _ = prepare(
        [_read_preview(path, shown.image_size) for path in previews], False
    )
    if model.validation and not model.validation.usable:
        logger.warning(model.summary())
    with open_sitting(out, search.collection, rig, model) as sitting:
        sitting.use(model, MODEL_FILE)
        wanted = (
            "pictures like these" if examples else "the pictures that you are after"
        )
        text = f"Look for {wanted}.\n{INSTRUCTION}"
        sitting.notify(Notice(text, shown.preview, shown.wait_for_key, examples))
        for number in range(1, plan.blocks + 1):
            stimuli = sitting.show(search.next_block(shown.block_size))
            scored = [
                (s.item, s.score.value) for s in stimuli if s.score.value is not None
            ]
            search.add_scores(
                [item for item, _ in scored], [score for _, score in scored]
            )
            over = (
                sitting.stopped
                or number == plan.blocks
                or (plan.stop_early and search.finished)
            )
            if (
                not over
            ):  # The table is written, and the next block read, during the break.
                sitting.notify(
                    Notice(
                        f"Block {number} done. Rest your eyes.",
                        shown.rest,
                        shown.wait_for_key,
                    )
                )
            write_ranking(out / RANKING_FILE, search.ranking())
            logger.info(
                "Block %d: %d images scored. %s", number, len(scored), outcome(search)
            )
            if over:
                break


def _read_preview(path: Path, size: int) -> Pixels:
    try:
        return np.asarray(fit_within(read_image(path, size), size))
    except InputError as error:
        raise InputError(
            f"{path} cannot be shown: {error}. Give --preview a picture."
        ) from error
