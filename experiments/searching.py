"""Collections of the real image sets, and a viewer who is only a source of scores."""

import numpy as np
from common import data_folder, result_path
from scipy.stats import norm

import c3vision

CHAPTER_TARGETS = [["dalmatian"], ["starfish"], ["chandelier", "menorah"]]


def open_set(name, update=True):
    """Index an image set, once; return it with each item's category."""
    if update:
        c3vision.index(data_folder(name), result_path(name))
    collection = c3vision.Collection.open(result_path(name))
    return collection, np.array([item.split("/")[0] for item in collection.ids])


def average_precision(search, is_target):
    hits = is_target[search.collection.rows(search.ranking().ids)]
    return float((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean())


def gaussian_scores(auc=0.8, claimed=None, wild=0.0):
    """Scores that separate at ``auc``, scaled as if at ``claimed``; a share are N(0, 10²)."""
    true, believed = (2**0.5 * norm.ppf(value) for value in (auc, claimed or auc))

    def draw(is_target, random):
        scores = believed * random.normal(true * is_target) - believed**2 / 2
        return np.where(
            random.random(len(scores)) < wild, random.normal(0, 10, len(scores)), scores
        )

    return draw


def one_pass(collection, is_target, n_shown, random, draw, method="posterior"):
    """Show a random sample, as the chapter does."""
    search = c3vision.Search(collection, method=method)
    rows = random.choice(len(collection), n_shown, replace=False)
    search.add_scores(collection.ids_at(rows), draw(is_target[rows], random))
    return search


def closed_loop(collection, is_target, n_shown, random, draw, watch=None):
    """Show what the search asks for. ``watch(search, hits)`` may end it by returning True."""
    search = c3vision.Search(collection, seed=random.integers(2**32))
    for _ in range(n_shown // 100):
        ids = search.next_block(100)
        hits = is_target[collection.rows(ids)]
        search.add_scores(ids, draw(hits, random))
        if watch and watch(search, hits):
            break
    return search
