"""Making a block's pictures alike in shape and brightness."""

from collections.abc import Sequence

import cv2
import numpy as np

from c3vision.utils.arrays import Floats, Pixels

_GREY = 110
_LEVELS = np.arange(256) / 255
# sRGB: the light that each level gives, and each colour's share of luminance.
_LIGHT = np.where(
    _LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4
)
_SHARES = (0.2126, 0.7152, 0.0722)
# Candidate mappings of levels, from all black through unchanged to all white.
_FADES = np.linspace(-1, 1, 511)[:, None]
_TABLES = np.round(255 * (_LEVELS * (1 - abs(_FADES)) + np.maximum(_FADES, 0))).astype(
    np.uint8
)
_TABLE_LIGHT = _LIGHT[_TABLES]


def prepare(
    pictures: Sequence[Pixels], even_luminance: bool
) -> tuple[list[Pixels], int]:
    """Pad pictures to squares, and bring each to the mean luminance of them all.

    Flicker in luminance is what makes flashing dangerous, and it drowns the P3.

    Returns
    -------
    pictures : list of ndarray, shape (side, side, 3)
        The pictures to show.
    background : int
        The grey level of the padding, for the rest of the screen.
    """
    background = _GREY
    if even_luminance and pictures:
        histograms = np.array([_histogram(picture) for picture in pictures])
        background = int(np.argmin(abs(_LIGHT - np.mean(histograms @ _LIGHT))))
        misses = abs(histograms @ _TABLE_LIGHT.T - _LIGHT[background])
        # Among equals, as for a black picture, take the mapping that changes least.
        best = np.argmin(misses + 1e-6 * abs(_FADES.T), axis=1)
        pictures = [
            np.asarray(cv2.LUT(picture, table), np.uint8)
            for picture, table in zip(pictures, _TABLES[best], strict=True)
        ]
    return [_pad(picture, background) for picture in pictures], background


def _histogram(picture: Pixels) -> Floats:
    counts = [
        cv2.calcHist([picture], [at], None, [256], [0, 256]).ravel() for at in range(3)
    ]
    return np.asarray(np.dot(_SHARES, counts) / (picture.size / 3))


def _pad(picture: Pixels, grey: int) -> Pixels:
    height, width, _ = picture.shape
    side = max(height, width)
    square = np.full((side, side, 3), grey, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = picture
    return square
