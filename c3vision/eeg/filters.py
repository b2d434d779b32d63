"""Causal filtering and decimation, the same for any size of chunk."""

from functools import partial

import numpy as np

from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError

_WORKING_RATE = 240.0
_MAINS = (50.0, 60.0)


class CausalFilter:
    """Bring an unbroken run of samples down to about 256 Hz, then band-pass it.

    Decimating first leaves an eighth of the filtering at 2048 Hz. Its triangular
    kernel has double zeros on every frequency that would fold onto 0 Hz.

    Attributes
    ----------
    factor : int
        Output sample ``k`` is centred on input sample ``k * factor``.
    """

    def __init__(self, sfreq: float, highpass: float, lowpass: float) -> None:
        from scipy import signal  # Slow to import, and many commands filter nothing.

        if sfreq < 2.5 * lowpass:
            raise InputError(
                f"EEG at {sfreq:g} Hz is too slow for a band up to {lowpass:g} Hz. "
                f"Record at {2.5 * lowpass:g} Hz or more."
            )
        self.factor = max(1, int(sfreq // _WORKING_RATE))
        rate = sfreq / self.factor
        rising = np.arange(self.factor) / self.factor**2
        self._ramps = np.column_stack([1 / self.factor - rising, rising])
        sections = [
            signal.butter(2, highpass, "highpass", fs=rate, output="sos"),
            signal.butter(4, lowpass, fs=rate, output="sos"),
        ]
        sections += [
            np.concatenate(signal.iirnotch(mains, 5, fs=rate))
            for mains in _MAINS
            if mains < 0.49 * rate
        ]
        self._sosfilt = partial(signal.sosfilt, np.vstack(sections))
        self._n_sections = sum(len(np.atleast_2d(part)) for part in sections)
        self._state: Floats | None = None

    def __call__(self, samples: Floats) -> Floats:
        """Filter the next ``(n_samples, n_channels)``; the result may be empty."""
        if not len(samples):
            return samples
        channels = samples.T  # Files hand their samples over in this order in memory.
        if self._state is None:
            # Starting at rest on the first sample spares seconds of ringing on offsets.
            self._offset = np.nan_to_num(
                channels[:, :1].astype(float), posinf=0, neginf=0
            )
            self._rest = channels[:, :0]
            self._carry = self._offset * self._ramps[:, 1].sum()
            self._last_finite = np.zeros_like(self._offset)
            self._state = np.zeros((self._n_sections, len(channels), 2))
        slow = self._decimate(channels)
        if slow.size:
            slow = self._hold_through_nan(slow - self._offset)
            slow, self._state = self._sosfilt(slow, zi=self._state)
        return slow.T

    def _decimate(self, channels: Floats) -> Floats:
        if self.factor == 1:
            return channels
        if self._rest.size:
            channels = np.hstack([self._rest, channels])
        whole = channels.shape[1] - channels.shape[1] % self.factor
        self._rest = channels[:, whole:].copy()
        if not whole:
            return channels[:, :0]
        with np.errstate(invalid="ignore"):
            halves = (
                channels[:, :whole].reshape(len(channels), -1, self.factor)
                @ self._ramps
            )
            slow = halves[..., 0] + np.hstack([self._carry, halves[:, :-1, 1]])
        self._carry = halves[:, -1:, 1]
        return np.asarray(slow)

    def _hold_through_nan(self, slow: Floats) -> Floats:
        """Repeat the last good value, since one NaN would stay in the filter for good."""
        if not np.isfinite(slow).all():
            padded = np.hstack([self._last_finite, slow])
            places = np.where(np.isfinite(padded), np.arange(padded.shape[1]), 0)
            latest = np.maximum.accumulate(places, axis=1)
            slow = np.take_along_axis(padded, latest, axis=1)[:, 1:]
        self._last_finite = slow[:, -1:]
        return slow
