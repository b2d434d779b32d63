"""Training a shot detector on a user's own videos."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from c3vision import defaults
from c3vision.collection.video import classifiers, shots
from c3vision.collection.video.classifiers import CUT, GRADUAL, UNSURE, Detector
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError, check_choice, listing
from c3vision.utils.storage import PathLike, as_path, as_paths, check_new_file
from c3vision.utils.tables import read_table

_N_EPOCHS = 30
_KINDS = ("", "cut", "fade", "dissolve", "wipe", "gradual", "start")
# Around a gradual transition that is given by its middle alone, in seconds.
_SURELY_WITHIN, _PERHAPS_WITHIN = 0.15, 1.0


def train_shots(
    videos: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    detector: str = defaults.DETECTOR,
    lag: int = 10,
    reduction: str = "mi",
    kappa: int = 6,
    overwrite: bool = False,
) -> None:
    """Train a shot detector, and save it for `find_shots` and `index`.

    Parameters
    ----------
    videos : path-like | sequence of path-like
        Each has its true shots beside it: for ``a.mp4``, in ``a.shots.csv``.
    out : path-like
        The file to write.
    detector : str
        ``network`` carries on from the one that comes with c3vision. ``knn`` is the
        paper's, from these videos alone.
    lag, reduction, kappa
        For ``knn``: frames to each side, 5 or 10; ``mi``, ``random`` or ``none``; and the
        votes, of 11, that make a boundary.
    overwrite : bool
        Replace ``out``.
    """
    check_choice("detector", detector, classifiers.BUILT_IN)
    start: Detector = classifiers.Neighbours({}, lag, kappa, reduction)
    if detector == "network":
        if start != classifiers.Neighbours({}):
            raise InputError(
                "Lag, reduction and kappa are for knn. Add --detector knn."
            )
        start = classifiers.load_detector(detector)
    paths = as_paths(videos)
    check_new_file(as_path(out), overwrite, *paths)
    truths = [_read_truth(path.with_suffix(".shots.csv")) for path in paths]
    features, labels = [], []
    for path, truth in zip(paths, truths, strict=True):
        with shots.naming(path):
            scanned = shots.scan(path, start.features)
        of_frames = _label(path, scanned.times, *truth)
        features.append(scanned.measures[of_frames != UNSURE])
        labels.append(of_frames[of_frames != UNSURE])
    if not any(some.any() for some in labels):
        raise InputError(
            "Those videos have no boundary to learn from. Give some with several shots."
        )
    trained = start.fit(np.vstack(features), np.concatenate(labels), range(_N_EPOCHS))
    classifiers.save_detector(trained, as_path(out))


def _read_truth(path: Path) -> tuple[Floats, Floats, list[str]]:
    """Give each shot's start, the end of the one before it, and its transition."""
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Make it with `c3vision shots`, and correct it in a "
            "spreadsheet."
        )
    table = read_table(path, ["start", "end"])
    starts, ends = np.array(table.numbers("start")), np.array(table.numbers("end"))
    for at in np.flatnonzero(~(ends > starts) | (np.diff(starts, prepend=-1) <= 0)):
        raise InputError(
            f"{path}, line {table.lines[at]}: shots must be in order, and each must "
            "end after it starts."
        )
    kinds = table.optional_texts("transition") or [""] * len(starts)
    for line, kind in zip(table.lines, kinds, strict=True):
        if kind.casefold() not in _KINDS:
            raise InputError(
                f"{path}, line {line}: {kind!r} is no transition. Write one of "
                f"{listing(_KINDS[1:])}."
            )
    return (
        starts[1:],
        np.minimum(ends[:-1], starts[1:]),
        [kind.casefold() for kind in kinds[1:]],
    )


def _label(
    path: Path, times: Floats, starts: Floats, ends: Floats, kinds: list[str]
) -> Ints:
    if len(starts) and starts[-1] > times[-1] + 0.01:
        raise InputError(
            f"A shot of {path} starts at {starts[-1]:g} s, after its end. Give times "
            "in seconds."
        )
    labels = np.zeros(len(times), int)
    for start, end, kind in zip(starts, ends, kinds, strict=True):
        if kind in ("cut", "", "start"):
            labels[np.abs(times - start).argmin()] = CUT
            continue
        distances, half = abs(times - (start + end) / 2), (start - end) / 2
        within = distances < (
            half + _SURELY_WITHIN if half > _SURELY_WITHIN else _PERHAPS_WITHIN
        )
        labels[within & (labels == 0)] = UNSURE
        labels[distances <= max(0.6 * half, _SURELY_WITHIN)] = GRADUAL
    return labels
