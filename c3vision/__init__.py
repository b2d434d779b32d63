"""Cortically coupled computer vision: rank an image database from EEG."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from c3vision import brainspace as brainspace
    from c3vision.collection.indexing import index as index
    from c3vision.collection.items import Item as Item
    from c3vision.collection.scenes import Chips as Chips
    from c3vision.collection.scenes.detection import detect as detect
    from c3vision.collection.store import Collection as Collection
    from c3vision.collection.video.shots import find_shots as find_shots
    from c3vision.collection.video.training import train_shots as train_shots
    from c3vision.decoding.estimators import HDCA as HDCA
    from c3vision.decoding.estimators import ExtendedHDCA as ExtendedHDCA
    from c3vision.decoding.estimators import SlidingHDCA as SlidingHDCA
    from c3vision.decoding.model import Model as Model
    from c3vision.eeg.formats import ReadOptions as ReadOptions
    from c3vision.ranking.search import Ranking as Ranking
    from c3vision.ranking.search import Search as Search
    from c3vision.retrieval.finder import Finder as Finder
    from c3vision.retrieval.fusion import learn_concepts as learn_concepts
    from c3vision.session.replay import replay as replay
    from c3vision.session.train import train as train
    from c3vision.utils.errors import C3VisionError as C3VisionError

# Loaded on first use, so that each command and process pays only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    ["brainspace"],
    {
        "collection.indexing": ["index"],
        "collection.items": ["Item"],
        "collection.scenes": ["Chips"],
        "collection.scenes.detection": ["detect"],
        "collection.store": ["Collection"],
        "collection.video.shots": ["find_shots"],
        "collection.video.training": ["train_shots"],
        "decoding.estimators": ["HDCA", "ExtendedHDCA", "SlidingHDCA"],
        "decoding.model": ["Model"],
        "eeg.formats": ["ReadOptions"],
        "ranking.search": ["Ranking", "Search"],
        "retrieval.finder": ["Finder"],
        "retrieval.fusion": ["learn_concepts"],
        "session.replay": ["replay"],
        "session.train": ["train"],
        "utils.errors": ["C3VisionError"],
    },
)
