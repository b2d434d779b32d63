"""What passes over the pipe between a session and its acquisition process.

The session first sends a `SourceSpec` and is told what was `Found`; then it sends `Start`.
A `Model`, or None, may be sent at any time after that, and scores the epochs that follow.
"""

from dataclasses import dataclass
from pathlib import Path

from c3vision.decoding.model import Score
from c3vision.eeg.channels import Layout
from c3vision.eeg.epochs import EpochSettings
from c3vision.eeg.events import Classes
from c3vision.lsl import Marker
from c3vision.utils.arrays import Floats


@dataclass(frozen=True)
class Found:
    """The EEG that was found."""

    layout: Layout
    simulated: bool


@dataclass(frozen=True)
class OwnMarkers:
    """Take only expected markers, and only from the presenter with this source id.

    With ``triggers``, onsets come from the Status channel. ``delay`` is the display's.
    """

    presenter: str
    triggers: bool = False
    delay: float = 0.0


@dataclass(frozen=True)
class ForeignMarkers:
    """Take another program's markers: all of them, or only the stimuli.

    ``stream`` may also name a trigger channel of the EEG.
    """

    stream: str | None
    classes: Classes
    only_stimuli: bool


@dataclass(frozen=True)
class Start:
    """Begin. The EEG is recorded to ``header``, if there is one."""

    header: Path | None
    markers: OwnMarkers | ForeignMarkers
    ch_names: tuple[str, ...]
    settings: EpochSettings
    send_epochs: bool = False


@dataclass(frozen=True)
class Expect:
    """The presenter's next markers, each with its label."""

    labels: dict[Marker, bool | None]


@dataclass(frozen=True)
class Stop:
    """Finish what is under way, and send this back."""


@dataclass(frozen=True)
class Flowing:
    """Whether EEG is arriving. Sent at the start and on each change."""

    flowing: bool


@dataclass(frozen=True)
class Onset:
    """A stimulus, as its marker told of it, and its sample unless that fell in a gap."""

    serial: int
    text: str
    label: bool | None
    stamp: float
    sample: int | None = None
    trigger_missed: bool = False


@dataclass(frozen=True)
class Scored:
    """The outcome for one stimulus, with its epoch if that was asked for."""

    serial: int
    score: Score
    data: Floats | None


Report = Flowing | Onset | Scored
