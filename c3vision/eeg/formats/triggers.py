"""Events from a trigger channel."""

import re
from collections.abc import Iterable

import numpy as np

from c3vision.eeg.events import Event
from c3vision.utils.arrays import Ints

_NEW_EPOCH_FLAG = 1 << 16
_NAMES = re.compile(r"(status|trig(ger)?s?|sti|stim|markers?)[ _-]?\d*", re.IGNORECASE)


def is_trigger(name: str) -> bool:
    """Tell a trigger channel by its name."""
    return bool(_NAMES.fullmatch(name.strip()))


def changes(chunks: Iterable[Ints]) -> tuple[Ints, Ints]:
    """Reduce a channel, given in pieces, to the start and the value of each steady run."""
    starts, values, offset = [np.zeros(0, int)], [np.zeros(0, int)], 0
    for chunk in chunks:
        at = np.flatnonzero(np.diff(chunk, prepend=chunk[0] + 1))
        starts.append(at + offset)
        values.append(chunk[at])
        offset += len(chunk)
    return _merge(np.concatenate(starts), np.concatenate(values))


def trigger_events(starts: Ints, values: Ints, mask: int) -> list[Event]:
    """Make an event wherever the code changes to anything but 0."""
    starts, codes = _merge(starts, values & mask)
    if len(codes) < 2:
        return []
    lengths = np.diff(starts, append=starts[-1] + 2)
    _, level = np.unique(codes, return_inverse=True)
    busy = level != np.argmax(np.bincount(level, lengths))
    keep = codes != 0
    keep[0] = False
    # The lines of a port do not switch at once, so a code's edge may read as another code.
    if busy.any() and np.median(lengths[busy]) >= 4:
        keep &= ~((lengths == 1) & (np.roll(busy, 1) | np.roll(busy, -1)))
    # Unused lines idle high on many cables, so that 202 reads as 65482.
    idle_high_byte = len(np.unique(codes >> 8)) == 1
    return [
        Event(start, str(code), (str(code & 0xFF),) if idle_high_byte else ())
        for start, code in zip(starts[keep].tolist(), codes[keep].tolist(), strict=True)
    ]


def status_breaks(starts: Ints, values: Ints) -> list[int]:
    """Find where saving was resumed, which BioSemi flags in the Status word."""
    starts, flags = _merge(starts, values & _NEW_EPOCH_FLAG)
    return list(starts[flags != 0].tolist())


def _merge(starts: Ints, values: Ints) -> tuple[Ints, Ints]:
    changed = np.diff(values, prepend=values[:1] + 1) != 0
    return starts[changed], values[changed]
