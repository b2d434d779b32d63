"""Finding the shots of a video, in one pass and in flat memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from c3vision import defaults
from c3vision.collection.video import signatures
from c3vision.collection.video.classifiers import Detector, Neighbours, load_detector
from c3vision.collection.video.decoding import Video, open_container
from c3vision.collection.video.signatures import MARGIN
from c3vision.collection.video.transitions import find_transitions
from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import PathLike, as_path, check_file
from c3vision.utils.threads import parallel_map

_FRAMES_AT_ONCE = 200


@dataclass(frozen=True)
class Shot:
    """One shot. Each begins where the one before it ends.

    Attributes
    ----------
    start, end : float
        In seconds from the start of the file. A gradual transition is parted in its middle.
    transition : str
        How it begins: ``start``, ``cut``, ``fade`` or ``dissolve``.
    key : float
        The time of its key frame: the middle of what lies between its transitions.
    """

    start: float
    end: float
    transition: str
    key: float


@dataclass(frozen=True)
class Scan:
    """Each frame's time and measures, and the times to which the file can seek."""

    times: Floats
    measures: Floats
    end: float
    entries: list[float]


def find_shots(
    video: PathLike, detector: PathLike = defaults.DETECTOR, kappa: int | None = None
) -> list[Shot]:
    """Find the shots of a video.

    Parameters
    ----------
    video : path-like
        Any file that FFmpeg reads. Of a damaged one, what is intact is used.
    detector : str | path-like
        ``network``, the paper's ``knn``, or a file from `train_shots`.
    kappa : int | None
        For ``knn``: the votes, of 11, that make a boundary. Fewer find more.
    """
    loaded = load_detector(detector)
    if kappa is not None:
        if not isinstance(loaded, Neighbours):
            raise InputError(
                "Kappa is for the detector knn. Choose that, or leave kappa out."
            )
        loaded = replace(loaded, kappa=kappa)
    check_file(path := as_path(video))
    with naming(path):
        return shots_of(scan_for_boundaries(path, loaded))


@contextmanager
def naming(video: PathLike) -> Iterator[None]:
    """Turn the reason why a video cannot be read into a whole message."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{video} cannot be read: {error}. Check that it plays."
        ) from error


def scan_for_boundaries(path: Path, detector: Detector) -> Scan:
    """Measure what `shots_of` needs."""

    def measure(frames: Pixels) -> Floats:
        votes = detector.classify(detector.features(frames))
        return np.column_stack([votes, signatures.blank_measures(frames)])

    return scan(path, measure)


def scan(path: Path, measure: Callable[[Pixels], Floats]) -> Scan:
    """Pass a video's miniatures to ``measure``, in runs with a margin at either end."""
    times: list[float] = []
    entries: list[float] = []
    with open_container(path) as container:
        video = Video(container, rough=True)
        with progress_bar(
            f"Scanning {path.name}", round(video.duration), "seconds"
        ) as bar:

            def miniatures() -> Iterator[Pixels]:
                for time, frame in video.frames():
                    times.append(time)
                    if frame.key_frame:
                        entries.append(time)
                    yield signatures.miniature(frame)

            measures = []
            for measured in parallel_map(measure, _with_margins(miniatures()), 1):
                measures.append(measured.astype(np.float32))
                bar.update(round(min(video.end, video.duration)) - bar.n)
        if not times:
            raise InputError("no frame of it can be decoded")
        video.report_damage(path)
    return Scan(
        np.array(times),
        np.vstack(measures),
        video.end,
        entries if video.has_true_times else [],
    )


def shots_of(scanned: Scan) -> list[Shot]:
    """Turn the frames' measures into shots."""
    times = np.append(scanned.times, scanned.end)
    shots = []
    for opening, closing in pairwise(find_transitions(scanned.times, scanned.measures)):
        start, end = times[opening.middle], times[closing.middle]
        key = times[
            np.clip(
                (opening.stop + closing.start) // 2, opening.middle, closing.middle - 1
            )
        ]
        shots.append(Shot(float(start), float(end), opening.kind, float(key)))
    return shots


def _with_margins(frames: Iterator[Pixels]) -> Iterator[Pixels]:
    """Yield overlapping runs, whose inner frames are each frame once."""
    run = list(islice(frames, 1)) * (MARGIN + 1)
    while run:
        run += islice(frames, _FRAMES_AT_ONCE + 2 * MARGIN - len(run))
        if len(run) < _FRAMES_AT_ONCE + 2 * MARGIN:
            yield np.array(run + run[-1:] * MARGIN)
            return
        yield np.array(run)
        run = run[-2 * MARGIN :]
