"""The delay from onsets to the light that a photodiode saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from c3vision.utils.arrays import Floats
from c3vision.utils.errors import RigError

_EARLIEST = 0.015


@dataclass(frozen=True)
class Delay:
    """The median and the standard deviation, in seconds, over the pulses that were seen."""

    offset: float
    jitter: float
    n_seen: int
    n_sent: int


def measure_delay(
    light: Floats, onsets: Sequence[int], sfreq: float, period: float
) -> Delay:
    """Find each onset's own pulse, so that a missed one shifts no other.

    The patch is dark before the first onset, which tells the sensor's polarity.
    """
    early, length = round(_EARLIEST * sfreq), round(period * sfreq)
    starts = [at - early for at in onsets if early < at and at + length < len(light)]
    delays = []
    if starts:
        dark = light[max(0, starts[0] - length) : starts[0]]
        windows = np.array(
            [light[at : at + length] for at in starts], float
        ) - np.median(dark)
        typical = np.median(windows, axis=0)
        level = typical[np.argmax(abs(typical))]
        if abs(level) > 5 * dark.std():
            lit = windows / level > 0.5
            rises = lit[:, 1:] & ~lit[:, :-1]
            delays = [
                (np.argmax(row) + 1 - early) / sfreq for row in rises if row.any()
            ]
    if len(delays) < max(1, 0.8 * len(onsets)):
        raise RigError(
            f"Only {len(delays)} of {len(onsets)} pulses of light were seen. Tape the "
            "sensor over the top left corner of the screen, and check its channel."
        )
    return Delay(
        float(np.median(delays)), float(np.std(delays)), len(delays), len(onsets)
    )
