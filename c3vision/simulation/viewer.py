"""The EEG of a simulated person who watches for targets."""

from dataclasses import dataclass

import numpy as np
from scipy import signal

from c3vision.eeg.channels import BIOSEMI64
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import check_choice

SFREQ = 2048
#: The size of the response to a target, against a typical viewer's.
DIFFICULTIES = {"easy": 1.75, "typical": 1.0, "hard": 0.7, "blind": 0.0}
_N_SOURCES = 96
_LAPSE_RATE = 0.04
_BLINKS_PER_SECOND = 0.15
_MAINS = 50.0
_RESPONSE_TIMES = np.arange(round(1.2 * SFREQ)) / SFREQ


@dataclass(frozen=True)
class _Wave:
    """A Gaussian bump in time (s) and over the scalp (radii of the head), in µV."""

    electrodes: tuple[str, ...]
    reach: float
    latency: float
    width: float
    amplitude: float


_EVERY_IMAGE = (
    _Wave(("O1", "O2"), 0.5, 0.10, 0.018, 3.0),
    _Wave(("PO7", "PO8"), 0.5, 0.16, 0.025, -2.5),
)
_TARGET = (
    _Wave(("P7", "P8"), 0.55, 0.26, 0.035, -3.9),  # N2
    _Wave(("FCz",), 0.65, 0.36, 0.045, 5.4),  # P3f
    _Wave(("Pz",), 0.75, 0.50, 0.090, 9.1),  # P3b
)
_BLINK = _Wave(("Fp1", "Fp2"), 0.45, 0.25, 0.06, 90.0)


def response_gain(difficulty: str) -> float:
    """Look up a difficulty."""
    check_choice("difficulty", difficulty, DIFFICULTIES)
    return DIFFICULTIES[difficulty]


