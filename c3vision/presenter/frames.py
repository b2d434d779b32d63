"""Counting frames, on screens that wait for the refresh and on those that do not."""

import time
from collections.abc import Callable
from itertools import pairwise
from statistics import median
from typing import Protocol

from c3vision.presenter.messages import Notice, Timing
from c3vision.utils.arrays import Pixels
from c3vision.utils.processes import sleep_until

_SOFTWARE_RATE = 60.0
_FASTEST_SCREEN = 600.0


class Screen(Protocol):
    """Something to draw on. What was chosen last stays until the next choice."""

    def load(self, pictures: list[Pixels], background: int) -> None:
        """Make a block's pictures ready to draw."""

    def choose_picture(self, number: int, lit: bool) -> None:
        """Show a loaded picture from the next flip on, with the photodiode's patch lit or not."""

    def choose_fixation(self) -> None:
        """Show the fixation cross from the next flip on."""

    def choose_notice(self, notice: Notice) -> None:
        """Show a notice from the next flip on."""

    def flip(self, on_flip: Callable[[], None] | None = None) -> None:
        """Draw a frame, and call back as it appears."""

    def keys(self) -> list[str]:
        """Return the keys pressed since the last call."""

    def close(self) -> None:
        """Give the screen back."""


class NoScreen:
    """The screen of a headless run: it keeps time and shows nothing."""

    def load(self, pictures: list[Pixels], background: int) -> None:
        """Do nothing."""

    def choose_picture(self, number: int, lit: bool) -> None:
        """Do nothing."""

    def choose_fixation(self) -> None:
        """Do nothing."""

    def choose_notice(self, notice: Notice) -> None:
        """Do nothing."""

    def flip(self, on_flip: Callable[[], None] | None = None) -> None:
        """Call back at once."""
        if on_flip:
            on_flip()

    def keys(self) -> list[str]:
        """Return no keys."""
        return []

    def close(self) -> None:
        """Do nothing."""


def measure_timing(screen: Screen, rate: float) -> Timing:
    """Measure the refresh rate, and whether flips wait for it.

    A quick renderer with no vsync can pass for a fast monitor. What tells them apart
    is that idling for a part of each frame slows only the former.
    """

    def period(idle: float) -> float:
        times = []
        for _ in range(40):
            time.sleep(idle)
            screen.flip()
            times.append(time.perf_counter())
        return median(b - a for a, b in pairwise(times[10:]))

    free = period(0)
    vsync = free > 1 / _FASTEST_SCREEN and abs(period(free / 3) - free) < 0.03 * free
    refresh_rate = 1 / free if vsync else _SOFTWARE_RATE
    return Timing(refresh_rate, vsync, max(1, round(refresh_rate / rate)))


class FrameClock:
    """Flips once a frame. Without vsync it sleeps to deadlines that do not drift."""

    def __init__(self, screen: Screen, timing: Timing) -> None:
        self._screen = screen
        self._vsync = timing.vsync
        self._period = 1 / timing.refresh_rate
        self._due = 0.0

    def flip(self, on_flip: Callable[[], None] | None = None) -> None:
        """Show the next frame."""
        if not self._vsync:
            # After a stall, catching up would cut the next images short.
            self._due = max(
                self._due + self._period, time.perf_counter() - self._period / 2
            )
            sleep_until(self._due)
        self._screen.flip(on_flip)
