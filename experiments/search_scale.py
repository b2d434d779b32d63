"""A round of the search on 100,000 and 1,000,000 items, beside two peers. About 6 min.

The items are generated: 100 categories of 5 modes each, in 48 dimensions. Scores are
simulated at AUC 0.80. The peer needs `uv run --with graphlearning`.
"""

import multiprocessing
import time
import timeit

import numpy as np
import psutil
from common import print_header, print_row, result_path
from searching import average_precision, closed_loop, gaussian_scores

import c3vision

N_CATEGORIES = 100


def generate(n_items):
    folder = result_path(f"generated-{n_items}")
    if not folder.exists():
        random = np.random.default_rng(0)
        modes = np.repeat(random.normal(size=(N_CATEGORIES, 48)), 5, axis=0)
        modes += 0.7 * random.normal(size=modes.shape)
        mode = random.integers(len(modes), size=n_items)
        features = modes[mode] + 1.1 * random.normal(size=(n_items, 48))
        ids = [f"{category}/{at}" for at, category in enumerate(mode // 5)]
        np.savez(
            path := result_path("features.npz"), ids=ids, features=features.astype("f4")
        )
        c3vision.index([], folder, features=path)
    return folder


def ours(folder):
    """Run in a new process, so that opening and memory are those of a user's."""
    opener = c3vision.Collection.open
    began = time.perf_counter()
    collection = opener(folder)
    opening = time.perf_counter() - began
    categories = np.array([int(item.partition("/")[0]) for item in collection.ids])
    draw, random = gaussian_scores(), np.random.default_rng(0)
    search, rounds, memory = c3vision.Search(collection, 0), [], 0
    ids = search.next_block(100)
    for _ in range(10):
        scores = draw(categories[collection.rows(ids)] == 0, random)
        began = time.perf_counter()
        search.add_scores(ids, scores)
        search.ranking()
        ids = search.next_block(100)
        rounds.append(time.perf_counter() - began)
        memory = max(memory, psutil.Process().memory_info().rss)
    truths = [categories == category for category in range(10)]
    precision = np.mean(
        [
            average_precision(closed_loop(collection, y, 1000, random, draw), y)
            for y in truths
        ]
    )
    return opening, np.median(rounds), memory, precision


def peers(folder):
    """Time only the propagation of 20 + 980 labels, on our graph."""
    import graphlearning
    from scipy import sparse
    from sklearn.semi_supervised import LabelSpreading

    graph = sparse.csr_matrix(c3vision.Collection.open(folder).graph, dtype=float)
    n_items = graph.shape[0]
    shown = np.random.default_rng(0).choice(n_items, 1000, replace=False)
    labels = np.full(n_items, -1)
    labels[shown] = np.arange(1000) < 20
    spreading = LabelSpreading(lambda *_: graph.copy())
    walks = graphlearning.ssl.randomwalk(graph)
    times = []
    for work in (
        lambda: spreading.fit(np.zeros((n_items, 1)), labels),
        lambda: walks.fit(shown, labels[shown]),
    ):
        times.append(
            min(timeit.repeat(work, number=1, repeat=3 if n_items < 500_000 else 1))
        )
    return times


if __name__ == "__main__":
    folders = {n_items: generate(n_items) for n_items in (100_000, 1_000_000)}
    print_header(
        "items",
        "open",
        "a round",
        "memory",
        "AP after 1000",
        "LabelSpreading",
        "GraphLearning",
    )
    for n_items, folder in folders.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            opening, one_round, memory, precision = pool.apply(ours, [folder])
        theirs = (
            f"{seconds:.2f} s ({seconds / one_round:.1f} times)"
            for seconds in peers(folder)
        )
        print_row(
            f"{n_items:,}",
            f"{opening:.2f} s",
            f"{one_round:.3f} s",
            f"{memory / 1e9:.1f} GB",
            precision,
            *theirs,
        )
