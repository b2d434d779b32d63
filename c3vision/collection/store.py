"""An indexed collection, opened for reading."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from c3vision.collection.groups import Groups
from c3vision.collection.items import PART, WHOLE, Box, Item, Items, Parts
from c3vision.collection.schema import (
    DATABASE,
    FORMAT_VERSION,
    GRAPH_PARTS,
    array_path,
    checksum,
    place_root,
    read_column,
    read_details,
)
from c3vision.utils.arrays import Floats, Ints, Pixels
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError, failing_as, listing
from c3vision.utils.storage import PathLike, as_path, one_or_several

if TYPE_CHECKING:
    from PIL import Image
    from scipy import sparse

    from c3vision.collection.scenes.scene import Scene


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
    groups : Groups
        The graph's clusters, at every scale.
    prior : ndarray, shape (n_items,) | None
        The confidence of the detector that made the collection, if one did.
    properties : dict
        What indexing noted, as it was when the collection was opened.
    """

    def __init__(self, path: PathLike) -> None:
        folder = as_path(path)
        if not (folder / DATABASE).is_file():
            raise InputError(
                f"{folder} is not a collection. Make one with "
                "`c3vision index SOURCE --out COLLECTION`, adding --chip PX for a "
                "scene."
            )
        self.path = folder.resolve()
        with closing(self.connect()) as database, _unless_damaged(folder):
            self._load(database)

    def _load(self, database: Database) -> None:
        database.execute("BEGIN")  # One view of it, should an index run finish now.
        self.properties = database.properties()
        if "generation" not in self.properties:
            raise InputError(
                f"Indexing of {self.path} did not finish. Run the same `c3vision "
                "index` command again; it carries on where it stopped."
            )
        self.roots = list(map(self._locate, self.properties["roots"]))
        rows = database.execute("SELECT id, root FROM items ORDER BY row").fetchall()
        self.ids: list[str] = [row[0] for row in rows]
        # All at once, since a later index run deletes the files.
        self._arrays = {name: self._map(name) for name in self.properties["arrays"]}
        self.files: list[str] = self.properties["files"]
        self.root_numbers: list[int | None] = [row[1] for row in rows]
        self._items = Items(
            self.ids,
            self.root_numbers,
            self.roots,
            self.files,
            self.array("parts"),
        )
        self.items: Sequence[Item] = self._items
        self.features: Floats = self.array("features")
        self.prior: Floats | None = self.array("prior")
        known_roots = {None, *range(len(self.roots))}
        if len(self.features) != len(rows) or {*self.root_numbers} - known_roots:
            raise ValueError("the items do not match the arrays")
        self.groups = Groups(
            *(self.array(f"groups-{part.name}") for part in fields(Groups))
        )

    @classmethod
    def open(cls, path: "PathLike | Collection") -> "Collection":
        """Open the collection in a folder. One that is open already is returned."""
        return path if isinstance(path, Collection) else cls(path)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Collection of {len(self)} items in {self.path}>"

    def connect(self) -> Database:
        """Open the database, for one thread."""
        return Database.open(self.path / DATABASE, FORMAT_VERSION)

    def connect_unchanged(self) -> Database:
        """Open the database, for tables that must match the arrays."""
        (database := self.connect()).execute("BEGIN")
        if database.properties()["generation"] != self.properties["generation"]:
            database.close()
            raise InputError(f"{self.path} has been indexed again. Open it anew.")
        return database

    @cached_property
    def graph(self) -> "sparse.csr_array":
        """The symmetric graph of nearest neighbours, of shape ``(n_items, n_items)``."""
        from scipy import sparse  # Slow to import, and queries do without it.

        edges = tuple(self.array(f"graph-{part}") for part in GRAPH_PARTS)
        return sparse.csr_array(edges, shape=(len(self), len(self)))

    @property
    def kind(self) -> str:
        """How the collection was made."""
        return str(self.properties["kind"])

    @cached_property
    def parts(self) -> Parts:
        """Where each item lies in its file, as `items.PART` describes."""
        stored = self._items.parts
        return (
            np.broadcast_to(np.array(WHOLE, PART), len(self))
            if stored is None
            else stored
        )

    @property
    def chip(self) -> int:
        """The side of the first chip in pixels; 0 if the items are no chips."""
        return int(self.parts["box"][0, 2])

    @property
    def has_shots(self) -> bool:
        """Whether any items are shots of videos."""
        return "stories" in self.properties["arrays"]

    def transcripts(self, ids: Iterable[str]) -> list[str]:
        """Give what is said in some shots."""
        query = "SELECT text FROM transcripts WHERE id = ?"
        with closing(self.connect()) as database:
            return [
                (database.execute(query, [item]).fetchone() or [""])[0] for item in ids
            ]

    @cached_property
    def scenes(self) -> dict[str, "Scene"]:
        """The scenes that the chips are cut from, by id, in the order of `files`."""
        if not self.chip:
            return {}

        from c3vision.collection.scenes.scene import Scene

        _, firsts = np.unique(self.parts["file"], return_index=True)
        with closing(self.connect()) as database, _unless_damaged(self.path):
            return {
                name: Scene.restore(
                    self.roots[self.root_number(row)] / name,
                    read_details(database, name),
                )
                for name, row in zip(self.files, firsts, strict=True)
            }

    def root_number(self, row: int) -> int:
        """Say which of `roots` holds an item."""
        return self.root_numbers[row] or 0

    def file_id(self, item: str) -> str:
        """Give the path of an item's file below its indexed folder."""
        return self._items.file_id(self.row_of[item])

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
        if isinstance(ids, str):
            raise InputError(f"Give a list of ids, such as [{ids!r}].")
        wanted = list(ids)
        try:
            return np.array([self.row_of[item] for item in wanted], np.int64)
        except (KeyError, TypeError):
            unknown = dict.fromkeys(
                str(item)
                for item in wanted
                if not (isinstance(item, str) and item in self.row_of)
            )
            raise InputError(
                f"{self.path} has no item {listing(map(repr, unknown), 5)}. "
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
        for folder in one_or_several(folders):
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
        key = bytes.fromhex(self.properties["key"])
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
        if not (folder / (name := self.file_id(item))).is_file():
            raise InputError(
                f"There is no {name} in {folder}. Choose the folder that was indexed."
            )
        self.roots[self.root_number(self.row_of[item])] = folder.resolve()
        vars(self).pop("scenes", None)
        with closing(self.connect()) as database, database:
            database.set_properties(
                roots=[place_root(one, self.path) for one in self.roots]
            )

    def picture(self, item: str, size: int, enlarge: bool = True) -> "Image.Image":
        """Read an item with a longer side of ``size``, from its thumbnail if need be."""
        from c3vision.collection.images import fit_within

        image = None
        with suppress(InputError):
            image = self._read(item, size) if self.source(item) else None
        if not (image := image or self.thumbnail(item)):
            raise InputError(
                f"{self.path} has no picture of {item!r}. Index its folder."
            )
        return fit_within(image, size if enlarge else min(size, max(image.size)))

    def view(self, scene: str, box: Box, scale: float) -> Pixels:
        """Draw any box of a scene, with ``scale`` of its pixels to one."""
        from c3vision.collection.scenes.overviews import draw_view

        return draw_view(self.path / DATABASE, self.scenes[scene], box, scale)

    def thumbnail(self, item: str) -> "Image.Image | None":
        """Give a small picture of an item, if it has any."""
        from PIL import Image

        from c3vision.collection.images import THUMBNAIL_SIZE, fit_within

        if self.chip and item in self.row_of:
            return fit_within(self._read(item, THUMBNAIL_SIZE), THUMBNAIL_SIZE)
        jpeg = self.thumbnail_jpeg(item)
        with _unless_damaged(self.path):
            return Image.open(io.BytesIO(jpeg)).convert("RGB") if jpeg else None

    def thumbnail_jpeg(self, item: str) -> bytes:
        """Give the bytes of an item's thumbnail; none if it has none."""
        return self.thumbnail_jpegs([item])[0]

    def thumbnail_jpegs(self, ids: list[str]) -> list[bytes]:
        """Give the bytes of several thumbnails."""
        if self.chip:
            from c3vision.collection.images import THUMBNAIL_SIZE, encode_jpeg

            return [
                encode_jpeg(self.picture(i, THUMBNAIL_SIZE))
                if i in self.row_of
                else b""
                for i in ids
            ]
        with closing(Database(self.path / DATABASE, timeout=30)) as database:
            return read_column(database, "thumbnail", ids)

    def _read(self, item: str, size: int) -> "Image.Image":
        from PIL import Image

        from c3vision.collection.images import read_image

        found = self.items[self.row_of[item]]
        assert found.source
        if found.box:
            scale = max(1, found.box[2] / size)
            return Image.fromarray(self.view(self.file_id(item), found.box, scale))
        if found.span:
            from c3vision.collection.video.playback import key_frame

            return key_frame(self, item, size)
        return read_image(found.source, size)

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

    def array(self, name: str) -> Any:
        """Give a stored array; None if this kind of collection has none such."""
        return self._arrays.get(name)

    def _map(self, name: str) -> Any:
        path = array_path(self.path, name, self.properties["generation"])
        if not path.is_file() or checksum(path) != self.properties["arrays"][name]:
            raise InputError(
                f"{path} is missing or damaged. Run `c3vision index` again with "
                "--overwrite to rebuild it."
            )
        return np.asarray(np.load(path, mmap_mode="r"))


def _unless_damaged(folder: Path) -> AbstractContextManager[None]:
    return failing_as(
        f"{folder / DATABASE} is damaged. Restore it from a copy, or index into a new "
        "folder."
    )
