"""Turning folders of images into a collection, a little at a time."""

import logging
import os
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock
import numpy as np

from c3vision import defaults
from c3vision.collection import images, store
from c3vision.collection.embedding import Embedder
from c3vision.collection.features import read_features
from c3vision.collection.groups import find_groups
from c3vision.collection.neighbours import find_neighbours, normalise, similarity_graph
from c3vision.utils.arrays import Floats
from c3vision.utils.errors import InputError, listing
from c3vision.utils.progress import progress_bar
from c3vision.utils.storage import Database, PathLike, check_new_folder
from c3vision.utils.tables import write_table

SKIPPED = "skipped.csv"
_LOCK = "index.lock"
_FILES_PER_COMMIT = 128

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _File:
    id: str
    root: int
    bytes: int
    modified: int


def index(
    sources: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    features: PathLike | None = None,
    weights: str = defaults.WEIGHTS,
    overwrite: bool = False,
) -> store.Collection:
    """Make a collection, or bring one up to date by reading only what changed.

    Parameters
    ----------
    sources : path-like | sequence of path-like
        Folders of images. May be empty if ``features`` is given.
    out : path-like
        The collection's folder. Unreadable files are listed in its ``skipped.csv``.
    features : path-like | None
        An .npz file with the arrays ``ids`` and ``features``, to use as embeddings.
    weights : str
        DINOv2-small, by its name on Hugging Face or as a folder.
    overwrite : bool
        Replace a collection of other items, and rebuild its arrays.
    """
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    roots = list(dict.fromkeys(Path(source).resolve() for source in given))
    folder = Path(out)
    if not roots and features is None:
        raise InputError("There is nothing to index. Give a folder, or --features.")
    if not (folder / store.DATABASE).exists():
        check_new_folder(folder)
    files, skipped = _scan(roots)
    own = None if features is None else read_features(Path(features))
    if own and roots:
        files = _described(files, own[0], skipped)
    embedder = None if own else Embedder(weights)

    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / _LOCK, timeout=0), closing(_open(folder)) as db:
            ids = own[0] if own and not roots else list(files)
            if not overwrite:
                _check_same_collection(db, folder, ids, roots, embedder)
            n_read = _read_changed(db, files, roots, embedder, skipped)
            ids = [item for item in ids if item not in skipped]
            _report_skipped(folder, skipped, len(ids))
            rows = [(item, files[item].root if roots else None) for item in ids]
            with db:
                if own:
                    _rebuild(db, folder, rows, _select(*own, ids))
                elif overwrite or _differs(db, rows):
                    _rebuild(db, folder, rows, _stored_embeddings(db, ids))
                db.set_properties(
                    roots=[store.place_root(root, folder) for root in roots],
                    embedder=embedder.name if embedder else None,
                    weights=str(Path(weights).resolve())
                    if Path(weights).exists()
                    else weights,
                )
            store.remove_old_arrays(folder, db.properties()["generation"])
    except filelock.Timeout:
        raise InputError(f"{folder} is being indexed now. Let that finish.") from None
    logger.info("%s holds %d items; %d files were read.", folder, len(ids), n_read)
    return store.Collection.open(folder)


def _open(folder: Path) -> Database:
    path = folder / store.DATABASE
    return Database.open_or_create(
        path, store.FORMAT_VERSION, store.SCHEMA, key=secrets.token_hex(16)
    )


def _scan(roots: list[Path]) -> tuple[dict[str, _File], dict[str, str]]:
    files: dict[str, _File] = {}
    skipped = {}
    for number, root in enumerate(roots):
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Give the folder of the images.")
        before = len(files)
        for path in images.find_images(root):
            item = path.relative_to(root).as_posix()
            if item in files:
                raise InputError(
                    f"Both {roots[files[item].root]} and {root} hold {item}, and ids "
                    "must differ. Index a folder that contains both instead."
                )
            try:
                item.encode()
                status = path.stat()
            except (OSError, UnicodeError) as error:
                skipped[item.encode(errors="replace").decode()] = str(error)
            else:
                files[item] = _File(item, number, status.st_size, status.st_mtime_ns)
        if len(files) == before:
            raise InputError(
                f"There are no images in {root} or below it. Give a folder of JPEG, "
                "PNG, TIFF or other image files."
            )
    return dict(sorted(files.items())), skipped


def _described(
    files: dict[str, _File], ids: list[str], skipped: dict[str, str]
) -> dict[str, _File]:
    """Keep the files that the user's features describe."""
    if missing := [item for item in ids if item not in files]:
        raise InputError(
            f"--features has ids with no image: {listing(missing, 5)}. An id is the "
            f"path below the indexed folder, such as {next(iter(files))}."
        )
    skipped.update(dict.fromkeys(files.keys() - ids, "not among the ids of --features"))
    return {item: files[item] for item in ids}


