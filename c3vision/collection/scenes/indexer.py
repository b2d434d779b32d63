"""Indexing scenes, block by block, so that a run can stop and carry on anywhere."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from c3vision.collection import schema
from c3vision.collection.building import Contents
from c3vision.collection.embedding import Embedder
from c3vision.collection.scenes import Chips, tokens
from c3vision.collection.scenes.chips import Placed, chip_contents, regular_grid
from c3vision.collection.scenes.overviews import Piece, make_pieces
from c3vision.collection.scenes.raster import close_rasters, open_raster
from c3vision.collection.scenes.scene import MOST_CHIPS, Scene
from c3vision.collection.scenes.shapes import read_shapes
from c3vision.collection.sources import File, Sources
from c3vision.collection.workers import Workers
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import as_path

_BLOCK_SIDE = 2500
_BLOCK_PIXELS = 12_000_000


@dataclass(frozen=True)
class _Block:
    """Rows and columns of tiles, which one job reads at once."""

    scene: Scene
    rows: range
    columns: range

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        side = tokens.token_side(self.scene) * tokens.PER_TILE
        return (
            int(self.columns.start * side),
            int(self.rows.start * side),
            min(int(self.columns.stop * side), self.scene.width),
            min(int(self.rows.stop * side), self.scene.height),
        )

    @property
    def megapixels(self) -> float:
        left, top, right, bottom = self.bounds
        return (right - left) * (bottom - top) / 1e6


_Read = tuple[_Block, tuple[list[tokens.Tile], list[Piece]] | InputError]


@dataclass
class SceneIndexer:
    """Stores the tokens and overviews of the parts of scenes that have none yet."""

    sources: Sources
    embedder: Embedder
    chips: Chips
    _scenes: dict[str, Scene] = field(default_factory=dict)
    _areas: dict[str, Any] | None = None
    _placed: list[Placed] = field(default_factory=list)

    def read(self, database: Database, workers: Workers) -> int:
        """Read what is missing, and count the scenes of which anything was."""
        try:
            self._inspect(database)
            blocks = [
                b for s in self._scenes.values() for b in self._missing(database, s)
            ]
            total = sum(block.megapixels for block in blocks)
            with progress_bar("Reading scenes", total, "megapixels") as bar:
                jobs = (
                    partial(_read_block, self.embedder, block)
                    for block in blocks
                    if block.scene.id not in self.sources.skipped
                )
                for block, result in workers.run(jobs):
                    self._store(database, block.scene.id, result)
                    bar.update(block.megapixels)
        finally:
            close_rasters()
        self._place_chips(database)
        areas = self._areas and {name: area.wkt for name, area in self._areas.items()}
        with database:
            database.set_properties(areas=areas)
        return len({block.scene.id for block in blocks} - self.sources.skipped.keys())

    def rows(self, database: Database) -> schema.Rows:
        """List the items that the collection should have."""
        return [row for placed in self._placed for row in placed.rows]

    def contents(self, database: Database) -> Contents:
        """Describe the chips."""
        return chip_contents(database, self._placed)

    def _inspect(self, database: Database) -> None:
        with progress_bar("Opening scenes", len(self.sources.files), "scenes") as bar:
            for file in self.sources.files.values():
                try:
                    self._scenes[file.id] = self._scene(database, file)
                except InputError as error:
                    self.sources.skipped[file.id] = str(error)
                bar.update()
        if self.chips.area is not None and self._scenes:
            shapes = read_shapes(as_path(self.chips.area), self._scenes, areas=True)
            self._areas = {
                name: shapely.union_all(s.geometries) for name, s in shapes.items()
            }
            for name in self._scenes.keys() - shapes.keys():
                self.sources.skipped[name] = "it lies outside --area"
                del self._scenes[name]
        n_chips = sum(
            (self._areas[name].area if self._areas else scene.width * scene.height)
            / (scene.chip * (1 - self.chips.overlap)) ** 2
            for name, scene in self._scenes.items()
        )
        if n_chips > MOST_CHIPS:
            raise InputError(
                f"That would make {n_chips:,.0f} chips, and a collection takes "
                f"{MOST_CHIPS:,}. Give a larger --chip, an --area, or fewer scenes."
            )

    def _scene(self, database: Database, file: File) -> Scene:
        """Recall a scene, or look at it afresh if it or the settings have changed."""
        path, chips = self.sources.path(file), self.chips
        with open_raster(path, chips.allow_remote) as dataset:
            # A world file, or what a VRT file names, may change while the file does not.
            others = [*map(Path, dataset.files[1:]), path.with_suffix(".prj")]
        versions = [other.stat().st_mtime_ns for other in others if other.is_file()]
        bands = list(map(str, chips.bands or []))
        recipe = [
            self.embedder.name,
            chips.size,
            bands,
            chips.stretch,
            chips.allow_remote,
            versions,
        ]
        signature = file.id, file.bytes, file.modified, json.dumps(recipe)
        known = database.execute(
            "SELECT * FROM files WHERE id = ?", [file.id]
        ).fetchone()
        if known and known[:-1] == signature:
            return Scene.restore(path, json.loads(known[-1]))
        scene = Scene.inspect(file.id, path, chips)
        with database:
            schema.forget_file(database, file.id)
            schema.remember_file(database, *signature, scene.details())
            database.set_properties(stale=True)
        return scene

    def _missing(self, database: Database, scene: Scene) -> Iterator[_Block]:
        n_rows, n_columns = tokens.grid_shape(scene)
        side = tokens.token_side(scene) * tokens.PER_TILE
        down = across = max(1, int(_BLOCK_SIDE / side))
        # A narrow block would have to decode whole rows all the same.
        if scene.in_rows:
            across = min(n_columns, max(1, int(_BLOCK_PIXELS / side**2)))
            down = max(1, down**2 // across)
        query = "SELECT row, col FROM tiles WHERE file = ?"
        done = set(database.execute(query, [scene.id]))
        for row in range(0, n_rows, down):
            for column in range(0, n_columns, across):
                block = _Block(
                    scene,
                    range(row, min(row + down, n_rows)),
                    range(column, min(column + across, n_columns)),
                )
                outline = shapely.box(*block.bounds)
                if (row, column) not in done and (
                    not self._areas
                    or self._areas[scene.id].dwithin(outline, scene.chip)
                ):
                    yield block

    def _store(
        self,
        database: Database,
        name: str,
        result: tuple[list[tokens.Tile], list[Piece]] | InputError,
    ) -> None:
        if isinstance(result, InputError):
            self.sources.skipped[name] = str(result)
            return
        tiles, pieces = ([(name, *row) for row in rows] for rows in result)
        with database:
            database.executemany("REPLACE INTO tiles VALUES (?,?,?,?,?)", tiles)
            database.executemany(
                "REPLACE INTO overviews VALUES (?,?,?,?,?,?,?)", pieces
            )
            database.set_properties(stale=True)

    def _place_chips(self, database: Database) -> None:
        for file in self.sources.readable:
            scene = self._scenes[file.id]
            corners = regular_grid(
                tokens.TokenGrid(database, scene), self.chips.overlap
            )
            if self._areas:
                shapely.prepare(area := self._areas[file.id])
                # A chip that only touches the area has none of it.
                boxes = shapely.box(*(corners + 1).T, *(corners + scene.chip - 1).T)
                corners = corners[shapely.intersects(area, boxes)]
            if len(corners):
                self._placed.append(Placed(scene, file.root, corners))
            else:
                self.sources.skipped[file.id] = "it has no data to make a chip of"


def _read_block(embedder: Embedder, block: _Block) -> _Read:
    left, top, right, bottom = block.bounds
    try:
        rgb, valid = block.scene.read((left, top, right - left, bottom - top))
    except InputError as error:
        return block, error
    side = tokens.token_side(block.scene)
    grid, has_data = tokens.embed_tiles(embedder, rgb, valid, side)
    tiles = []
    for row, column in np.ndindex(len(block.rows), len(block.columns)):
        flags = np.zeros((tokens.PER_TILE,) * 2, bool)
        if (present := has_data[at := tokens.tile_slice(row, column)]).size:
            flags = present
        packed = tokens.pack(grid[at]) if flags.any() else b""
        tiles.append((block.rows[row], block.columns[column], flags.tobytes(), packed))
    return block, (tiles, make_pieces(block.scene, left, top, rgb))
