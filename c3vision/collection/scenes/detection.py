"""Computer vision first: a new collection of chips, centred on likely targets."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from c3vision.collection import images, store
from c3vision.collection.building import derive
from c3vision.collection.comparing import embedder_of
from c3vision.collection.confidence import likeness_to_probability
from c3vision.collection.scenes import likeness, shapes
from c3vision.collection.scenes.chips import Placed, chip_contents
from c3vision.collection.scenes.scene import Scene
from c3vision.collection.scenes.tokens import PER_CHIP, TokenGrid
from c3vision.collection.sources import scan
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike, as_path, as_paths, check_new_folder

# A third as alike as the examples: few targets are less so, and most candidates are false.
_LEAST_PEAK = 0.35
# What merely stands out is seldom the target.
_MOST_ODDNESS = 0.55
_UNDETECTED, _UNSTATED_CONFIDENCE = 0.001, 0.5
# A chip may move this many tokens off its peak, to take in peaks nearly as high.
_MOST_SHIFT, _NEARLY = 2, 0.7
_SHIFTS = np.array(list(np.ndindex(*[2 * _MOST_SHIFT + 1] * 2))) - _MOST_SHIFT
_REDUNDANT = 0.75

logger = logging.getLogger(__name__)


def detect(
    collection: store.Collection | PathLike,
    out: PathLike,
    *,
    examples: PathLike | Sequence[PathLike] = (),
    detections: PathLike | None = None,
) -> store.Collection:
    """Centre chips on likely targets, and give every chip the detector's confidence.

    The regular chips stay, as distractors and in case the detector has missed something.

    Parameters
    ----------
    collection : Collection | path-like
        Scenes, indexed with ``chip``.
    out : path-like
        A new folder.
    examples : path-like | sequence of path-like
        Files of points or boxes on targets, pictures of targets, or folders of those.
        With neither these nor ``detections``, candidates are what stands out.
    detections : path-like | None
        The points or boxes of another detector, with a ``confidence`` from 0 to 1.
    """
    collection = store.Collection.open(collection)
    listed = as_paths(examples)
    _check_request(collection, bool(listed), detections is not None)
    check_new_folder(folder := as_path(out))
    with closing(collection.connect()) as source:
        grids = {name: TokenGrid(source, s) for name, s in collection.scenes.items()}
        if detections is None:
            found = _search(collection, grids, listed)
        else:
            found = _adopt(collection, as_path(detections))
        for name, area in (source.properties()["areas"] or {}).items():
            if name in found:
                found[name] = _within(
                    shapely.from_wkt(area), grids[name].scene, *found[name]
                )
        placed, priors = [], []
        for number, (name, grid) in enumerate(grids.items()):
            rows = np.flatnonzero(collection.parts["file"] == number)
            regular = collection.parts["box"][rows, :2]
            corners, prior = _combine(grid, regular, *found[name])
            placed.append(Placed(grid.scene, collection.root_number(rows[0]), corners))
            priors.append(prior)
        contents = chip_contents(source, placed)
    contents.arrays["prior"] = np.concatenate(priors)
    derive(collection, folder, contents, kind="detections")
    n_candidates = sum(len(corners) for corners, *_ in found.values())
    logger.info(
        "%s holds %d candidates among %d chips.",
        folder,
        n_candidates,
        len(contents.rows),
    )
    return store.Collection.open(folder)


#: The corners of one scene's candidates, their confidence, and a map of the confidence
#: in the tokens that they leave, if the detector gives one.
_Found = tuple[Ints, Floats, Floats | None]


def _check_request(
    collection: store.Collection, examples: bool, detections: bool
) -> None:
    if not collection.scenes:
        raise InputError(
            f"{collection.path} holds no scenes. Index them with --chip; among "
            "photographs, give examples to `c3vision rank` as --verdicts."
        )
    if not collection.kind.startswith("chips"):
        raise InputError(
            f"{collection.path} was made from another collection. Give the one that "
            "`c3vision index` made."
        )
    if examples and detections:
        raise InputError("Give either --examples or --detections.")


def _search(
    collection: store.Collection, grids: dict[str, TokenGrid], paths: list[Path]
) -> dict[str, _Found]:
    examples = [
        one for path in paths for one in _read_examples(collection, grids, path)
    ]
    every = list(grids.values())
    score = (
        likeness.likeness_to(examples, every) if examples else likeness.oddness(every)
    )

    def confidence(scores: Floats) -> Floats:
        return likeness_to_probability(
            scores if examples else _MOST_ODDNESS * np.tanh(scores)
        )

    found: dict[str, _Found] = {}
    total = sum(grid.scene.width * grid.scene.height for grid in grids.values()) / 1e6
    with progress_bar("Detecting", total, "megapixels") as bar:
        for name, grid in grids.items():
            scores = likeness.score_map(grid, score)
            corners, peaks = _suppress(grid, scores, _LEAST_PEAK)
            found[name] = corners, confidence(peaks), confidence(scores)
            bar.update(grid.scene.width * grid.scene.height / 1e6)
    return found


def _read_examples(
    collection: store.Collection, grids: dict[str, TokenGrid], path: Path
) -> list[likeness.Example]:
    if path.is_dir() or path.suffix.lower() in images.SUFFIXES:
        pictures = scan([path], images.SUFFIXES, "pictures of targets")
        return [
            likeness.example_from_picture(
                embedder_of(collection), pictures.path(file), collection.chip
            )
            for file in pictures.files.values()
        ]
    examples = []
    for name, found in shapes.read_shapes(path, collection.scenes).items():
        top_down = np.argsort(shapely.bounds(found.geometries)[:, 1])
        examples += [
            likeness.example_in_scene(grids[name], g)
            for g in found.geometries[top_down]
        ]
        grids[name].band.cache_clear()
    return examples


def _suppress(grid: TokenGrid, scores: Floats, least: float) -> tuple[Ints, Floats]:
    """Put a chip on each peak that no better chip holds, and clear ``scores`` under it."""
    peaks = scores * ((scores == ndimage.maximum_filter(scores, 3)) & (scores > least))
    reach, margin = PER_CHIP // 2 - 1, PER_CHIP
    rows, columns = np.nonzero(peaks)
    order = np.argsort(-peaks[rows, columns], kind="stable")
    peaks = np.pad(peaks, margin)
    corners, values = [], []
    for place in np.column_stack([rows, columns])[order] + margin:
        if not (height := peaks[*place]):
            continue
        around = peaks[_square(place, reach + _MOST_SHIFT)]
        strong = np.where(around > _NEARLY * height, around**2, 0)
        windows = np.lib.stride_tricks.sliding_window_view(strong, [2 * reach + 1] * 2)
        gains = windows.sum(axis=(2, 3)).ravel() - 0.01 * np.square(_SHIFTS).sum(axis=1)
        centre = place + _SHIFTS[np.argmax(gains)]
        held = peaks[_square(centre, reach)]
        # Of equally sure chips, that with more targets comes first.
        values.append(height * (1 + 0.1 * np.log(max(1, ((held / height) ** 3).sum()))))
        held[:] = 0
        corners.append((centre - margin + 0.5)[::-1] * grid.side)
    placed = _centred(grid.scene, np.reshape(corners, (-1, 2)))
    for row, column in grid.places(placed):
        scores[row : row + PER_CHIP, column : column + PER_CHIP] = 0
    return placed, np.array(values)


def _square(centre: Ints, reach: int) -> tuple[slice, slice]:
    row, column = centre
    return np.s_[row - reach : row + reach + 1, column - reach : column + reach + 1]


def _centred(scene: Scene, centres: Floats) -> Ints:
    """Give the corners of chips around some points, moved in from the scene's edges."""
    last = np.maximum(np.array([scene.width, scene.height]) - scene.chip, 0)
    return np.asarray(np.round(centres - scene.chip / 2).clip(0, last), int)