class Viewer:
    """Makes 64 channels at 2048 Hz, unreferenced and with offsets, as a BioSemi does.

    Parameters
    ----------
    difficulty : str
        A key of `DIFFICULTIES`.
    person : int
        Picks the head. A model calibrated on a person fits that person's later sittings.
    seed : int | None
        Picks the noise of this sitting.

    Attributes
    ----------
    n_rendered : int
        The samples made so far.
    """

    def __init__(
        self, difficulty: str = "typical", person: int = 0, seed: int | None = None
    ) -> None:
        self.n_rendered = 0
        self._gain = response_gain(difficulty)
        self._random = np.random.default_rng(seed)
        self._positions = _electrode_positions()
        head = np.random.default_rng(person)
        self._shift = head.normal(0, 0.08, 3)
        centres = head.normal(size=(_N_SOURCES, 3))
        centres[:, 2] = abs(centres[:, 2]) - 0.3
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        reaches = head.uniform(0.3, 0.9, _N_SOURCES)
        cortex = np.array(
            [self._blob(*source) for source in zip(centres, reaches, strict=True)]
        )
        cortex *= 7 / np.sqrt((cortex**2).sum(axis=0).mean())
        # Slow noise has three origins: the cortex, each electrode, and the common mode.
        self._mixing = np.vstack([cortex, 1.5 * np.eye(64), np.full((1, 64), 25.0)])
        self._alpha_mixing = 5 * np.array(
            [self._blob(self._position(name), 0.55) for name in ("PO3", "PO4", "Pz")]
        )
        self._pink = _ColouredNoise(_pink_filter(), len(self._mixing), self._random)
        peak = np.concatenate(signal.iirpeak(head.uniform(9, 11), 6, fs=SFREQ))
        self._alpha = _ColouredNoise(peak[None], 3, self._random)
        self._offsets = self._random.uniform(-20e3, 20e3, 64)
        self._hum = self._random.normal(30, 3, 64)
        self._coming = np.zeros((0, 64))
        self._last_target = -np.inf
        self._next_blink = 0

    def see(self, sample: int, is_target: bool) -> None:
        """Respond to an image that appears at a sample."""
        for wave in _EVERY_IMAGE:
            self._add(sample, wave, self._random.normal(1, 0.2))
        if not is_target:
            return
        since, self._last_target = (sample - self._last_target) / SFREQ, sample
        missed = self._random.random() < (0.6 if 0.15 < since < 0.5 else _LAPSE_RATE)
        if missed:  # Mostly the attentional blink.
            return
        # The P3 recovers over seconds, so frequent targets each get a small one.
        size = (
            self._gain
            * (1 - 0.7 * np.exp(-since / 1.5))
            * self._random.lognormal(0, 0.25)
        )
        delay = self._random.normal(0, 0.08)
        for wave in _TARGET:
            self._add(sample, wave, size, delay * wave.latency)

    def render(self, n_samples: int) -> Floats:
        """Make the next ``(n_samples, 64)``, in microvolts."""
        while self._next_blink < self.n_rendered + n_samples:
            self._add(self._next_blink, _BLINK, self._random.uniform(0.6, 1.4))
            self._next_blink += round(
                self._random.exponential(SFREQ / _BLINKS_PER_SECOND)
            )
        times = (self.n_rendered + np.arange(n_samples)) / SFREQ
        eeg = (
            self._pink(n_samples) @ self._mixing
            + self._alpha(n_samples) @ self._alpha_mixing
        )
        eeg += self._offsets + np.outer(np.sin(2 * np.pi * _MAINS * times), self._hum)
        due, self._coming = self._coming[:n_samples], self._coming[n_samples:]
        eeg[: len(due)] += due
        self.n_rendered += n_samples
        return np.asarray(eeg)

    def _add(self, sample: int, wave: _Wave, size: float, delay: float = 0.0) -> None:
        course = np.exp(
            -0.5 * ((_RESPONSE_TIMES - wave.latency - delay) / wave.width) ** 2
        )
        scalp = np.max(
            [self._blob(self._position(name), wave.reach) for name in wave.electrodes],
            axis=0,
        )
        start = sample - self.n_rendered
        course, start = course[max(0, -start) :], max(0, start)
        if (short := start + len(course) - len(self._coming)) > 0:
            self._coming = np.vstack([self._coming, np.zeros((short + SFREQ, 64))])
        self._coming[start : start + len(course)] += np.outer(
            course, size * wave.amplitude * scalp
        )

    def _position(self, name: str) -> Floats:
        return np.asarray(self._positions[BIOSEMI64.index(name)] + self._shift)

    def _blob(self, centre: Floats, reach: float) -> Floats:
        distances = np.linalg.norm(self._positions - centre, axis=1)
        return np.asarray(np.exp(-0.5 * (distances / reach) ** 2))


class _ColouredNoise:
    """Endless filtered noise of unit variance."""

    def __init__(
        self, sos: Floats, n_channels: int, random: np.random.Generator
    ) -> None:
        self._sos, self._random = sos, random
        self._scale = 1 / np.linalg.norm(
            signal.sosfilt(sos, signal.unit_impulse(8 * SFREQ))
        )
        self._state = np.zeros((len(sos), n_channels, 2))

    def __call__(self, n_samples: int) -> Floats:
        white = self._random.standard_normal((self._state.shape[1], n_samples))
        noise, self._state = signal.sosfilt(self._sos, white, zi=self._state)
        return np.asarray(self._scale * noise.T)


def _pink_filter() -> Floats:
    """Alternate poles and zeros give 1/f power from 0.3 Hz, steeper above 30 Hz."""
    poles, zeros = (
        np.exp(-2 * np.pi * np.array(hz) / SFREQ) for hz in ([0.3, 3, 30], [1, 10, 300])
    )
    return np.asarray(signal.zpk2sos(zeros, poles, 1))


def _electrode_positions() -> Floats:
    from mne.channels import make_standard_montage

    positions = make_standard_montage("biosemi64", head_size=1).get_positions()[
        "ch_pos"
    ]
    return np.array([positions[name] for name in BIOSEMI64])
