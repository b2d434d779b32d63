"""A collection as it lies on disk. docs/formats.md describes the files."""

import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from scipy import sparse

from c3vision.collection.groups import Groups
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import Database, PathLike, replacing

if TYPE_CHECKING:
    from PIL import Image

FORMAT_VERSION = 1
DATABASE = "collection.sqlite"
_GRAPH_PARTS = ("data", "indices", "indptr")
SCHEMA = """
CREATE TABLE items (row INTEGER PRIMARY KEY, id TEXT NOT NULL, root INTEGER);
CREATE TABLE files (
    id TEXT PRIMARY KEY, bytes INTEGER, modified INTEGER, embedder TEXT,
    embedding BLOB, thumbnail BLOB
);
"""


@dataclass(frozen=True)
class Item:
    """One thing that can be shown and ranked.

    Attributes
    ----------
    id : str
        For an image, its path below the indexed folder, with forward slashes.
    source : Path | None
        The file that holds its pixels; None if only features were indexed.
    box : tuple of int | None
        ``(x, y, width, height)`` in the source's pixels; None for a whole image.
    """

    id: str
    source: Path | None
    box: tuple[int, int, int, int] | None = None


class _Items(Sequence[Item]):
    """Makes each item when it is asked for, since there may be millions."""

    def __init__(
        self, ids: list[str], numbers: list[int | None], roots: list[Path]
    ) -> None:
        self._ids, self._numbers, self._roots = ids, numbers, roots

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, row: int) -> Item: ...
    @overload
    def __getitem__(self, row: slice) -> list[Item]: ...
    def __getitem__(self, row: int | slice) -> Item | list[Item]:
        if isinstance(row, slice):
            return [self[at] for at in range(len(self))[row]]
        item, number = self._ids[row], self._numbers[row]
        return Item(item, None if number is None else self._roots[number] / item)