def _adopt(collection: store.Collection, path: Path) -> dict[str, _Found]:
    read = shapes.read_shapes(path, collection.scenes)
    stated = np.concatenate([one.confidences for one in read.values()])
    if (outside := stated[(stated < 0) | (stated > 1)]).size:
        raise InputError(
            f"{path} has a confidence of {outside[0]:g}. Rescale them to between 0 "
            "and 1."
        )
    if np.isnan(stated).all():
        logger.warning(
            "%s has no column named confidence, so all get %g.",
            path,
            _UNSTATED_CONFIDENCE,
        )
    found: dict[str, _Found] = {}
    for name, scene in collection.scenes.items():
        one = read.get(name, shapes.Shapes(np.array([], object), np.array([])))
        bounds = shapely.bounds(one.geometries).reshape(-1, 2, 2)
        confidences = np.nan_to_num(one.confidences, nan=_UNSTATED_CONFIDENCE)
        found[name] = _centred(scene, bounds.mean(axis=1)), confidences, None
    return found


def _within(
    area: object, scene: Scene, corners: Ints, confidence: Floats, rest: Floats | None
) -> _Found:
    inside = shapely.intersects_xy(area, *(corners + scene.chip / 2).T)
    return corners[inside], confidence[inside], rest


def _combine(
    grid: TokenGrid,
    regular: Ints,
    candidates: Ints,
    confidence: Floats,
    rest: Floats | None,
) -> tuple[Ints, Floats]:
    """Join the candidates with the regular chips that they leave something of."""
    covered = np.zeros(grid.has_data.shape, np.float32)
    for row, column in grid.places(candidates):
        covered[row : row + PER_CHIP, column : column + PER_CHIP] = 1
    origin, places = -PER_CHIP // 2, grid.places(regular).T
    needed = (
        ndimage.uniform_filter(covered, PER_CHIP, origin=origin)[*places] < _REDUNDANT
    )
    remaining = np.full(len(regular), _UNDETECTED)
    if rest is not None:
        remaining = ndimage.maximum_filter(rest, PER_CHIP, origin=origin)[*places]
    corners = np.vstack([candidates, regular[needed]])
    prior = np.concatenate([confidence, remaining[needed]])
    surest_first = np.argsort(-prior, kind="stable")
    _, first = np.unique(corners[surest_first, ::-1], axis=0, return_index=True)
    return corners[surest_first[first]], prior[surest_first[first]]
