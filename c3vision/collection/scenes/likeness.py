"""Scoring every token of a scene: by likeness to examples, or by how much it stands out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy import ndimage

from c3vision.collection import images
from c3vision.collection.embedding import Embedder
from c3vision.collection.scenes import tokens
from c3vision.collection.scenes.chips import whitening
from c3vision.collection.scenes.tokens import PER_CHIP, PER_TILE, TokenGrid
from c3vision.utils.arrays import Bools, Floats, unit
from c3vision.utils.errors import InputError

_SHRINKAGE = 3
_N_SAMPLES, _N_BANDS = 40_000, 200
_BLUR = 0.6
# In tokens: the least spread of an example, and that of a point, whose size is unknown.
_LEAST_SPREAD, _POINT_SPREAD = 0.4, 0.6

#: From a row of tiles, and which of its tokens have data, to a value for each token.
Score = Callable[[Floats, Bools], Floats]


@dataclass(frozen=True)
class Example:
    """Tokens of shape ``(n, WIDTH)``, and the weight of each."""

    tokens: Floats
    weights: Floats


def example_in_scene(grid: TokenGrid, geometry: object) -> Example:
    """Take the tokens under a point or polygon, in pixels."""
    bounds = shapely.bounds(geometry).reshape(2, 2)[:, ::-1] / grid.side
    centre, size = bounds.mean(axis=0), bounds[1] - bounds[0]
    last = np.subtract(grid.has_data.shape, PER_TILE)
    row, column = corner = np.clip(centre - PER_TILE / 2, 0, last).astype(int)
    has_data = grid.has_data[row : row + PER_TILE, column : column + PER_TILE]
    spread = size / 4 if size.any() else np.full(2, _POINT_SPREAD)
    weights = _bell(centre - corner, spread) * has_data
    if weights.sum() < 0.05:
        x, y = centre[::-1] * grid.side
        raise InputError(
            f"The example at pixel {x:.0f}, {y:.0f} of {grid.scene.id} lies where "
            "there is no data, or outside the indexed area. Remove it."
        )
    return _example(grid.window(row, column, PER_TILE), weights)


def _picture_tokens(embedder: Embedder, path: Path, chip: int) -> tuple[Floats, Floats]:
    """Embed a picture at a scene's scale, or smaller to fit a chip; give its size in tokens too."""
    image = images.read_example(path, chip)
    image = images.fit_within(image, min(chip, max(image.size)))
    side, size = chip / PER_CHIP, np.array(image.size[::-1])
    # Mirrored surroundings would repeat the object, so it is set on its border's colour.
    pixels = np.asarray(image)
    border = np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    canvas = np.empty((int(PER_TILE * side),) * 2 + (3,), np.uint8)
    canvas[:] = np.median(border, axis=0)
    top, left = (len(canvas) - size) // 2
    canvas[top : top + size[0], left : left + size[1]] = pixels
    square, _ = tokens.embed_tiles(
        embedder, canvas, np.ones(canvas.shape[:2], bool), side
    )
    return square, size / side


def example_from_picture(embedder: Embedder, path: Path, chip: int) -> Example:
    """Take the tokens at the middle of a picture."""
    square, size = _picture_tokens(embedder, path, chip)
    return _example(square, _bell(np.full(2, PER_TILE / 2), size / 5))


def describe_picture(embedder: Embedder, path: Path, chip: int) -> Floats:
    """Describe a picture as if it were a chip."""
    square, _ = _picture_tokens(embedder, path, chip)
    middle = slice(margin := (PER_TILE - PER_CHIP) // 2, PER_TILE - margin)
    return tokens.pool(square[middle, middle], np.ones((PER_CHIP, PER_CHIP), bool))


def likeness_to(examples: list[Example], grids: list[TokenGrid]) -> Score:
    """Make the score that is about 1 for tokens like the examples, and 0 for most."""
    samples = _sample(grids, lambda band, has_data: band)
    centre, matrix = samples.mean(axis=0), whitening(samples, _SHRINKAGE)

    def whiten(some: Floats) -> Floats:
        return unit((some - centre) @ matrix)

    looks = np.array([example.weights @ whiten(example.tokens) for example in examples])
    template = unit(unit(looks).mean(axis=0))
    template = (template / max(float(np.mean(looks @ template)), 1e-6)).astype(
        np.float32
    )
    return lambda band, has_data: whiten(band) @ template


def oddness(grids: list[TokenGrid]) -> Score:
    """Make the score that is 1 for the few tokens least like their surroundings, and 0 for most."""

    def contrast(band: Floats, has_data: Bools) -> Floats:
        sums, counts = (
            ndimage.uniform_filter1d(
                values.sum(axis=0, dtype=np.float32), PER_TILE, axis=0
            )
            for values in (band * has_data[..., None], has_data[..., None])
        )
        return np.asarray(np.linalg.norm(band - sums / counts.clip(1e-3), axis=-1))

    usual, rare = np.percentile(_sample(grids, contrast), [50, 99.5])
    return lambda *band: (contrast(*band) - usual) / max(rare - usual, 1e-6)


def score_map(grid: TokenGrid, score: Score) -> Floats:
    """Score all tokens of a scene; those with no data get 0."""
    scores = np.zeros(grid.has_data.shape, np.float32)
    for band in _bands_with_data(grid):
        rows = slice(band * PER_TILE, (band + 1) * PER_TILE)
        scores[rows] = score(grid.band(band), grid.has_data[rows]) * grid.has_data[rows]
    grid.band.cache_clear()
    weights = ndimage.gaussian_filter(grid.has_data.astype(np.float32), _BLUR)
    return np.asarray(
        ndimage.gaussian_filter(scores, _BLUR) / weights.clip(1e-6) * grid.has_data
    )


def _sample(grids: list[TokenGrid], measure: Score) -> Floats:
    """Measure tokens with data from all over the scenes."""
    random, samples = np.random.default_rng(0), []
    bands = [(grid, band) for grid in grids for band in _bands_with_data(grid)]
    chosen = np.sort(random.permutation(len(bands))[:_N_BANDS])
    for grid, band in (bands[at] for at in chosen):
        has_data = grid.has_data[band * PER_TILE :][:PER_TILE]
        values = measure(grid.band(band), has_data)[has_data]
        samples.append(
            values[random.permutation(len(values))[: _N_SAMPLES // len(chosen)]]
        )
        grid.band.cache_clear()
    return np.concatenate(samples)


def _bands_with_data(grid: TokenGrid) -> Iterable[int]:
    return map(int, np.unique(np.flatnonzero(grid.has_data.any(axis=1)) // PER_TILE))


def _bell(centre: Floats, spread: Floats) -> Floats:
    offsets = np.arange(PER_TILE) + 0.5 - centre[:, None]
    down, across = np.exp(-0.5 * (offsets / spread.clip(_LEAST_SPREAD)[:, None]) ** 2)
    return np.outer(down, across)


def _example(square: Floats, weights: Floats) -> Example:
    return Example(square.reshape(PER_TILE**2, -1), weights.ravel() / weights.sum())
