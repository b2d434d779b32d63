"""The whole loop with a simulated viewer, on the code path of a real sitting."""

import logging
from itertools import count
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from c3vision import defaults
from c3vision.collection.embedding import Embedder
from c3vision.collection.images import SUFFIXES
from c3vision.collection.indexing import index
from c3vision.collection.sources import walk
from c3vision.ranking.search import Search
from c3vision.session import live
from c3vision.session.contact_sheet import Panel, draw_contact_sheet
from c3vision.session.evidence import load_search, read_scores
from c3vision.session.plan import Plan
from c3vision.session.protocol import Calibration, Presentation, Protocol, Searching
from c3vision.simulation import chips
from c3vision.simulation.viewer import response_gain
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import check_new_folder

# Fast, with short breaks and many practice targets, to fit in four minutes.
PROTOCOL = Protocol(
    presentation=Presentation(
        rate=10,
        fixation=0.5,
        preview=2,
        rest=0.8,
        wait_for_key=False,
        fullscreen=False,
        image_size=448,
    ),
    calibration=Calibration(blocks=6, targets_per_block=5),
    search=Searching(blocks=7),
)
_TOP = 20

logger = logging.getLogger(__name__)


def demo(
    out: Path | None,
    images: Path | None = None,
    target: str | None = None,
    *,
    headless: bool,
    difficulty: str = defaults.DIFFICULTY,
    weights: str = defaults.WEIGHTS,
    seed: int | None = None,
) -> tuple[Path, list[Panel]]:
    """Index, calibrate and search; return the contact sheet's path and its panels."""
    if out is None:
        names = (Path(f"c3vision-demo-{number}") for number in count(1))
        out = next(name for name in names if not name.exists())
    check_new_folder(out)
    response_gain(difficulty)
    if (images is None) != (target is None):
        raise InputError(
            "Give --images FOLDER and --target SUBFOLDER together, or neither."
        )
    if images is None or target is None:
        images, target, practice = out / "images", chips.TARGET, chips.PRACTICE_TARGET
        # Fail before anything is written, if the weights are not to be had.
        Embedder(weights)
        chips.draw_chips(images)
    else:
        target = target.replace("\\", "/").strip("/")
        practice = _practice_target(images, target)

    logger.info("1/3 Indexing %s.", images)
    collection = index(images, out / "collection", weights=weights)

    common = {
        "collection": collection.path,
        "protocol": PROTOCOL,
        "headless": headless,
        "seed": seed,
        "difficulty": difficulty,
    }
    logger.info("2/3 Calibrating: a simulated viewer looks for %s.", practice)
    plan = Plan.model_validate(
        common | {"kind": "calibration", "targets": [practice], "simulate": [practice]}
    )
    logger.info("%s", live.run(plan, out / "calibration").splitlines()[0])
    logger.info(
        "3/3 Searching: the viewer looks for %s, and only the simulator knows.", target
    )
    previews = [images / item for item in collection.in_folders([target])[:3]]
    plan = Plan.model_validate(
        common
        | {
            "kind": "search",
            "model": out / "calibration",
            "simulate": [target],
            "previews": previews,
        }
    )
    live.run(plan, out / "search")
    return _show_result(out, load_search(collection, [out / "search"]), target)


def _practice_target(images: Path, target: str) -> str:
    """Choose another category to calibrate on, as a real sitting would."""
    if not images.is_dir():
        raise InputError(
            f"{images} is not a folder. Give --images a folder of class subfolders."
        )
    folders = sorted(
        {path.parent.relative_to(images).as_posix() for path in walk(images, SUFFIXES)}
        - {"."}
    )
    others = [name for name in folders if not f"{name}/".startswith(f"{target}/")]
    if len(others) in {0, len(folders)}:
        raise InputError(
            f"{images} needs images in a subfolder {target!r} and in one other; its "
            f"subfolders with images are: {listing(folders, 25)}. Check --images and "
            "--target."
        )
    return others[0]


def _show_result(out: Path, search: Search, target: str) -> tuple[Path, list[Panel]]:
    collection = search.collection
    targets = set(collection.in_folders([target]))
    items, _ = read_scores(out / "search", collection)
    eeg_alone = load_search(collection, [out / "search"], method="eeg")
    panels = [
        _panel("EEG alone", eeg_alone.ranking().ids, targets),
        _panel("EEG with the graph", search.ranking().ids, targets),
    ]
    title = (
        f"Simulated viewer looking for {target}: {len(targets)} of {len(collection)} "
        f"images, after {len(items)} flashes"
    )
    draw_contact_sheet(collection, title, panels, targets).save(out / "result.png")
    return out / "result.png", panels


def _panel(title: str, ids: list[str], targets: set[str]) -> Panel:
    hits = np.array([item in targets for item in ids])
    average = average_precision_score(hits, -np.arange(len(hits)))
    caption = (
        f"precision {hits[:_TOP].mean():.2f} in the top {len(hits[:_TOP])}, "
        f"average precision {average:.2f} over all"
    )
    return Panel(title, caption, ids[:_TOP])
