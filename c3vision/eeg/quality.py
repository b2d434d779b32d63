"""The state of each electrode, and of a BioSemi amplifier, from a few seconds of samples."""

from dataclasses import dataclass

import numpy as np

from c3vision.eeg.channels import Layout
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import listing

# BioSemi has no impedance check; an offset within 40 mV is the usual sign of contact.
MOST_OFFSET = 40.0
MOST_NOISE = 50.0
MOST_MAINS = 25.0
STATUS_NAMES = {"Status", "Trig1"}
_FLAT = 0.05
_CMS_IN_RANGE, _BATTERY_LOW = 1 << 20, 1 << 22


@dataclass(frozen=True)
class Electrode:
    """One scalp channel: its offset in mV; its 1 to 40 Hz noise and its mains in µV RMS."""

    name: str
    offset: float
    noise: float
    mains: float
    flat: bool

    @property
    def state(self) -> str:
        """``good``, or the first of ``flat``, ``offset``, ``noisy`` and ``mains`` that holds."""
        faults = {
            "flat": self.flat,
            "offset": abs(self.offset) > MOST_OFFSET,
            "noisy": self.noise > MOST_NOISE,
            "mains": self.mains > MOST_MAINS,
        }
        return next((name for name, holds in faults.items() if holds), "good")


def assess_electrodes(samples: Floats, layout: Layout) -> list[Electrode]:
    """Judge the scalp channels of ``(n_samples, n_channels)``, a second or more long."""
    eeg = np.nan_to_num(samples[:, layout.eeg].astype(float), posinf=0, neginf=0)
    offsets = eeg.mean(axis=0)
    eeg -= offsets
    flat = eeg.std(axis=0) < _FLAT
    # Unreferenced channels share a common mode that does no harm.
    if len(layout.eeg) > 2:
        eeg -= np.median(eeg, axis=1, keepdims=True)
    window = np.hanning(len(eeg))
    power = (
        2
        * abs(np.fft.rfft(eeg * window[:, None], axis=0)) ** 2
        / (len(eeg) * (window**2).sum())
    )
    hz = np.fft.rfftfreq(len(eeg), 1 / layout.sfreq)
    noise = np.sqrt(power[(hz >= 1) & (hz <= 40)].sum(axis=0))
    mains = np.sqrt(power[(abs(hz - 50) <= 1.5) | (abs(hz - 60) <= 1.5)].sum(axis=0))
    columns = (offsets / 1000).tolist(), noise.tolist(), mains.tolist(), flat.tolist()
    return list(map(Electrode, layout.eeg_names, *columns))


def summarise_electrodes(electrodes: list[Electrode]) -> str:
    """Count the good electrodes and name the others."""
    faulty = [f"{e.name} ({e.state})" for e in electrodes if e.state != "good"]
    text = f"{len(electrodes) - len(faulty)} of {len(electrodes)} electrodes are good"
    return f"{text}; check {listing(faulty, 12)}." if faulty else f"{text}."


def amplifier_flags(samples: Floats, layout: Layout) -> dict[str, bool]:
    """Read a BioSemi's Status word, as names of states and whether each is fine.

    Sources disagree on the polarity of the CMS bit; this follows BioSemi's own table.
    It is only ever shown, and never a reason to discard data.
    """
    channels = [at for at, name in enumerate(layout.names) if name in STATUS_NAMES]
    if not channels:
        return {}
    status = np.nan_to_num(samples[:, channels[0]]).astype(int)
    in_range = bool((status & _CMS_IN_RANGE).all())
    low = bool((status & _BATTERY_LOW).any())
    return {
        "CMS in range" if in_range else "CMS out of range": in_range,
        "Battery low" if low else "Battery fine": not low,
    }
