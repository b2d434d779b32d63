"""A scene as a dense grid of the network's patch tokens, from which chips take features.

Each pixel passes through the network once, however much the chips overlap, and `detect`
needs no second pass.
"""

import math
from functools import lru_cache

import numpy as np

from c3vision.collection.embedding import WIDTH, Embedder
from c3vision.collection.scenes.overviews import resize
from c3vision.collection.scenes.scene import Scene
from c3vision.utils.arrays import Bools, Floats, Ints, Pixels
from c3vision.utils.database import Database

#: Tokens along a chip's side, and along that of the tile that the network takes at once.
PER_CHIP, PER_TILE = 8, 14
_STEPS_PER_UNIT = 8
# Tokens that differ from the rest of their chip are its objects, and weigh more.
_SALIENCE = 1.75
# An object at the edge belongs more to the next chip.
_EDGES = np.array([0.2, 0.7, 1, 1, 1, 1, 0.7, 0.2], np.float32)
_TAPER = np.outer(_EDGES, _EDGES).ravel()

#: A row and column of tiles, the tokens as bytes, and a byte for each that has data.
Tile = tuple[int, int, bytes, bytes]


def token_side(scene: Scene) -> float:
    """Give the side of a token, in the scene's pixels."""
    return scene.chip / PER_CHIP


def grid_shape(scene: Scene) -> tuple[int, int]:
    """Count the rows and columns of tiles."""
    side = token_side(scene) * PER_TILE
    return math.ceil(scene.height / side), math.ceil(scene.width / side)


def embed_tiles(
    embedder: Embedder, rgb: Pixels, valid: Bools, side: float
) -> tuple[Floats, Bools]:
    """Give the tokens of whole tiles, at ``side`` pixels a token, and which have data."""
    patch = embedder.size // PER_TILE
    height, width = (max(1, round(n * patch / side)) for n in valid.shape)
    margins = [(0, -height % embedder.size), (0, -width % embedder.size)]
    rgb = np.pad(resize(rgb, width, height), [*margins, (0, 0)], "symmetric")
    # A token counts if the middle of its first quarter has data.
    rows, columns = (
        ((np.arange(n // patch) + 0.25) * side).astype(int) for n in rgb.shape[:2]
    )
    has_data = np.pad(valid, (0, 1))[
        np.ix_(rows.clip(max=valid.shape[0]), columns.clip(max=valid.shape[1]))
    ]
    tokens = np.zeros((*has_data.shape, WIDTH), np.float32)
    for row, column in np.ndindex(*np.floor_divide(has_data.shape, PER_TILE)):
        if has_data[tile := tile_slice(row, column)].any():
            tokens[tile] = embedder.patches(rgb[tile_slice(row, column, embedder.size)])
    return tokens, has_data


def tile_slice(row: int, column: int, side: int = PER_TILE) -> tuple[slice, slice]:
    """Index one tile of a grid."""
    return np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]


def pack(tokens: Floats) -> bytes:
    """Round tokens to 8 bits."""
    return (tokens * _STEPS_PER_UNIT).round().clip(-127, 127).astype(np.int8).tobytes()


def pool(tokens: Floats, has_data: Bools) -> Floats:
    """Describe a chip by its square of `PER_CHIP` by `PER_CHIP` tokens."""
    tokens, counted = tokens.reshape(-1, WIDTH), has_data.ravel().astype(np.float32)
    deviations = tokens - counted @ tokens / max(counted.sum(), np.float32(1))
    weights = (np.einsum("ij,ij->i", deviations, deviations) + 1e-3) ** _SALIENCE
    weights *= _TAPER * counted
    return np.asarray(weights @ tokens / (weights.sum() or 1))


class TokenGrid:
    """The stored tokens of one scene. It holds only a few rows of them at a time.

    Attributes
    ----------
    has_data : ndarray, shape (n_rows, n_columns)
        Which tokens cover data.
    side : float
        Of a token, in the scene's pixels.
    """

    def __init__(self, database: Database, scene: Scene) -> None:
        self._database, self.scene, self.side = database, scene, token_side(scene)
        # With a spare tile, the square of any chip lies within the grid.
        self.has_data: Bools = np.zeros(np.add(grid_shape(scene), 1) * PER_TILE, bool)
        query = "SELECT row, col, has_data FROM tiles WHERE file = ?"
        for row, column, flags in database.execute(query, [scene.id]):
            square = np.frombuffer(flags, bool).reshape(PER_TILE, PER_TILE)
            self.has_data[tile_slice(row, column)] = square
        self.band = lru_cache(2)(self._band)

    def window(self, row: int, column: int, side: int = PER_CHIP) -> Floats:
        """Give a square of tokens, of at most a tile's side, by its first row and column."""
        band, top = divmod(row, PER_TILE)
        parts = [self.band(band)[top : top + side, column : column + side]]
        if (rest := top + side - PER_TILE) > 0:
            parts.append(self.band(band + 1)[:rest, column : column + side])
        return np.concatenate(parts)

    def places(self, corners: Ints) -> Ints:
        """Give the first row and column of tokens of the chips with these x and y."""
        return np.asarray(np.round(corners[:, ::-1] / self.side), int)

    def features(self, corners: Ints) -> Floats:
        """Describe the chips with these x and y."""
        places = self.places(corners)
        features = np.empty((len(places), WIDTH), np.float32)
        for at in np.argsort(places[:, 0], kind="stable"):
            row, column = places[at]
            has_data = self.has_data[row : row + PER_CHIP, column : column + PER_CHIP]
            features[at] = pool(self.window(row, column), has_data)
        self.band.cache_clear()
        return features

    def _band(self, row: int) -> Floats:
        """Read one row of tiles."""
        tokens = np.zeros((PER_TILE, self.has_data.shape[1], WIDTH), np.float32)
        query = "SELECT col, tokens FROM tiles WHERE file = ? AND row = ? AND length(tokens)"
        for column, packed in self._database.execute(query, [self.scene.id, int(row)]):
            square = np.frombuffer(packed, np.int8).reshape(PER_TILE, PER_TILE, WIDTH)
            tokens[tile_slice(0, column)] = square
        tokens /= _STEPS_PER_UNIT
        return tokens
