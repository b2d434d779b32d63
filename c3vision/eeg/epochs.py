"""The one signal path: chunks and onsets in, epochs out."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from c3vision.eeg.filters import CausalFilter
from c3vision.utils.arrays import Floats

GAP = "the EEG breaks off"
NO_EEG = "no EEG for this epoch"
_HISTORY_SECONDS = 30.0


@dataclass(frozen=True)
class EpochSettings:
    """How epochs are made. A model carries the settings that it was trained with.

    Attributes
    ----------
    highpass, lowpass : float
        The band, in Hz.
    sfreq : float
        Samples a second in an epoch, whatever the amplifier's rate.
    tmin, tmax : float
        The span around the onset, in seconds, ``tmax`` excluded.
    """

    highpass: float = 0.5
    lowpass: float = 16.0
    sfreq: float = 40.0
    tmin: float = 0.0
    tmax: float = 1.0

    @property
    def times(self) -> Floats:
        """The time of each sample of an epoch, in seconds from the onset."""
        return (
            self.tmin
            + np.arange(round((self.tmax - self.tmin) * self.sfreq)) / self.sfreq
        )


@dataclass(frozen=True)
class Epoch:
    """The EEG that follows one stimulus, ``(n_channels, n_times)``, or why there is none."""

    key: int
    data: Floats | None
    reason: str = ""


class Epocher:
    """Cuts overlapping epochs from chunks, giving each as soon as it is complete.

    Live scoring, replay and training all pass through here. The result depends
    neither on the size of the chunks nor on whether an onset is added before its
    samples or up to 30 s after them.

    Parameters
    ----------
    settings : EpochSettings
        The band and the span of the epochs.
    sfreq : float
        The rate of the samples that will be pushed.
    """

    def __init__(self, settings: EpochSettings, sfreq: float) -> None:
        self._settings = settings
        self._sfreq = sfreq
        self._offsets = settings.times * sfreq
        self._waiting: list[tuple[int, int]] = []
        self._n_pushed = 0
        self._begin_segment()

    def add_onset(self, key: int, sample: int) -> list[Epoch]:
        """Ask for the epoch at a sample, counted from the first that was pushed."""
        heapq.heappush(self._waiting, (sample, key))
        return self._cut_complete()

    def push(self, samples: Floats) -> list[Epoch]:
        """Take the next ``(n_samples, n_channels)``, in microvolts."""
        self._n_pushed += len(samples)
        self._append(self._filter(samples))
        return self._cut_complete()

    def restart(self) -> list[Epoch]:
        """Note that the next sample does not follow on from the last."""
        broken = self._give_up(self._n_pushed, GAP)
        self._begin_segment()
        return broken

    def finish(self) -> list[Epoch]:
        """Give up the epochs whose samples never came."""
        return self._give_up(self._n_pushed, GAP) + self._give_up(math.inf, NO_EEG)

    def _begin_segment(self) -> None:
        self._filter = CausalFilter(
            self._sfreq, self._settings.highpass, self._settings.lowpass
        )
        self._segment_start = self._n_pushed
        self._history = round(_HISTORY_SECONDS * self._sfreq / self._filter.factor)
        self._buffer: Floats = np.empty((0, 0))
        self._n_dropped = self._n_held = 0

    def _append(self, filtered: Floats) -> None:
        if not len(filtered):
            return
        if self._n_held + len(filtered) > len(self._buffer):
            n_kept = min(self._n_held, self._history)
            buffer = np.empty((2 * self._history + len(filtered), filtered.shape[1]))
            if n_kept:
                buffer[:n_kept] = self._buffer[self._n_held - n_kept : self._n_held]
            self._n_dropped += self._n_held - n_kept
            self._buffer, self._n_held = buffer, n_kept
        self._buffer[self._n_held : self._n_held + len(filtered)] = filtered
        self._n_held += len(filtered)

    def _cut_complete(self) -> list[Epoch]:
        epochs = self._give_up(
            self._segment_start, GAP if self._segment_start else NO_EEG
        )
        factor, end = self._filter.factor, self._n_dropped + self._n_held
        ready = []
        while self._waiting:
            onset = self._waiting[0][0] - self._segment_start
            if math.floor((onset + self._offsets[-1]) / factor) + 1 >= end:
                break
            key = heapq.heappop(self._waiting)[1]
            if max(onset + self._offsets[0], 0) / factor < self._n_dropped:
                epochs.append(Epoch(key, None, "its marker came too late"))
            else:
                ready.append((key, onset))
        if ready:
            keys, onsets = zip(*ready, strict=True)
            epochs += map(Epoch, keys, self._interpolate(onsets))
        return epochs

    def _interpolate(self, onsets: tuple[int, ...]) -> Floats:
        # Before a segment the filter is at rest, as it is on the first sample.
        positions = np.add.outer(onsets, self._offsets).clip(0) / self._filter.factor
        rows = positions.astype(int) - self._n_dropped
        data, rise = self._buffer[rows], self._buffer[rows + 1]
        rise -= data
        rise *= (positions % 1)[..., None]
        data += rise
        return np.ascontiguousarray(data.swapaxes(1, 2))

    def _give_up(self, before: float, reason: str) -> list[Epoch]:
        epochs = []
        while self._waiting and self._waiting[0][0] < before:
            epochs.append(Epoch(heapq.heappop(self._waiting)[1], None, reason))
        return epochs
