"""Onsets from a live trigger channel."""

from collections import deque

import numpy as np

from c3vision import defaults
from c3vision.eeg.channels import Layout
from c3vision.eeg.formats.triggers import is_trigger
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import RigError

#: How far from its marker a trigger may lie, in seconds.
REACH = 0.1
_SETTLING_SECONDS = 0.001


def trigger_channel(layout: Layout) -> int:
    """Find the channel that holds trigger codes."""
    for at, name in enumerate(layout.names):
        if is_trigger(name):
            return at
    raise RigError(
        f"{layout.source} has no Status or trigger channel. Add it in the amplifier's "
        "program, or remove triggers.port from the protocol."
    )


class TriggerEdges:
    """Finds where codes begin, once each, whatever the size of the chunks."""

    def __init__(self, channel: int, sfreq: float) -> None:
        self._channel, self._sfreq = channel, sfreq
        # The lines of a port do not switch at once, so a code must last to be believed.
        self._steady = 1 + int(_SETTLING_SECONDS * sfreq > 1)
        self._n_seen = 0
        self._run: tuple[int, float, int] | None = None
        self._reported = True
        self._recent: deque[tuple[int, int]] = deque(maxlen=400)

    def push(self, samples: Floats, stamps: Floats) -> list[tuple[int, float, int]]:
        """Take a chunk, and return the sample, stamp and code of each new trigger."""
        codes = (
            np.nan_to_num(samples[:, self._channel]).astype(int) & defaults.TRIGGER_MASK
        )
        self._run = self._run or (0, 0.0, int(codes[0]))
        found = []
        for at in [
            *np.flatnonzero(np.diff(codes, prepend=self._run[2])).tolist(),
            len(codes),
        ]:
            if not self._reported and self._n_seen + at - self._run[0] >= self._steady:
                found.append(self._run)
                self._reported = True
            if at < len(codes):
                self._run = self._n_seen + at, float(stamps[at]), int(codes[at])
                self._reported = not codes[at]
        self._n_seen += len(codes)
        self._recent += [(sample, code) for sample, _, code in found]
        return found

    def near(self, sample: int, code: int) -> int | None:
        """Find the trigger with an 8-bit code that lies within reach of a marker."""
        fitting = (at for at, sent in self._recent if sent & 0xFF == code)
        return next(
            (at for at in fitting if abs(at - sample) <= REACH * self._sfreq), None
        )
