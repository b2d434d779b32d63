"""What passes over the pipe between a session and its presenter."""

from dataclasses import dataclass, field

from c3vision.lsl import Marker
from c3vision.utils.arrays import Pixels


@dataclass(frozen=True)
class Display:
    """How to present. calibration/standard.toml explains the settings."""

    rate: float
    fixation: float
    image_size: int
    screen: int
    fullscreen: bool
    headless: bool
    photodiode: bool = False
    trigger_port: str = ""


@dataclass(frozen=True)
class Timing:
    """What the presenter measured on its screen. It is the first message."""

    refresh_rate: float
    vsync: bool
    frames_per_image: int

    @property
    def rate(self) -> float:
        """The images a second that whole frames allow."""
        return self.refresh_rate / self.frames_per_image

    def faults(self, durations: list[float]) -> list[str]:
        """Tell which images of a run were ``short``, or ``late`` after a dropped frame."""
        errors = [
            (duration - 1 / self.rate) * self.refresh_rate for duration in durations
        ]
        before = [0.0, *errors]
        return [
            "short" if own < -0.75 else "late" if before[at] > 0.75 else ""
            for at, own in enumerate(errors)
        ]

    def summary(self) -> str:
        """Say what can be relied on."""
        rate = f"{self.rate:.3g} images a second"
        if self.vsync:
            return f"{rate}, locked to a {self.refresh_rate:.1f} Hz screen"
        return f"{rate} by the software clock; with no vsync, the timing is not valid"


@dataclass(frozen=True)
class Notice:
    """A still screen, shown for ``seconds`` and then until Space if ``wait_for_key``.

    ``marks`` are places from 0 to 1 on a scale from best to worst.
    """

    text: str
    seconds: float = 0.0
    wait_for_key: bool = False
    pictures: list[Pixels] = field(default_factory=list)
    marks: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Block:
    """Square pictures to flash, each with its marker, on a grey ``background``.

    The fixation cross stays for ``tail`` seconds after the last, to keep its epoch clean.
    """

    markers: list[Marker]
    pictures: list[Pixels]
    background: int
    tail: float


@dataclass(frozen=True)
class Interrupt:
    """End the notice or block under way or, with ``stop``, act as Esc does. No reply."""

    stop: bool = False


@dataclass(frozen=True)
class Waiting:
    """Sent before a reply, as the screen begins and ceases to wait for the viewer's Space."""

    waiting: bool


@dataclass(frozen=True)
class Done:
    """The reply to a notice or block.

    Attributes
    ----------
    durations : list of float
        Seconds on the screen, for each image that was shown.
    stopped : bool
        Whether Esc has been pressed. Nothing more is shown after that.
    """

    durations: list[float]
    stopped: bool
