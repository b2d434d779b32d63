"""Starting the processes of a sitting, and what is remembered of the rig."""

import json
import os
import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import platformdirs

from c3vision.acquisition import process
from c3vision.acquisition.messages import Found, OwnMarkers
from c3vision.acquisition.triggers import trigger_channel
from c3vision.eeg.sources import SourceSpec
from c3vision.presenter import stage
from c3vision.presenter.messages import Display, Done, Timing
from c3vision.simulation import amplifier
from c3vision.utils.errors import RigError
from c3vision.utils.processes import Child
from c3vision.utils.screen import has_screen
from c3vision.utils.storage import replacing


class Rig:
    """The child processes. The EEG is opened first, so that a fault shows before a window does.

    Attributes
    ----------
    acquisition, presenter : Child
        The processes; the presenter exists after `open_screen`.
    simulator : Child | None
        The simulated viewer, if there is one.
    found : Found
        The EEG.
    timing : Timing
        What the presenter has measured.
    """

    def __init__(
        self,
        stack: ExitStack,
        spec: SourceSpec,
        display: Display,
        simulation: amplifier.Simulation | None = None,
    ) -> None:
        if not display.headless and not has_screen():
            raise RigError(
                "There is no screen to present on. Run on one, or rehearse with "
                "--headless."
            )
        self.display = display
        self._stack = stack
        self._source_id = f"c3vision-{secrets.token_hex(8)}"
        self.acquisition = self._start("recorder", process.serve)
        self.simulator: Child | None = None
        if simulation:
            self.simulator = self._start(
                "simulator", amplifier.serve, simulation, self._source_id
            )
        self.acquisition.send(
            SourceSpec(self.simulator.receive()) if self.simulator else spec
        )
        self.found: Found = self.acquisition.receive()
        if display.trigger_port:
            trigger_channel(self.found.layout)

    def open_screen(self) -> None:
        """Start the presenter."""
        self.presenter = self._start(
            "presenter", stage.serve, self.display, self._source_id
        )
        self.timing: Timing = self.presenter.receive()
        if self.simulator:
            self.simulator.receive()

    def wait_for_presenter(
        self,
        meanwhile: Callable[[], None],
        on_waiting: Callable[[bool], None] = lambda _: None,
    ) -> Done:
        """Call ``meanwhile`` again and again, until the presenter has done what it was sent."""
        while True:
            while not self.presenter.poll():
                meanwhile()
            if isinstance(message := self.presenter.receive(), Done):
                return message
            on_waiting(message.waiting)

    def markers(self, delay: float) -> OwnMarkers:
        """Tell acquisition how to find this presenter's onsets."""
        return OwnMarkers(self._source_id, bool(self.display.trigger_port), delay)

    def _start(self, name: str, serve: Callable[..., None], *args: object) -> Child:
        return self._stack.enter_context(closing(Child(name, serve, *args)))


def rig_file() -> Path:
    """Say where this machine's measured display delays are kept."""
    return Path(
        os.environ.get("C3VISION_RIG")
        or platformdirs.user_config_path("c3vision") / "rig.json"
    )


def display_delay(display: Display, timing: Timing) -> float | None:
    """Look up the seconds from marker or trigger to light, if they have been measured."""
    return _delays().get(_setup(display, timing)) if timing.vsync else None


def store_display_delay(display: Display, timing: Timing, seconds: float) -> None:
    """Remember a measured delay for this screen, refresh rate and kind of onset."""
    delays = _delays() | {_setup(display, timing): seconds}
    with replacing(rig_file()) as scratch:
        scratch.write_text(json.dumps(delays, indent=2), encoding="utf-8")


def _setup(display: Display, timing: Timing) -> str:
    onsets = "triggers" if display.trigger_port else "markers"
    window = "full screen" if display.fullscreen else "window"
    return f"screen {display.screen}, {window}, {timing.refresh_rate:.0f} Hz, {onsets}"


def _delays() -> dict[str, float]:
    if not rig_file().exists():
        return {}
    try:
        return {
            setup: float(delay)
            for setup, delay in json.loads(rig_file().read_bytes()).items()
        }
    except (ValueError, TypeError, AttributeError) as error:
        raise RigError(
            f"{rig_file()} is damaged. Delete it, and measure the timing again."
        ) from error