def _select(all_ids: list[str], features: Floats, ids: list[str]) -> Floats:
    return features if len(ids) == len(all_ids) else features[np.isin(all_ids, ids)]


def _check_same_collection(
    db: Database,
    folder: Path,
    ids: list[str],
    roots: list[Path],
    embedder: Embedder | None,
) -> None:
    """Tell an update, or a folder that has moved, from a slip in ``--out``."""
    properties = db.properties()
    old_ids = {item for (item,) in db.execute("SELECT id FROM items")}
    old_roots = {Path(root["absolute"]) for root in properties.get("roots", [])}
    dropped = old_roots - set(roots)
    updated = bool(old_roots) and not dropped
    moved = 2 * len(old_ids.intersection(ids)) > len(old_ids) and not any(
        root.is_dir() for root in dropped
    )
    same_features = (properties.get("embedder") is None) == (embedder is None)
    if old_ids and not (same_features and (updated or moved)):
        raise InputError(
            f"{folder} already holds a collection of other images or features. Choose "
            "another --out, or add --overwrite."
        )


def _read_changed(
    db: Database,
    files: dict[str, _File],
    roots: list[Path],
    embedder: Embedder | None,
    skipped: dict[str, str],
) -> int:
    """Store the embedding and thumbnail of each new or changed file, and count them."""
    name = embedder.name if embedder else ""
    query = "SELECT id, bytes, modified FROM files WHERE embedder = ?"
    known = {item: (size, time) for item, size, time in db.execute(query, [name])}
    changed = [f for f in files.values() if known.get(f.id) != (f.bytes, f.modified)]
    n_read = 0
    with (
        ThreadPoolExecutor(os.cpu_count()) as pool,
        progress_bar("Reading images", len(changed), "images") as bar,
    ):
        for start in range(0, len(changed), _FILES_PER_COMMIT):
            batch = changed[start : start + _FILES_PER_COMMIT]
            paths = [roots[file.root] / file.id for file in batch]
            rows = []
            for file, result in zip(
                batch, pool.map(partial(_read, embedder), paths), strict=True
            ):
                if isinstance(result, InputError):
                    skipped[file.id] = str(result)
                else:
                    rows.append((file.id, file.bytes, file.modified, name, *result))
                bar.update()
            with db:
                db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", rows)
                if rows:  # Remembered, in case we are stopped before the arrays follow.
                    db.set_properties(stale=True)
            n_read += len(rows)
    return n_read


def _read(embedder: Embedder | None, path: Path) -> tuple[bytes, bytes] | InputError:
    try:
        image = images.read_image(path, images.THUMBNAIL_SIZE)
    except InputError as error:
        return error
    embedding = embedder(image).astype("<f2").tobytes() if embedder else b""
    return embedding, images.encode_thumbnail(image)


def _report_skipped(folder: Path, skipped: dict[str, str], n_items: int) -> None:
    if not skipped:
        (folder / SKIPPED).unlink(missing_ok=True)
        return
    write_table(folder / SKIPPED, ["item", "reason"], sorted(skipped.items()))
    if not n_items:
        raise InputError(f"No image could be read. See why in {folder / SKIPPED}.")
    examples = listing((f"{item} ({why})" for item, why in skipped.items()), 5)
    logger.warning("Skipped %s. All are listed in %s.", examples, folder / SKIPPED)


def _differs(db: Database, rows: list[tuple[str, int | None]]) -> bool:
    stored = db.execute("SELECT id, root FROM items ORDER BY row").fetchall()
    return bool(db.properties().get("stale")) or stored != rows


def _stored_embeddings(db: Database, ids: list[str]) -> Floats:
    query = "SELECT embedding FROM files WHERE id = ?"
    blobs = b"".join(db.execute(query, [item]).fetchone()[0] for item in ids)
    return np.frombuffer(blobs, "<f2").reshape(len(ids), -1).astype(np.float32)


def _rebuild(
    db: Database, folder: Path, rows: list[tuple[str, int | None]], features: Floats
) -> None:
    """Write new arrays. Readers switch to them when the caller commits."""
    generation = db.properties().get("generation", 0) + 1
    centre = features.mean(axis=0, dtype=float).astype(np.float32)
    features = normalise(features)
    graph = similarity_graph(*find_neighbours(features))
    store.write_arrays(folder, generation, features, centre, graph, find_groups(graph))
    db.execute("DELETE FROM items")
    db.executemany("INSERT INTO items (id, root) VALUES (?, ?)", rows)
    # The thumbnail of a picture that was deleted should not linger.
    db.execute("DELETE FROM files WHERE id NOT IN (SELECT id FROM items)")
    db.set_properties(generation=generation, stale=False)
