"""Which channels of a source are scalp EEG, and what they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from c3vision.utils.errors import InputError, listing

# BioSemi's standard 64-channel cap, in the order A1..A32, B1..B32.
BIOSEMI64 = tuple(
    """
    Fp1 AF7 AF3 F1 F3 F5 F7 FT7 FC5 FC3 FC1 C1 C3 C5 T7 TP7
    CP5 CP3 CP1 P1 P3 P5 P7 P9 PO7 PO3 O1 Iz Oz POz Pz CPz
    Fpz Fp2 AF8 AF4 AFz Fz F2 F4 F6 F8 FT8 FC6 FC4 FC2 FCz Cz
    C2 C4 C6 T8 TP8 CP6 CP4 CP2 P2 P4 P6 P8 P10 PO8 PO4 O2
    """.split()  # noqa: SIM905
)
BIOSEMI64_LABELS = tuple(f"{bank}{pin}" for bank in "AB" for pin in range(1, 33))

# Many sources call every channel EEG, so the name has a say too.
_NOT_EEG = re.compile(
    r"(trig(ger)?|status|sti(m)?|markers?|events?|exg?|aux|erg|gsr|resp|plet|temp|ana"
    r"|counter|battery|validation|time(stamps?)?|packet|sample|(acc|gyr)[a-z]*)"
    r"[ _-]?(\d*|[xyz])|.*(eog|ecg|ekg|emg|aux).*",
    re.IGNORECASE,
)
_OLD_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}


@dataclass(frozen=True)
class Layout:
    """The channels of a source.

    Attributes
    ----------
    source : str
        What to call the source in a message.
    sfreq : float
        Samples a second.
    names : tuple of str
        Every channel, in the source's order.
    eeg : tuple of int
        The positions of the scalp channels among them.
    labels : tuple of str
        What the source itself calls them.
    """

    source: str
    sfreq: float
    names: tuple[str, ...]
    eeg: tuple[int, ...]
    labels: tuple[str, ...] = ()

    @classmethod
    def describe(
        cls, source: str, sfreq: float, labels: Sequence[str], kinds: Sequence[str]
    ) -> "Layout":
        """Interpret a source's labels and channel types, either of which may be empty."""
        names = [label.strip() or f"Ch{at + 1}" for at, label in enumerate(labels)]
        labels = tuple(names)
        # With a third bank, BioSemi's A and B electrodes sit elsewhere on the head.
        if set(BIOSEMI64_LABELS) <= set(names) and "C32" not in names:
            cap = dict(zip(BIOSEMI64_LABELS, BIOSEMI64, strict=True))
            names = [cap.get(name, name) for name in names]
        eeg = tuple(
            at
            for at, (name, kind) in enumerate(zip(names, kinds, strict=True))
            if kind.casefold() in {"", "eeg"} and not _NOT_EEG.fullmatch(name)
        )
        if not eeg:
            raise InputError(
                f"{source} has no EEG among its channels ({listing(names)}). Choose "
                "a source with channels of type EEG."
            )
        return cls(source, float(sfreq), _unique(names), eeg, labels)

    @property
    def eeg_names(self) -> tuple[str, ...]:
        """The names of the scalp channels."""
        return tuple(self.names[at] for at in self.eeg)

    def summary(self, simulated: bool) -> str:
        """Say what the source sends."""
        text = f"{self.source}: {len(self.eeg)} EEG channels at {self.sfreq:g} Hz"
        return f"{text}, simulated" if simulated else text

    def with_cap(self, cap: dict[str, str]) -> "Layout":
        """Rename channels by their labels, and take exactly those as the scalp channels."""
        position = {_key(label): at for at, label in enumerate(self.labels)}
        if missing := [label for label in cap if _key(label) not in position]:
            raise InputError(
                f"{self.source} has no channel {listing(missing)}; it has "
                f"{listing(self.labels)}. Correct the labels in the cap's table."
            )
        renamed = {position[_key(label)]: name for label, name in cap.items()}
        names = tuple(renamed.get(at, label) for at, label in enumerate(self.labels))
        return replace(self, names=_unique(names), eeg=tuple(sorted(renamed)))

    def pick(self, wanted: Sequence[str]) -> list[int]:
        """Find a model's channels by name, whatever their order or letter case."""
        position = {_key(name): at for at, name in enumerate(self.names)}
        if missing := [name for name in wanted if _key(name) not in position]:
            raise InputError(
                f"{self.source} lacks {len(missing)} of the model's {len(wanted)} "
                f"channels ({listing(missing)}); it has {listing(self.eeg_names)}. "
                "Use a model that was calibrated with this cap."
            )
        return [position[_key(name)] for name in wanted]


def _unique(names: Sequence[str]) -> tuple[str, ...]:
    counts = Counter(map(_key, names))
    return tuple(
        name if counts[_key(name)] == 1 else f"{name}-{at + 1}"
        for at, name in enumerate(names)
    )


def _key(name: str) -> str:
    """Drop the ways in which programs dress up one electrode's name."""
    key = re.sub(r"^eeg[ _-]+|-ref$|\.+$", "", name.casefold())
    return _OLD_NAMES.get(key, key)


def unit_scale(unit: str) -> float:
    """Read a unit that a user has given."""
    if unit.casefold() not in {"v", "mv", "uv", "µv".casefold()}:
        raise InputError(f"There is no unit {unit!r}. Choose one of V, mV, uV.")
    return microvolts_per_unit(unit)


def microvolts_per_unit(unit: str) -> float:
    """Read an LSL channel's unit, which by convention is microvolts if not stated."""
    # MNE-LSL states a power of ten of the volt.
    scales = {"v": 1e6, "volt": 1e6, "0": 1e6, "mv": 1e3, "millivolt": 1e3, "-3": 1e3}
    return scales.get(unit.strip().casefold().removesuffix("s"), 1.0)
