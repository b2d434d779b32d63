"""Where chips lie, and how they become a collection's contents."""

from dataclasses import dataclass

import cv2
import numpy as np

from c3vision.collection.building import Contents
from c3vision.collection.embedding import WIDTH
from c3vision.collection.items import PART, WHOLE
from c3vision.collection.scenes import chip_id
from c3vision.collection.scenes.scene import Scene
from c3vision.collection.scenes.tokens import PER_CHIP, TokenGrid
from c3vision.collection.schema import Rows
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.database import Database
from c3vision.utils.progress import progress_bar

_N_FEATURES = 192
# Whitening brings out small objects against the kind of ground, which varies far more.
# This many mean variances are added to each, so that noise is not brought out too.
_SHRINKAGE = 6
_MOST_SAMPLES = 50_000
_LEAST_TOKENS = 4


@dataclass(frozen=True)
class Placed:
    """The x and y of some chips of one scene, which lies in source folder ``root``."""

    scene: Scene
    root: int
    corners: Ints

    @property
    def rows(self) -> Rows:
        """The chips' ids, each with the number of the folder."""
        name, side = self.scene.id, self.scene.chip
        return [
            (chip_id(name, x, y, side), self.root) for x, y in self.corners.tolist()
        ]


def regular_grid(grid: TokenGrid, overlap: float) -> Ints:
    """Cover the data of a scene with chips. The last of a row moves in, to be whole."""
    scene = grid.scene
    step = max(1, round(scene.chip * (1 - overlap)))
    xs, ys = (
        np.append(np.arange(0, side - scene.chip, step), max(0, side - scene.chip))
        for side in (scene.width, scene.height)
    )
    corners = np.column_stack([np.tile(xs, len(ys)), np.repeat(ys, len(xs))])
    square, edge = (PER_CHIP, PER_CHIP), cv2.BORDER_CONSTANT
    sums = cv2.boxFilter(
        grid.has_data.view(np.uint8), -1, square, None, (0, 0), False, edge
    )
    counts = np.asarray(sums)[*grid.places(corners).T]
    return np.asarray(corners[counts >= np.clip(counts.max(), 1, _LEAST_TOKENS)])


def whitening(samples: Floats, shrinkage: float) -> Floats:
    """Give the matrix that evens out the variances of samples, strongest direction first."""
    centred = samples - samples.mean(axis=0)
    variances, directions = np.linalg.eigh((centred.T @ centred).astype(float))
    scales = (variances.clip(0) / (variances.mean() or 1) + shrinkage) ** -0.5
    return np.asarray((directions * scales)[:, ::-1], np.float32)


def chip_contents(database: Database, placed: list[Placed]) -> Contents:
    """Describe chips by the tokens in a database."""
    rows = [row for one in placed for row in one.rows]
    parts = np.array([WHOLE], PART).repeat(len(rows))
    pooled, start = np.empty((len(rows), WIDTH), np.float32), 0
    with progress_bar("Describing chips", len(rows), "chips") as bar:
        for number, one in enumerate(placed):
            span = slice(start, start := start + len(one.corners))
            pooled[span] = TokenGrid(database, one.scene).features(one.corners)
            parts["file"][span] = number
            parts["box"][span, :2], parts["box"][span, 2:] = one.corners, one.scene.chip
            bar.update(len(one.corners))
    samples = pooled[:: len(rows) // _MOST_SAMPLES + 1]
    projection = whitening(samples, _SHRINKAGE)[:, :_N_FEATURES]
    files = [one.scene.id for one in placed]
    return Contents(rows, pooled @ projection, files, parts, {"projection": projection})
