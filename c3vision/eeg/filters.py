"""Causal filtering and decimation, the same for any size of chunk."""

import numpy as np
from scipy import signal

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
        if sfreq < 2.5 * lowpass:
            raise InputError(
                f"EEG at {sfreq:g} Hz is too slow for a band up to {lowpass:g} Hz. "
                f"Record at {2.5 * lowpass:g} Hz or more."
            )
        self.factor = max(1, int(sfreq // _WORKING_RATE))
        rate = sfreq / self.factor
        rising = np.arange(self.factor) / self.factor**2
        self._ramps = np.array([1 / self.factor - rising, rising])
        sections = [
            signal.butter(2, highpass, "highpass", fs=rate, output="sos"),
            signal.butter(4, lowpass, fs=rate, output="sos"),
        ]
        sections += [
            np.concatenate(signal.iirnotch(mains, 5, fs=rate))
            for mains in _MAINS
            if mains < 0.49 * rate
        ]
        self._sos = np.vstack(sections)
        self._state: Floats | None = None

    def __call__(self, samples: Floats) -> Floats:
        """Filter the next ``(n_samples, n_channels)``; the result may be empty."""
        if not len(samples):
            return samples
        if self._state is None:
            # Starting at rest on the first sample spares seconds of ringing on offsets.
            self._offset = np.where(np.isfinite(samples[0]), samples[0], 0).astype(
                float
            )
            self._rest = samples[:0]
            self._carry = self._offset * self._ramps[1].sum()
            self._last_finite = np.zeros_like(self._offset)
            self._state = np.zeros((len(self._sos), 2, samples.shape[1]))
        slow = self._decimate(samples)
        if not len(slow):
            return slow
        slow = self._hold_through_nan(slow - self._offset)
        filtered, self._state = signal.sosfilt(self._sos, slow, axis=0, zi=self._state)
        return np.asarray(filtered)

    def _decimate(self, samples: Floats) -> Floats:
        if self.factor == 1:
            return samples
        if len(self._rest):
            samples = np.concatenate([self._rest, samples])
        whole = len(samples) - len(samples) % self.factor
        self._rest = samples[whole:].copy()
        if not whole:
            return samples[:0]
        with np.errstate(invalid="ignore"):
            halves = self._ramps @ samples[:whole].reshape(
                -1, self.factor, samples.shape[1]
            )
            slow = halves[:, 0] + np.concatenate([self._carry[None], halves[:-1, 1]])
        self._carry = halves[-1, 1]
        return np.asarray(slow)

    def _hold_through_nan(self, slow: Floats) -> Floats:
        """Repeat the last good value, since one NaN would stay in the filter for good."""
        if not np.isfinite(slow).all():
            padded = np.vstack([self._last_finite, slow])
            rows = np.where(np.isfinite(padded), np.arange(len(padded))[:, None], 0)
            latest = np.maximum.accumulate(rows, axis=0)
            slow = np.take_along_axis(padded, latest, axis=0)[1:]
        self._last_finite = slow[-1]
        return slow
