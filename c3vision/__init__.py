"""Cortically coupled computer vision: rank an image database from EEG."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from c3vision.collection.indexing import index
    from c3vision.collection.items import Item
    from c3vision.collection.scenes import Chips
    from c3vision.collection.scenes.detection import detect
    from c3vision.collection.store import Collection
    from c3vision.collection.video.shots import find_shots
    from c3vision.collection.video.training import train_shots
    from c3vision.decoding.estimators import HDCA, ExtendedHDCA, SlidingHDCA
    from c3vision.decoding.model import Model
    from c3vision.eeg.formats import ReadOptions
    from c3vision.ranking.search import Ranking, Search
    from c3vision.retrieval.finder import Finder
    from c3vision.retrieval.fusion import learn_concepts
    from c3vision.session.offline import replay, train
    from c3vision.utils.errors import C3VisionError

__all__ = [
    "HDCA",
    "C3VisionError",
    "Chips",
    "Collection",
    "ExtendedHDCA",
    "Finder",
    "Item",
    "Model",
    "Ranking",
    "ReadOptions",
    "Search",
    "SlidingHDCA",
    "detect",
    "find_shots",
    "index",
    "learn_concepts",
    "replay",
    "train",
    "train_shots",
]

# Loaded on first use, so that each command and process pays only for what it needs.
_MODULES = {
    "C3VisionError": "utils.errors",
    "Chips": "collection.scenes",
    "Collection": "collection.store",
    "ExtendedHDCA": "decoding.estimators",
    "HDCA": "decoding.estimators",
    "SlidingHDCA": "decoding.estimators",
    "Item": "collection.items",
    "Model": "decoding.model",
    "ReadOptions": "eeg.formats",
    "Ranking": "ranking.search",
    "Search": "ranking.search",
    "detect": "collection.scenes.detection",
    "Finder": "retrieval.finder",
    "find_shots": "collection.video.shots",
    "learn_concepts": "retrieval.fusion",
    "train_shots": "collection.video.training",
    "index": "collection.indexing",
    "replay": "session.offline",
    "train": "session.offline",
}


def __getattr__(name: str) -> Any:
    if name == "brainspace":
        return import_module("c3vision.brainspace")
    if name not in _MODULES:
        raise AttributeError(f"module 'c3vision' has no attribute {name!r}")
    return getattr(import_module(f"c3vision.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