class Collection:
    """An indexed database of items. Make one with `c3vision.index`.

    Attributes
    ----------
    path : Path
        Its folder.
    ids : list of str
        The items' ids, in the order of the rows of `features` and `graph`.
    items : sequence of Item
        The items, in that order.
    features : ndarray, shape (n_items, n_features)
        Centred embeddings of unit length, mapped from disk.
    graph : sparse array, shape (n_items, n_items)
        The symmetric graph of nearest neighbours.
    groups : Groups
        The graph's clusters, at every scale.
    """

    def __init__(self, path: Path, database: Database) -> None:
        self.path = path
        database.execute("BEGIN")  # One view of it, should an index run finish now.
        self._properties = database.properties()
        if "generation" not in self._properties:
            raise InputError(
                f"Indexing of {path} did not finish. Run the same `c3vision index` "
                "command again; it carries on where it stopped."
            )
        self.roots = list(map(self._locate, self._properties["roots"]))
        rows = database.execute("SELECT id, root FROM items ORDER BY row").fetchall()
        self.ids: list[str] = [row[0] for row in rows]
        self.items: Sequence[Item] = _Items(
            self.ids, [row[1] for row in rows], self.roots
        )
        self.features: Floats = self._array("features")
        edges = tuple(self._array(f"graph-{part}") for part in _GRAPH_PARTS)
        self.graph = sparse.csr_array(edges, shape=(len(rows), len(rows)))
        self.groups = Groups(
            *(self._array(f"groups-{part.name}") for part in fields(Groups))
        )

    @classmethod
    def open(cls, path: PathLike) -> "Collection":
        """Open the collection in a folder."""
        folder = Path(path)
        if not (folder / DATABASE).is_file():
            raise InputError(
                f"{folder} is not a collection. Make one with "
                "`c3vision index IMAGES --out COLLECTION`."
            )
        with closing(Database.open(folder / DATABASE, FORMAT_VERSION)) as database:
            return cls(folder.resolve(), database)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} items in {self.path}>"

    @cached_property
    def walk(self) -> Ints:
        """All rows, in an order that keeps similar items side by side."""
        places = np.argsort(self.groups.orders[0])[self.groups.cells]
        return np.argsort(
            places.astype(np.min_scalar_type(places.max())), kind="stable"
        )

    def ids_at(self, rows: Ints) -> list[str]:
        """Look up the id in each row."""
        ids: list[str] = self._id_array[rows].tolist()
        return ids

    def rows(self, ids: Iterable[str]) -> Ints:
        """Look up the row of each id, naming any that are unknown."""
        wanted = list(ids)
        try:
            return np.array([self.row_of[item] for item in wanted], np.int64)
        except KeyError:
            unknown = dict.fromkeys(item for item in wanted if item not in self.row_of)
            raise InputError(
                f"{self.path} has no item {listing(map(repr, map(str, unknown)), 5)}. "
                f"Its ids look like {self.ids[0]!r}; check that it is the right "
                "collection."
            ) from None

    @property
    def folders(self) -> list[str]:
        """The subfolders that hold items."""
        return sorted({item.rpartition("/")[0] for item in self.ids} - {""})

    def in_folders(self, folders: Iterable[str]) -> list[str]:
        """List the ids below some subfolders, each of which must hold one."""
        found: dict[str, None] = {}
        for folder in folders:
            prefix = folder.replace("\\", "/").strip("/") + "/"
            inside = [item for item in self.ids if item.startswith(prefix)]
            if not inside:
                raise InputError(
                    f"{self.path} has no images in a subfolder {folder!r}. Choose one "
                    f"of its subfolders: {listing(self.folders, 25)}."
                )
            found.update(dict.fromkeys(inside))
        return list(found)

    def token(self, item: str) -> str:
        """Name an item in a way that means nothing without this collection."""
        key = bytes.fromhex(self._properties["key"])
        return hashlib.blake2s(item.encode(), digest_size=8, key=key).hexdigest()

    def check_sources(self) -> None:
        """Make sure that there are pixels to show."""
        if not self.roots:
            raise InputError(
                f"{self.path} holds features but no images. Index it again with the "
                "image folder beside --features."
            )
        for root in self.roots:
            if not root.is_dir():
                raise InputError(
                    f"The images of {self.path} are no longer in {root}. Run "
                    f"`c3vision index NEW_FOLDER --out {self.path}`."
                )

    def source(self, item: str) -> Path | None:
        """Say which file holds an item's pixels, if any does."""
        return self.items[self.row_of[item]].source if item in self.row_of else None

    def relink(self, item: str, folder: Path) -> None:
        """Remember that the indexed folder of an item has moved."""
        if not (folder / item).is_file():
            raise InputError(
                f"There is no {item} in {folder}. Choose the folder that was indexed."
            )
        with (
            closing(Database.open(self.path / DATABASE, FORMAT_VERSION)) as database,
            database,
        ):
            (root,) = database.execute(
                "SELECT root FROM items WHERE id = ?", [item]
            ).fetchone()
            self.roots[root] = folder.resolve()
            database.set_properties(
                roots=[place_root(one, self.path) for one in self.roots]
            )

    def picture(self, item: str, size: int, enlarge: bool = True) -> "Image.Image":
        """Read an item with a longer side of ``size``, from its thumbnail if need be."""
        from c3vision.collection.images import fit_within, read_image

        image = None
        with suppress(InputError):
            image = read_image(source, size) if (source := self.source(item)) else None
        if not (image := image or self.thumbnail(item)):
            raise InputError(
                f"{self.path} has no picture of {item!r}. Index its folder."
            )
        return fit_within(image, size if enlarge else min(size, max(image.size)))

    def thumbnail(self, item: str) -> "Image.Image | None":
        """Read an item's stored thumbnail, if it has one."""
        from PIL import Image

        jpeg = self.thumbnail_jpeg(item)
        return Image.open(io.BytesIO(jpeg)).convert("RGB") if jpeg else None

    def thumbnail_jpeg(self, item: str) -> bytes:
        """Read the bytes of an item's thumbnail; none if it has none."""
        with closing(Database(self.path / DATABASE, timeout=30)) as database:
            row = database.execute(
                "SELECT thumbnail FROM files WHERE id = ?", [item]
            ).fetchone()
        return bytes(row[0]) if row else b""

    def embed(self, path: Path) -> Floats:
        """Give a picture from elsewhere features that compare with the collection's."""
        from c3vision.collection.embedding import Embedder
        from c3vision.collection.images import read_image

        if not self._properties["embedder"]:
            raise InputError(
                "This collection has your own features, so only its items can be "
                "examples."
            )
        embedder = Embedder(self._properties["weights"])
        if embedder.name != self._properties["embedder"]:
            raise InputError(
                "This collection was made with another network. Run `c3vision index` "
                "again."
            )
        try:
            return np.asarray(
                embedder(read_image(path, embedder.size)) - self._array("centre")
            )
        except InputError as error:
            raise InputError(f"{path.name} cannot be read: {error}.") from error

    @cached_property
    def _id_array(self) -> Any:
        return np.array(self.ids, object)

    @cached_property
    def row_of(self) -> dict[str, int]:
        """The row of each id."""
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def _locate(self, root: dict[str, str]) -> Path:
        """Find a source folder, also if it has moved together with the collection."""
        beside = (self.path / root["relative"]).resolve()
        stored = Path(root["absolute"])
        return beside if not stored.is_dir() and beside.is_dir() else stored

    def _array(self, name: str) -> Any:
        path = _array_path(self.path, name, self._properties["generation"])
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"{path} is missing or damaged. Run `c3vision index` again with "
                "--overwrite to rebuild it."
            ) from error


def place_root(root: Path, folder: Path) -> dict[str, str]:
    """Describe a source folder so that it is found if it moves with the collection."""
    same_drive = root.anchor == folder.resolve().anchor
    relative = Path(os.path.relpath(root, folder.resolve())) if same_drive else root
    return {"absolute": str(root), "relative": relative.as_posix()}


def write_arrays(
    folder: Path,
    generation: int,
    features: Floats,
    centre: Floats,
    graph: sparse.csr_array,
    groups: Groups,
) -> None:
    """Write the arrays of one index run."""
    arrays = {"features": features, "centre": centre}
    arrays |= {f"graph-{part}": getattr(graph, part) for part in _GRAPH_PARTS}
    arrays |= {f"groups-{part}": array for part, array in vars(groups).items()}
    for name, array in arrays.items():
        with replacing(_array_path(folder, name, generation)) as scratch:
            np.save(scratch, array)


def _array_path(folder: Path, name: str, generation: int) -> Path:
    """Name an array's file. Each index run writes new ones, then switches over."""
    return folder / f"{name}.{generation}.array.npy"


def remove_old_arrays(folder: Path, generation: int) -> None:
    """Delete the arrays of earlier index runs."""
    for path in folder.glob("*.array.npy"):
        if not path.name.endswith(f".{generation}.array.npy"):
            with suppress(PermissionError):  # Windows keeps what a reader has mapped.
                path.unlink()
