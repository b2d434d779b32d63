"""From jittery time stamps to sample numbers, and finding the breaks between them."""

from collections import deque
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from c3vision.utils.arrays import Floats

_TOLERANCE = 0.025
_PATIENCE = 0.3
_MEMORY = 3.0


@dataclass
class _Segment:
    """An unbroken run of samples."""

    start: int
    #: For each recent chunk: its last stamp, and the time that it implies for sample 0.
    origins: deque[tuple[float, float]] = field(default_factory=deque)
    origin: float = 0.0

    def add(self, stamp: float, origin: float) -> None:
        self.origins.append((stamp, origin))
        while stamp - self.origins[0][0] > _MEMORY:
            self.origins.popleft()
        self.origin = median(origin for _, origin in self.origins)


class SampleClock:
    """Follows an amplifier's time stamps.

    Each chunk implies a time for sample 0. Jitter and bunched delivery scatter that
    time and drift moves it slowly, so a running median is used. Lost samples and a
    clock step move it for good: if it stays over 25 ms away for 0.3 s, a new segment
    begins where it moved. Until that is decided, the doubtful samples are not settled.

    Attributes
    ----------
    n_settled : int
        How many samples are known to lie in the segments reported so far.
    """

    def __init__(self, sfreq: float) -> None:
        self.n_settled = 0
        self._sfreq = sfreq
        self._n_seen = 0
        self._segments = deque([_Segment(0)], maxlen=64)
        self._doubtful: _Segment | None = None

    def push(self, stamps: Floats) -> int | None:
        """Take a chunk's stamps. Return the first sample of a new segment, if one began."""
        origins = stamps - (self._n_seen + np.arange(len(stamps))) / self._sfreq
        current, began = self._segments[-1], None
        stamp, origin = float(stamps[-1]), float(origins[-1])
        if not current.origins or abs(origin - current.origin) <= _TOLERANCE:
            # Of samples that were stamped together, the earliest origin waited least.
            current.add(stamp, float(origins.min()))
            self._doubtful = None
        else:
            if self._doubtful is None:
                moved = np.argmax(np.abs(origins - current.origin) > _TOLERANCE)
                self._doubtful = _Segment(self._n_seen + int(moved))
            self._doubtful.add(stamp, origin)
            # A backlog is stamped in one burst, however many samples it holds.
            waited = abs(stamp - self._doubtful.origins[0][0])
            if waited >= _PATIENCE and len(self._doubtful.origins) > 2:
                self._segments.append(self._doubtful)
                began, self._doubtful = self._doubtful.start, None
        self._n_seen += len(stamps)
        self.n_settled = self._doubtful.start if self._doubtful else self._n_seen
        return began

    def covers(self, time: float) -> bool:
        """Tell whether the settled samples have reached a time."""
        current = self._segments[-1]
        end = current.origin + (self.n_settled - 1) / self._sfreq
        return bool(current.origins) and time <= end

    def sample_at(self, time: float) -> int | None:
        """Find the sample taken at a covered time; None if that time is in a gap."""
        end = self.n_settled
        for segment in reversed(self._segments):
            sample = round((time - segment.origin) * self._sfreq)
            if segment.start <= sample < end:
                return sample
            end = segment.start
        return None
