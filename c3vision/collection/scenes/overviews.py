"""Reduced copies of scenes, kept in the collection, for quick views at any scale."""

import math
from contextlib import closing, suppress
from pathlib import Path

import cv2
import numpy as np

from c3vision.collection.items import Box
from c3vision.collection.scenes.scene import Scene
from c3vision.utils.arrays import Pixels
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError

LEVELS = (4, 16, 64)
_PIECE = 640
# A view may be this much coarser than the screen, which nobody sees.
_SLACK = 1.3

#: A level, then x, y, width and height in the scene's pixels, then a JPEG.
Piece = tuple[int, int, int, int, int, bytes]


def make_pieces(scene: Scene, x: int, y: int, rgb: Pixels) -> list[Piece]:
    """Reduce and compress a block of a scene whose corner is at ``x`` and ``y``."""
    height, width, _ = rgb.shape
    pieces: list[Piece] = []
    for level in (1, *LEVELS) if scene.sequential else LEVELS:
        rgb = resize(rgb, math.ceil(width / level), math.ceil(height / level))
        scale_y, scale_x = height / rgb.shape[0], width / rgb.shape[1]
        options = [cv2.IMWRITE_JPEG_QUALITY, 95 if level == 1 else 85]
        for top in range(0, rgb.shape[0], _PIECE):
            for left in range(0, rgb.shape[1], _PIECE):
                part = rgb[top : top + _PIECE, left : left + _PIECE]
                x0, x1 = (round((left + at) * scale_x) for at in (0, part.shape[1]))
                y0, y1 = (round((top + at) * scale_y) for at in (0, part.shape[0]))
                jpeg = cv2.imencode(
                    ".jpg", cv2.cvtColor(part, cv2.COLOR_RGB2BGR), options
                )[1]
                pieces.append((level, x + x0, y + y0, x1 - x0, y1 - y0, jpeg.tobytes()))
    return pieces


def draw_view(database: Path, scene: Scene, box: Box, scale: float) -> Pixels:
    """Draw a box at ``scale`` of the scene's pixels to one, from the quickest copy that will do."""
    x, y, width, height = box
    size = max(1, round(width / scale)), max(1, round(height / scale))
    level = max((one for one in LEVELS if one <= scale * _SLACK), default=1)
    if level == 1 and not scene.sequential:
        with suppress(InputError):  # If the file has gone, an overview has to do.
            return resize(scene.read(box)[0], *size)
        level = LEVELS[0]
    canvas = np.zeros(
        (math.ceil(height / level), math.ceil(width / level), 3), np.uint8
    )
    with closing(Database(database, timeout=30)) as connection:
        pieces = connection.execute(
            """SELECT x, y, width, height, jpeg FROM overviews WHERE file = ? AND level = ?
            AND y BETWEEN ? AND ? AND y + height > ? AND x < ? AND x + width > ?""",
            [scene.id, level, y - _PIECE * level, y + height, y, x + width, x],
        )
        for left, top, across, down, jpeg in pieces:
            x0, x1 = (round((left + at - x) / level) for at in (0, across))
            y0, y1 = (round((top + at - y) / level) for at in (0, down))
            target = canvas[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
            decoded = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            if target.size and decoded is not None:
                piece = resize(np.asarray(decoded, np.uint8), x1 - x0, y1 - y0)
                piece = piece[max(-y0, 0) :, max(-x0, 0) :]
                target[:] = piece[: target.shape[0], : target.shape[1]]
    return resize(canvas, *size)


def resize(rgb: Pixels, width: int, height: int) -> Pixels:
    """Scale a picture, averaging when it shrinks."""
    if rgb.shape[:2] == (height, width):
        return rgb
    method = cv2.INTER_AREA if width < rgb.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(rgb, (width, height), interpolation=method), np.uint8)
