"""The low-level descriptions of items, on each of which a concept gets an SVM."""

import io
from contextlib import closing
from functools import cache

import cv2
import numpy as np
from PIL import Image

from c3vision.collection.store import Collection
from c3vision.utils.arrays import Floats, Pixels, batches
from c3vision.utils.progress import progress_bar
from c3vision.utils.threads import parallel_map

_SIDE = 96
_DISTANCES = (1, 3, 5, 7)
_N_COLOURS = 64
_WAVELENGTH, _N_SCALES, _N_ANGLES, _N_DIRECTIONS = 3.0, 3, 4, 8
_ITEMS_PER_JOB = 200


def describe_items(collection: Collection) -> dict[str, Floats]:
    """Give an array with a row for each item, for each modality that the collection has."""
    described = {"embedding": collection.features}
    if collection.roots:
        runs = batches(len(collection), _ITEMS_PER_JOB)
        jobs = parallel_map(
            lambda run: _describe(collection, collection.ids[run]), runs
        )
        with progress_bar("Describing pictures", len(collection), "items") as bar:
            for run, rows in zip(runs, jobs, strict=True):
                for name, values in zip(_VISUAL, rows, strict=True):
                    if name not in described:
                        shape = len(collection), values.shape[1]
                        described[name] = np.empty(shape, np.float32)
                    described[name][run] = values
                bar.update(len(rows[0]))
    if (sounds := _sounds(collection)) is not None:
        described["audio"] = sounds
    return described


def colour_histogram(rgb: Pixels) -> Floats:
    """Count hues, saturations and values."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, [8, 4, 4], [0, 180, 0, 256, 0, 256])
    return np.sqrt(counts.ravel() / _SIDE**2)


def correlogram(rgb: Pixels) -> Floats:
    """Give the chance that each colour is found again at some distances (Huang et al. 1997)."""
    colours = (rgb[..., 0] >> 6 << 4) | (rgb[..., 1] >> 6 << 2) | (rgb[..., 2] >> 6)
    totals = np.bincount(colours.ravel(), minlength=_N_COLOURS)
    again = [
        sum(
            np.bincount(view[step:][view[step:] == view[:-step]], minlength=_N_COLOURS)
            for view in (colours, colours.T)
        )
        for step in _DISTANCES
    ]
    return np.asarray(np.sqrt(np.array(again) / (2 * totals + 20)).ravel())


def gabor_texture(rgb: Pixels) -> Floats:
    """Give the energy at three scales and four angles, in each of 3 x 3 blocks."""
    grey, energies = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32), []
    for _ in range(_N_SCALES):
        for kernel in _gabor_kernels():
            response = abs(cv2.filter2D(grey, -1, kernel))
            energies.append(cv2.resize(response, (3, 3), interpolation=cv2.INTER_AREA))
        grey = np.asarray(cv2.pyrDown(grey), np.float32)
    return np.asarray(np.log1p(np.ravel(energies)))


def edge_directions(rgb: Pixels) -> Floats:
    """Count the directions of Canny's edges, in each of 3 x 3 blocks."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    rows, columns = np.nonzero(cv2.Canny(grey, 60, 140))
    angles = np.arctan2(down[rows, columns], across[rows, columns]) / np.pi
    directions = np.round(angles * _N_DIRECTIONS).astype(int) % _N_DIRECTIONS
    blocks = rows * 3 // _SIDE * 3 + columns * 3 // _SIDE
    return np.sqrt(
        np.bincount(blocks * _N_DIRECTIONS + directions, minlength=9 * _N_DIRECTIONS)
        / _SIDE**2
    )


_VISUAL = {
    "colour": colour_histogram,
    "correlogram": correlogram,
    "texture": gabor_texture,
    "edges": edge_directions,
}


@cache
def _gabor_kernels() -> list[Floats]:
    angles = np.arange(_N_ANGLES) * np.pi / _N_ANGLES
    kernels = [
        cv2.getGaborKernel((7, 7), 1.7, angle, _WAVELENGTH, 1, 0) for angle in angles
    ]
    return [np.asarray(kernel - kernel.mean(), np.float32) for kernel in kernels]


def _describe(collection: Collection, ids: list[str]) -> list[Floats]:
    pictures = [
        np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB").resize((_SIDE, _SIDE)))
        for jpeg in collection.thumbnail_jpegs(ids)
    ]
    return [
        np.array([describe(rgb) for rgb in pictures]) for describe in _VISUAL.values()
    ]


def _sounds(collection: Collection) -> Floats | None:
    with closing(collection.connect()) as database:
        stored = dict(
            database.execute("SELECT id, sound FROM shots WHERE sound NOT NULL")
        )
    rows = [row for row, item in enumerate(collection.ids) if item in stored]
    if not rows:
        return None
    heard = np.array(
        [np.frombuffer(stored[collection.ids[row]], "<f4") for row in rows]
    )
    sounds = np.zeros((len(collection), heard.shape[1]), np.float32)
    sounds[rows] = (heard - heard.mean(axis=0)) / (heard.std(axis=0) + 1e-6)
    return sounds
