"""The presenter's process: it follows commands, and the viewer's keys."""

import gc
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from c3vision import lsl
from c3vision.presenter.frames import FrameClock, NoScreen, Screen, measure_timing
from c3vision.presenter.messages import Block, Display, Done, Interrupt, Notice, Waiting
from c3vision.presenter.triggers import open_port
from c3vision.utils.errors import RigError
from c3vision.utils.processes import Pipe

WARNING = """WARNING: FLASHING IMAGES

Images will flash {rate:.0f} times a second. This can trigger seizures in people with \
photosensitive epilepsy. Do not watch if you, or a close relative, have had a seizure.

Look away and press Esc at once if you feel dizzy or unwell.
Space pauses at any time.

Press Space to go on, or Esc to stop."""


class _StoppedError(Exception):
    """The viewer pressed Esc."""


def serve(pipe: Pipe, display: Display, source_id: str) -> None:
    """Present until the pipe closes, publishing markers under ``source_id``."""
    outlet = lsl.irregular_outlet(
        lsl.MARKER_STREAM, "Markers", ["marker"], "string", source_id
    )
    with closing(_open_screen(display)) as screen:
        Stage(pipe, screen, display, outlet).run()


def _open_screen(display: Display) -> Screen:
    if display.headless:
        return NoScreen()
    try:
        from c3vision.presenter.window import PsychoPyScreen

        return PsychoPyScreen(display)
    except Exception as error:  # pyglet's errors share no base class.
        raise RigError(
            f"PsychoPy could not open a window ({type(error).__name__}: {error}). Run "
            "on a screen with OpenGL, or rehearse with --headless."
        ) from error


class Stage:
    """Runs notices and blocks on a screen."""

    def __init__(
        self, pipe: Pipe, screen: Screen, display: Display, outlet: Any
    ) -> None:
        self._pipe = pipe
        self._screen = screen
        self._display = display
        self._outlet = outlet
        self._timing = measure_timing(screen, display.rate)
        self._clock = FrameClock(screen, self._timing)
        self._trigger = (
            open_port(display.trigger_port) if display.trigger_port else None
        )
        self._warned = display.headless
        self._command: Notice | Block | None = None
        self._space = self._interrupted = self._code_is_on = False
        self._durations: list[float] = []
        self._onset: float | None = None

    def run(self) -> None:
        """Answer each command, until the pipe closes."""
        self._pipe.send(self._timing)
        with suppress(_StoppedError):
            while True:
                self._frame()
                if self._command:
                    self._perform(self._command)
                    self._reply(stopped=False)
        self._screen.choose_fixation()
        self._clock.flip(self._end_image)
        self._screen.choose_notice(Notice("Stopped."))
        while True:
            if self._command:
                self._reply(stopped=True)
            with suppress(_StoppedError):
                self._frame()

    def _reply(self, stopped: bool) -> None:
        self._pipe.send(Done(self._durations, stopped))
        self._command, self._durations = None, []

    def _perform(self, command: Notice | Block) -> None:
        # The stage itself insists on this, so that no caller can leave it out.
        if not self._warned:
            self._screen.choose_notice(Notice(WARNING.format(rate=self._timing.rate)))
            self._frame()  # A key that was pressed before the warning does not count.
            self._warned = self._wait_for_space()
        if isinstance(command, Notice):
            self._show_notice(command)
        else:
            self._show_block(command)

    def _show_notice(self, notice: Notice) -> None:
        self._screen.choose_notice(notice)
        self._hold(notice.seconds)
        if notice.wait_for_key and not self._display.headless:
            prompt = f"{notice.text}\n\nPress Space when you are ready."
            self._screen.choose_notice(replace(notice, text=prompt))
            self._wait_for_space()
        elif self._space:
            self._pause()

    def _show_block(self, block: Block) -> None:
        self._screen.choose_fixation()
        began = time.perf_counter()
        self._frame()
        self._screen.load(block.pictures, block.background)
        gc.collect()
        self._hold(max(0.3, self._display.fixation - (time.perf_counter() - began)))
        gc.disable()  # A collection can take longer than a frame.
        try:
            for number, marker in enumerate(block.markers):
                while self._space and not self._interrupted:
                    self._fixate(block.tail)
                    self._pause()
                    self._fixate(self._display.fixation)
                if self._interrupted:
                    break
                self._show_image(number, marker)
        finally:
            gc.enable()
        self._fixate(block.tail)

    def _show_image(self, number: int, marker: lsl.Marker) -> None:
        n_frames = self._timing.frames_per_image
        for frame in range(n_frames):
            self._screen.choose_picture(number, lit=frame < n_frames / 2)
            self._frame(None if frame else partial(self._begin_image, marker))

    def _fixate(self, seconds: float) -> None:
        """Show the cross for the full time, which the last epochs need."""
        self._screen.choose_fixation()
        end = time.perf_counter() + seconds
        self._frame(self._end_image)
        while time.perf_counter() < end:
            self._frame()

    def _pause(self) -> None:
        self._screen.choose_notice(
            Notice("Paused.\n\nPress Space to go on, or Esc to stop.")
        )
        # An interrupt ends the wait, but not the viewer's wish for a pause.
        self._space = not self._wait_for_space()

    def _wait_for_space(self) -> bool:
        """Wait for a new press of Space or an interrupt, and tell whether it was Space."""
        self._space = False
        self._pipe.send(Waiting(True))
        while not (self._space or self._interrupted):
            self._frame()
        self._pipe.send(Waiting(False))
        pressed, self._space = self._space, False
        return pressed

    def _hold(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end and not self._interrupted:
            self._frame()

    def _frame(self, on_flip: Callable[[], None] | None = None) -> None:
        """Show one frame, and take any key or message. Space is kept until it is acted on."""
        self._clock.flip(on_flip)
        if self._trigger and self._code_is_on and not on_flip:
            self._trigger(0)
            self._code_is_on = False
        keys = self._screen.keys()
        self._space |= "space" in keys
        message = self._pipe.recv() if self._pipe.poll() else None
        if isinstance(message, Interrupt):
            self._interrupted = True
        elif message:
            self._command, self._interrupted = message, False
        if "escape" in keys or message == Interrupt(stop=True):
            raise _StoppedError

    def _begin_image(self, marker: lsl.Marker) -> None:
        now = lsl.now()
        if self._trigger:
            self._trigger(marker.code)
            self._code_is_on = True
        self._outlet.push_sample([str(marker)], now)
        self._end_image()
        self._onset = now

    def _end_image(self) -> None:
        if self._onset is not None:
            self._durations.append(lsl.now() - self._onset)
            self._onset = None
