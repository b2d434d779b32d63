"""Turning pictures, scenes and videos into a collection, a little at a time."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from c3vision import defaults
from c3vision.collection import images, scenes, schema, store, video
from c3vision.collection.building import Contents, building, check_destination, publish
from c3vision.collection.embedding import Embedder
from c3vision.collection.features import read_features
from c3vision.collection.pictures import PictureIndexer
from c3vision.collection.sources import Sources, scan
from c3vision.collection.workers import start_workers
from c3vision.utils.arrays import Floats
from c3vision.utils.database import Database
from c3vision.utils.errors import InputError, counted, listing
from c3vision.utils.storage import PathLike, as_path, as_paths
from c3vision.utils.tables import write_table

if TYPE_CHECKING:
    from c3vision.collection.scenes.indexer import SceneIndexer

SKIPPED = "skipped.csv"

logger = logging.getLogger(__name__)


def index(
    sources: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    chip: int | str | scenes.Chips | None = None,
    detector: PathLike = defaults.DETECTOR,
    longest_shot: float = defaults.LONGEST_SHOT,
    visual: str = "embedding",
    features: PathLike | None = None,
    weights: str = defaults.WEIGHTS,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> store.Collection:
    """Make a collection, or bring one up to date by reading only what changed.

    Parameters
    ----------
    sources : path-like | sequence of path-like
        Folders or files. May be empty if ``features`` is given.
    out : path-like
        The collection's folder. Unreadable files are listed in its ``skipped.csv``.
    chip : int | str | Chips | None
        Take the sources as scenes, and cut them into chips of so many pixels, or of a
        size such as ``"80m"``. `Chips` has further settings.
    detector : str | path-like
        What finds the shots of videos; see `find_shots`.
    longest_shot : float
        A shot of more seconds than this becomes several items.
    visual : str
        The features of pictures and shots: the network's ``embedding``, or ``sift``, a bag
        of words that is far weaker and needs no download.
    features : path-like | None
        An .npz file with the arrays ``ids`` and ``features``, to use as embeddings.
    weights : str
        DINOv2-small, by its name on Hugging Face or as a folder.
    scheduler : str | None
        The address of a Dask scheduler, whose workers see the sources at the same paths.
    overwrite : bool
        Replace a collection of other items, and rebuild its arrays.
    """
    given, folder = list(dict.fromkeys(map(_absolute, as_paths(sources)))), as_path(out)
    chips = (
        chip if chip is None or isinstance(chip, scenes.Chips) else scenes.Chips(chip)
    )
    _check_request(given, chips, features)
    kind = _kind(chips, visual, features is not None)
    check_destination(folder)
    if not longest_shot > 0:
        raise InputError("The longest shot must be over 0 seconds.")
    if chips:
        found = scan(given, scenes.SUFFIXES, "scenes")
    elif features is None:
        found = scan(given, images.SUFFIXES | video.SUFFIXES, "images or videos")
    else:
        found = scan(given, images.SUFFIXES, "images")
    own = None if features is None else read_features(as_path(features))
    if own and given:
        _keep_described(found, own[0])
    embedder = None if own or visual == "sift" else Embedder(weights)
    indexer: PictureIndexer | SceneIndexer = PictureIndexer(
        found, embedder, detector, longest_shot
    )
    if chips and embedder:
        indexer = _scene_indexer(found, embedder, chips)
    cutting = f"--detector {as_path(detector).name} --longest-shot {longest_shot:g}"

    with building(folder) as database:
        if not overwrite:
            _check_same_collection(database, folder, given, found, kind)
            _check_same_shots(database, folder, cutting)
        with start_workers(scheduler) as workers:
            n_read = indexer.read(database, workers)
        rows = indexer.rows(database)
        if own and not given:
            rows = [(item, None) for item in own[0]]
        _report_skipped(folder, found.skipped, len(rows))
        with database:
            if own:
                publish(database, folder, Contents(rows, _select(*own, rows)))
            elif overwrite or _differs(database, rows):
                publish(database, folder, indexer.contents(database))
            _forget_other_files(database, found)
            database.set_properties(
                kind=kind,
                cutting=cutting,
                sources=list(map(str, given)),
                roots=[schema.place_root(root, folder) for root in found.roots],
                embedder=embedder and embedder.name,
                weights=embedder and embedder.weights,
            )
    logger.info(
        "%s holds %s, after reading %s.",
        folder,
        counted(len(rows), "item"),
        counted(n_read, "file"),
    )
    return store.Collection.open(folder)


def _absolute(path: Path) -> Path:
    """Resolve a source, but leave a link to a file its name, which will be its id."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _check_request(
    given: list[Path], chips: scenes.Chips | None, features: PathLike | None
) -> None:
    if not given and features is None:
        raise InputError("There is nothing to index. Give a folder, or --features.")
    if chips and features is not None:
        raise InputError("--features describes whole pictures. Leave out --chip.")
    if features is not None and any(video.is_video(source.name) for source in given):
        raise InputError("--features describes whole pictures. Leave out the videos.")
    if (
        not chips
        and len(given) == 1
        and given[0].is_file()
        and not video.is_video(given[0].name)
    ):
        raise InputError(
            f"{given[0]} alone would be one item. Add --chip PX to cut a scene into "
            "chips, or give the folder of the images."
        )


