"""From the measures of single frames to the transitions between shots."""

from dataclasses import dataclass

import numpy as np

from c3vision.collection.video.signatures import FLASH_FRAMES
from c3vision.utils.arrays import Bools, Floats

# A frame is blank if its contrast is next to none, or a small part of that around it.
_BLANK, _NEARLY_BLANK, _BLANK_SHARE = 1.2, 6.0, 0.13
_CONTEXT_SECONDS = 1.5
_LEAST_RISE, _PATIENCE = 0.008, 3
_SAME_PICTURE = 0.6
_SMOOTHING_FRAMES, _SURE_GRADUAL, _EDGE_GRADUAL = 5, 0.5, 0.1
_SHORTEST_SECONDS = 0.12
_JOINING_FRAMES = 2


@dataclass(frozen=True)
class Transition:
    """The frames from ``start`` up to ``stop``; the new shot is counted from ``middle``."""

    kind: str
    start: int
    middle: int
    stop: int


def find_transitions(times: Floats, measures: Floats) -> list[Transition]:
    """List a video's transitions in order, with its ``start`` and ``end``.

    Parameters
    ----------
    times : ndarray, shape (n_frames,)
        In seconds.
    measures : ndarray, shape (n_frames, 4)
        The detector's values for a cut and a gradual transition, then
        `signatures.blank_measures`.
    """
    cut, gradual, contrast, likeness = measures.T
    n_frames = len(times)
    opening = Transition("start", 0, 0, 0)
    closing = Transition("end", n_frames, n_frames, n_frames)
    found, taken = [], np.zeros(n_frames + 1, bool)
    for start, stop in _blank_runs(times, contrast):
        first, last = _ramp(contrast, start, -1), _ramp(contrast, stop - 1, 1) + 1
        taken[max(start - _JOINING_FRAMES, 0) : stop + _JOINING_FRAMES + 1] = True
        is_flash = (
            stop - start <= FLASH_FRAMES
            and likeness[stop : start + FLASH_FRAMES + 2].max(initial=0) > _SAME_PICTURE
        )
        if start == 0:
            opening = Transition("start", 0, 0, last)
        elif stop == n_frames:
            closing = Transition("end", first, n_frames, n_frames)
        elif not is_flash:
            found.append(Transition("fade", first, (start + stop) // 2, last))

    fading = taken.copy()
    for fade in opening, closing, *found:
        fading[fade.start : fade.stop] = True
    for frame in np.flatnonzero(cut > 0.5)[np.argsort(-cut[cut > 0.5])].tolist():
        if frame and not taken[frame]:
            found.append(Transition("cut", frame, frame, frame))
            near = np.searchsorted(
                times, times[frame] + np.array([-1, 1]) * _SHORTEST_SECONDS
            )
            taken[near[0] : near[1]] = fading[near[0] : near[1]] = True
    smooth = np.convolve(gradual, np.full(_SMOOTHING_FRAMES, 1 / _SMOOTHING_FRAMES))
    smooth = smooth[_SMOOTHING_FRAMES // 2 :][:n_frames]
    within = smooth > _EDGE_GRADUAL
    for start, stop in _runs(~within):
        within[start:stop] |= (
            start > 0 and stop < n_frames and stop - start <= _SMOOTHING_FRAMES
        )
    for start, stop in _runs(within):
        inside = start > 0 and stop < n_frames and not fading[start:stop].any()
        if inside and smooth[start:stop].max() > _SURE_GRADUAL:
            found.append(Transition("dissolve", start, (start + stop) // 2, stop))
    return [opening, *sorted(found, key=lambda one: one.middle), closing]


def _runs(flags: Bools) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _blank_runs(times: Floats, contrast: Floats) -> list[tuple[int, int]]:
    blank = contrast < _BLANK
    for start, stop in _runs(contrast < _NEARLY_BLANK):
        first, last = np.searchsorted(
            times, [times[start] - _CONTEXT_SECONDS, times[stop - 1] + _CONTEXT_SECONDS]
        )
        around = min(contrast[first : start + 1].max(), contrast[stop - 1 : last].max())
        least = contrast[start:stop].min()
        if times[stop - 1] - times[start] < _CONTEXT_SECONDS:  # Or it is a dark shot.
            blank[start:stop] |= contrast[start:stop] < min(
                _BLANK_SHARE * around, least + _BLANK
            )
    for start, stop in _runs(~blank):
        if (
            start > 0
            and stop < len(blank)
            and (stop - start <= _PATIENCE or contrast[start:stop].max() < 2 * _BLANK)
        ):
            blank[start:stop] = True
    return _runs(blank)


def _ramp(contrast: Floats, frame: int, direction: int) -> int:
    """Follow the rise in contrast away from a blank frame, and give the frame where it ends."""
    top, at = frame, frame + direction
    while 0 <= at < len(contrast) and abs(at - top) <= _PATIENCE * (
        1 + 3 * (contrast[top] < _NEARLY_BLANK)
    ):
        if contrast[at] > contrast[top] * (1 + _LEAST_RISE * abs(at - top)):
            top = at
        at += direction
    return top
