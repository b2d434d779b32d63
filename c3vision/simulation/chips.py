"""Aerial-like pictures, drawn so that the demo needs no data set."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from c3vision.utils.arrays import Floats, Pixels
from c3vision.utils.progress import progress_bar

TARGET = "airplanes"
PRACTICE_TARGET = "tanks"
_SIDE = 224
_CANVAS = 320  # Larger than a chip, so that it can be turned to any heading.
Colour = tuple[float, float, float]


class _Canvas:
    """A patch of ground to draw on."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.pixels = np.zeros((_CANVAS, _CANVAS, 3), np.uint8)

    def noise(self, cells: int) -> Floats:
        coarse = self.random.normal(size=(cells, cells))
        return np.asarray(
            cv2.resize(coarse, (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC), float
        )

    def vary(self, colour: Colour, spread: float = 12) -> list[float]:
        shift = self.random.normal(0, spread) + self.random.normal(0, spread / 3, 3)
        return [float(level) for level in np.clip(colour + shift, 0, 255)]

    def ground(self, colour: Colour, roughness: float = 5) -> None:
        relief = sum(self.noise(cells) for cells in (4, 12, 40, 120)) * roughness
        self.pixels[:] = np.clip(np.add.outer(relief, self.vary(colour)), 0, 255)

    def shape(self, points: Floats, colour: Colour, height: float = 0) -> None:
        """Fill a polygon, which casts a shadow if it has a height."""
        fills = [(height, [35.0] * 3)] if height else []
        for shift, fill in [*fills, (0, self.vary(colour))]:
            corners = np.round((points + shift) * 16).astype(np.int32)
            cv2.fillPoly(self.pixels, [corners], fill, cv2.LINE_AA, shift=4)

    def box(
        self,
        x: float,
        y: float,
        width: float,
        depth: float,
        colour: Colour,
        height: float = 0,
    ) -> None:
        corners = np.array([[0, 0], [width, 0], [width, depth], [0, depth]])
        self.shape(np.add(corners, (x, y)), colour, height)

    def disc(
        self, x: float, y: float, radius: float, colour: Colour, height: float = 0
    ) -> None:
        angles = np.linspace(0, 2 * np.pi, 28)
        self.shape(
            radius * np.c_[np.cos(angles), np.sin(angles)] + (x, y), colour, height
        )

    def symmetric(
        self, half: list[tuple[float, float]], size: float, colour: Colour
    ) -> None:
        """Draw a craft, from one half of its outline, somewhere near the middle."""
        outline = np.array(half + [(x, -y) for x, y in reversed(half)]) * size
        turn = self.random.normal(0, 0.5)
        rotation = np.array(
            [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
        )
        self.shape(outline @ rotation + self.random.uniform(105, 215, 2), colour, 3)

    def trees(
        self, count: int, colour: Colour = (48, 84, 46), radius: float = 7
    ) -> None:
        for x, y in self.random.uniform(0, _CANVAS, (count, 2)):
            self.disc(x, y, radius * self.random.uniform(0.6, 1.3), colour, radius / 4)

    def road(self, y: float, width: float) -> None:
        self.box(0, y, _CANVAS, width, (88, 88, 92))
        for x in range(0, _CANVAS, 22):
            self.box(x, y + width / 2, 10, 0.5, (225, 225, 215))

    def car(self, x: float, y: float) -> None:
        paints = [
            (235, 235, 235),
            (30, 32, 38),
            (165, 40, 40),
            (50, 75, 150),
            (160, 165, 170),
        ]
        self.box(x, y, 15, 7, paints[self.random.integers(len(paints))], 1.5)
        self.box(x + 9, y + 1, 2, 5, (40, 50, 60))

    def photograph(self) -> Pixels:
        centre = (_CANVAS / 2, _CANVAS / 2)
        view = cv2.getRotationMatrix2D(
            centre, self.random.uniform(0, 360), self.random.uniform(1, 1.35)
        )
        view[:, 2] -= (_CANVAS - _SIDE) // 2
        chip = cv2.GaussianBlur(
            cv2.warpAffine(self.pixels, view, (_SIDE, _SIDE)), (3, 3), 0.6
        )
        grain = self.random.normal(0, 3, (_SIDE, _SIDE, 1))
        return np.asarray(
            np.clip(chip * self.random.uniform(0.85, 1.1) + grain, 0, 255), np.uint8
        )


def _airplanes(canvas: _Canvas) -> None:
    canvas.ground((135, 133, 128), 3)
    canvas.box(0, canvas.random.uniform(60, 260), _CANVAS, 1.5, (220, 195, 70))
    half = [
        (1, 0),
        (0.85, 0.09),
        (0.25, 0.1),
        (-0.25, 0.95),
        (-0.4, 0.95),
        (-0.15, 0.1),
    ]
    half += [(-0.7, 0.07), (-0.95, 0.38), (-1.05, 0.38), (-0.97, 0)]
    for _ in range(canvas.random.integers(1, 3)):
        canvas.symmetric(half, canvas.random.uniform(34, 55), (238, 238, 242))


def _tanks(canvas: _Canvas) -> None:
    canvas.ground((158, 143, 118))
    step = canvas.random.uniform(55, 85)
    for x, y in np.mgrid[40:300:step, 40:300:step].reshape(2, -1).T:
        if canvas.random.random() < 0.8:
            canvas.disc(x, y, step * 0.36, (228, 228, 222), 5)
            canvas.disc(x, y, 2, (130, 130, 130))


def _boats(canvas: _Canvas) -> None:
    canvas.ground((32, 72, 98), 2)
    for _ in range(canvas.random.integers(2, 5)):
        hull = [(1, 0), (0.7, 0.17), (0.3, 0.24), (-0.9, 0.22)]
        canvas.symmetric(hull, canvas.random.uniform(14, 32), (222, 215, 205))


def _fields(canvas: _Canvas) -> None:
    crops = [(104, 138, 68), (176, 160, 98), (126, 98, 72), (72, 112, 60)]
    canvas.ground(crops[0])
    for y in np.sort(np.r_[0, canvas.random.uniform(40, 280, 3)]):
        crop = crops[canvas.random.integers(len(crops))]
        canvas.box(0, y, _CANVAS, _CANVAS, crop)
        for furrow in np.arange(y, _CANVAS, canvas.random.uniform(5, 10)):
            canvas.box(
                0, furrow, _CANVAS, 0.8, (crop[0] - 25, crop[1] - 25, crop[2] - 20)
            )


def _forest(canvas: _Canvas) -> None:
    canvas.ground((62, 84, 50))
    canvas.trees(
        int(canvas.random.integers(300, 700)), radius=canvas.random.uniform(6, 11)
    )


def _scrub(canvas: _Canvas) -> None:
    canvas.ground((196, 174, 136), 7)
    canvas.trees(int(canvas.random.integers(40, 260)), (96, 98, 70), 3.5)


def _houses(canvas: _Canvas) -> None:
    canvas.ground((108, 130, 86))
    roofs = [(166, 92, 72), (120, 116, 118), (190, 180, 165)]
    for y in range(int(canvas.random.integers(-40, 0)), _CANVAS, 104):
        canvas.road(y, 18)
        for x, row in np.mgrid[0:_CANVAS:42, 26:70:40].reshape(2, -1).T:
            roof = roofs[canvas.random.integers(3)]
            width = canvas.random.uniform(22, 33)
            canvas.box(x, y + row, width, 26, roof, 3)
            canvas.box(
                x, y + row, width, 13, (roof[0] + 28, roof[1] + 28, roof[2] + 28)
            )
    canvas.trees(25)


def _highway(canvas: _Canvas) -> None:
    canvas.ground((130, 134, 92))
    canvas.trees(50)
    top = canvas.random.uniform(100, 140)
    for y in top, top + 44:
        canvas.road(y, 38)
        for x in canvas.random.uniform(0, _CANVAS, 4):
            canvas.car(x, y + canvas.random.choice([6, 25]))


def _parking(canvas: _Canvas) -> None:
    canvas.ground((98, 98, 102), 2)
    full = canvas.random.uniform(0.4, 0.95)
    for x, y in np.mgrid[0:_CANVAS:56, 0:_CANVAS:12].reshape(2, -1).T:
        canvas.box(x, y - 2, 38, 0.3, (205, 205, 205))
        for bay in 1, 21:
            if canvas.random.random() < full:
                canvas.car(x + bay, y)


def _river(canvas: _Canvas) -> None:
    canvas.ground((98, 122, 72), 7)
    canvas.trees(180)
    x = np.linspace(0, _CANVAS, 60)
    bank = 135 + 30 * np.sin(
        x / canvas.random.uniform(30, 70) + canvas.random.uniform(0, 6)
    )
    other = bank + canvas.random.uniform(25, 60)
    canvas.shape(np.vstack([np.c_[x, bank], np.c_[x, other][::-1]]), (58, 92, 104))


def _coast(canvas: _Canvas) -> None:
    canvas.ground((208, 192, 156), 3)
    shore = canvas.random.uniform(110, 180)
    for depth, water in (
        (0, (232, 236, 234)),
        (7, (104, 160, 160)),
        (45, (48, 108, 132)),
    ):
        edge = np.c_[np.arange(_CANVAS), shore + depth + 5 * canvas.noise(9)[0]]
        canvas.shape(np.vstack([edge, [[_CANVAS, _CANVAS], [0, _CANVAS]]]), water)


def _warehouses(canvas: _Canvas) -> None:
    canvas.ground((132, 130, 126), 3)
    for x, y in np.mgrid[20:300:100, 20:300:140].reshape(2, -1).T:
        width, depth = canvas.random.uniform([55, 70], [85, 125])
        canvas.box(x, y, width, depth, (196, 202, 208), 5)
        for along, across in canvas.random.uniform(0.1, 0.8, (5, 2)):
            canvas.box(x + along * width, y + across * depth, 5, 5, (130, 135, 140), 1)


_KINDS: dict[str, tuple[Callable[[_Canvas], None], float]] = {
    TARGET: (_airplanes, 0.04),
    PRACTICE_TARGET: (_tanks, 0.05),
    "boats": (_boats, 0.05),
    "fields": (_fields, 0.14),
    "forest": (_forest, 0.12),
    "scrub": (_scrub, 0.10),
    "houses": (_houses, 0.12),
    "highway": (_highway, 0.08),
    "parking": (_parking, 0.07),
    "river": (_river, 0.08),
    "coast": (_coast, 0.08),
    "warehouses": (_warehouses, 0.07),
}


def draw_chips(folder: Path, count: int = 1000, seed: int = 0) -> None:
    """Draw about ``count`` chips, into a subfolder for each kind of scene."""
    canvas = _Canvas(np.random.default_rng(seed))
    with progress_bar("Drawing images", count, "images") as bar:
        for kind, (draw, share) in _KINDS.items():
            (folder / kind).mkdir(parents=True)
            for number in range(round(share * count)):
                draw(canvas)
                Image.fromarray(canvas.photograph()).save(
                    folder / kind / f"{number:03}.jpg", quality=90
                )
                bar.update()