def _kind(chips: scenes.Chips | None, visual: str, has_features: bool) -> str:
    """Name what an update must share with the collection that it updates."""
    if visual != "embedding" and (visual != "sift" or chips or has_features):
        raise InputError(
            "--visual is embedding, or sift without --chip and --features."
        )
    if has_features:
        return "features"
    if chips:
        return f"chips of {chips.size}"
    return "sift" if visual == "sift" else "pictures"


def _scene_indexer(
    found: Sources, embedder: Embedder, chips: scenes.Chips
) -> "SceneIndexer":
    from c3vision.collection.scenes.indexer import SceneIndexer

    return SceneIndexer(found, embedder, chips)


def _keep_described(found: Sources, ids: list[str]) -> None:
    """Keep the files that the user's features describe, in their order."""
    if missing := [item for item in ids if item not in found.files]:
        raise InputError(
            f"--features has ids with no image: {listing(missing, 5)}. An id is the "
            f"path below the indexed folder, such as {next(iter(found.files))}."
        )
    reason = "not among the ids of --features"
    found.skipped.update(dict.fromkeys(found.files.keys() - ids, reason))
    found.files = {item: found.files[item] for item in ids}


def _select(ids: list[str], features: Floats, rows: schema.Rows) -> Floats:
    if len(rows) == len(ids):
        return features
    return features[np.isin(ids, [item for item, _ in rows])]


def _check_same_collection(
    database: Database, folder: Path, given: list[Path], found: Sources, kind: str
) -> None:
    """Tell an update, or sources that have moved, from a slip in ``--out``."""
    properties = database.properties()
    if "generation" not in properties:
        return
    old_files = {item for (item,) in database.execute("SELECT id FROM files")}
    old_sources = set(map(Path, properties["sources"]))
    dropped = [
        source
        for source in old_sources - set(given)
        if not (source.is_file() and source.parent in given)
    ]
    updated = bool(old_sources) and not dropped
    moved = 2 * len(old_files & found.files.keys()) > len(old_files) and not any(
        source.exists() for source in dropped
    )
    if properties["kind"] != kind or not (updated or moved):
        raise InputError(
            f"{folder} already holds a collection of other images, chips or features. "
            "Choose another --out, or add --overwrite."
        )


def _check_same_shots(database: Database, folder: Path, cutting: str) -> None:
    before = database.properties().get("cutting", cutting)
    if before != cutting and database.execute("SELECT 1 FROM shots").fetchone():
        raise InputError(
            f"The videos of {folder} were cut with {before}, and scores and verdicts "
            "belong to those shots. Give the same, choose another --out, or add "
            "--overwrite."
        )


def _report_skipped(folder: Path, skipped: dict[str, str], n_items: int) -> None:
    if not skipped:
        (folder / SKIPPED).unlink(missing_ok=True)
        return
    write_table(folder / SKIPPED, ["item", "reason"], sorted(skipped.items()))
    examples = listing((f"{item} ({why})" for item, why in skipped.items()), 5)
    if not n_items:
        raise InputError(f"No file could be read: {examples}. See {folder / SKIPPED}.")
    logger.warning("Skipped %s. All are listed in %s.", examples, folder / SKIPPED)


def _differs(database: Database, rows: schema.Rows) -> bool:
    stored = database.execute("SELECT id, root FROM items ORDER BY row").fetchall()
    return bool(database.properties().get("stale")) or stored != rows


def _forget_other_files(database: Database, found: Sources) -> None:
    """Keep no thumbnail of a picture that was deleted."""
    stored = {item for (item,) in database.execute("SELECT id FROM files")}
    for file in stored.difference(file.id for file in found.readable):
        schema.forget_file(database, file)
