"""The PsychoPy window. Importing this module needs a display."""

from collections.abc import Callable
from typing import Any

from PIL import Image
from psychopy import event, logging, visual

from c3vision.presenter.messages import Display, Notice
from c3vision.utils.arrays import Pixels

_WINDOW_SIZE = (1024, 768)
_START_GREY = 110


class PsychoPyScreen:
    """A `Screen` on a monitor."""

    def __init__(self, display: Display) -> None:
        logging.console.setLevel(logging.ERROR)
        self._window = window = visual.Window(
            _WINDOW_SIZE,
            screen=display.screen,
            fullscr=display.fullscreen,
            units="height",
            color=[_START_GREY] * 3,
            colorSpace="rgb255",
            allowGUI=not display.fullscreen,
            checkTiming=False,
            autoLog=False,
            title="c3vision",
        )
        window.mouseVisible = False
        self._side = min(1.0, display.image_size / window.size[1])
        self._cross = visual.ShapeStim(
            window, vertices="cross", size=0.03, fillColor="white", lineColor=None
        )
        self._text = visual.TextStim(window, height=0.032, wrapWidth=1.15)
        self._scale = visual.Rect(
            window, size=(1.0, 0.006), pos=(0, -0.2), fillColor="white"
        )
        self._ends = [
            visual.TextStim(window, text, height=0.025, pos=(x, -0.26))
            for text, x in [("best", -0.5), ("worst", 0.5)]
        ]
        corner = (-window.size[0] / window.size[1] / 2, 0.5)
        self._patches = [
            [visual.Rect(window, size=0.12, pos=corner, fillColor=colour)]
            if display.photodiode
            else []
            for colour in ("black", "white")
        ]
        # Stimuli are reused: making one for each image would exhaust memory.
        self._pictures: list[Any] = []
        self._marks: list[Any] = []
        self._chosen: list[Any] = []

    def load(self, pictures: list[Pixels], background: int) -> None:
        """Make a block's pictures ready to draw."""
        self._window.color = [background] * 3
        self._fill(pictures, self._side, [(0, 0)] * len(pictures))

    def choose_picture(self, number: int, lit: bool) -> None:
        """Show a loaded picture from the next flip on, with the photodiode's patch lit or not."""
        self._chosen = [self._pictures[number], *self._patches[lit]]

    def choose_fixation(self) -> None:
        """Show the fixation cross from the next flip on."""
        self._chosen = [self._cross, *self._patches[False]]

    def choose_notice(self, notice: Notice) -> None:
        """Show a notice from the next flip on."""
        self._window.color = [_START_GREY] * 3
        self._text.text = notice.text
        count = len(notice.pictures)
        self._text.pos = (0, 0.25 if count else 0.05)
        step = min(0.4, 1.2 / max(count, 1))
        places = [((at - (count - 1) / 2) * step, -0.08) for at in range(count)]
        self._fill(notice.pictures, 0.94 * step, places)
        self._chosen = [self._text, *self._pictures[:count]]
        while len(self._marks) < len(notice.marks):
            self._marks.append(
                visual.Rect(self._window, size=(0.008, 0.06), fillColor="gold")
            )
        for mark, place in zip(self._marks, notice.marks, strict=False):
            mark.pos = (place - 0.5, -0.2)
        if notice.marks:
            self._chosen += [
                self._scale,
                *self._ends,
                *self._marks[: len(notice.marks)],
            ]

    def flip(self, on_flip: Callable[[], None] | None = None) -> None:
        """Draw a frame, and call back as it appears."""
        for stimulus in self._chosen:
            stimulus.draw()
        if on_flip:
            self._window.callOnFlip(on_flip)
        self._window.flip()

    def keys(self) -> list[str]:
        """Return the keys pressed since the last call."""
        return list(event.getKeys())

    def close(self) -> None:
        """Give the screen back."""
        self._window.close()

    def _fill(
        self, pictures: list[Pixels], side: float, places: list[tuple[float, float]]
    ) -> None:
        while len(self._pictures) < len(pictures):
            self._pictures.append(visual.ImageStim(self._window, interpolate=True))
        for stimulus, picture, place in zip(
            self._pictures, pictures, places, strict=False
        ):
            # Arrays are not drawn faithfully.
            stimulus.image = Image.fromarray(picture)
            stimulus.size, stimulus.pos = (side, side), place
