"""Average precision of the search on real images, with simulated scores. About 3 min.

"Real" scores are drawn from the default decoder's held-out scores on the speller
recordings (first 20% to train).
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

import numpy as np
from common import print_header, print_row, result_path
from searching import (
    CHAPTER_TARGETS,
    average_precision,
    closed_loop,
    gaussian_scores,
    one_pass,
    open_set,
)
from threadpoolctl import threadpool_limits

import c3vision

# Other seeds were used while the defaults were chosen.
SEED = 2027
GAUSSIAN = gaussian_scores()


@cache
def image_set(name):
    collection, categories = open_set(name, update=False)
    return collection, categories, [categories == one for one in np.unique(categories)]


@cache
def held_out_scores():
    from eeg_data import cut, spellers, split

    from c3vision.decoding.extended import ExtendedDecoder

    pools = {}
    for name, paths in spellers().items():
        X, y = cut(paths, ExtendedDecoder.settings)
        train, test = split(len(y), 0.2)
        decoder = c3vision.ExtendedHDCA(40, ExtendedDecoder.settings.tmin).fit(
            X[train], y[train]
        )
        pools[name] = decoder.decision_function(X[test]), y[test]
    return pools


def real_scores(person):
    def draw(is_target, random):
        scores, labels = held_out_scores()[person]
        picks = [
            random.choice(scores[labels == label], len(is_target))
            for label in (True, False)
        ]
        return np.where(is_target, *picks)

    return draw


def runs(name, truths, n_seeds, how, n_shown, draw=GAUSSIAN, **options):
    for number, is_target in enumerate(truths):
        for seed in range(n_seeds):
            random = np.random.default_rng([SEED, number, seed])
            yield (
                how(image_set(name)[0], is_target, n_shown, random, draw, **options),
                is_target,
            )


def mean_ap(*arguments, **options):
    return np.mean([average_precision(*run) for run in runs(*arguments, **options)])


def main_rows(draw, n_seeds):
    _, categories, truths = image_set("caltech62")
    three = [np.isin(categories, names) for names in CHAPTER_TARGETS]
    return [
        mean_ap("caltech62", three, 20 * n_seeds, closed_loop, 300, draw),
        mean_ap("caltech62", truths, 2 * n_seeds, one_pass, 1000, draw),
        mean_ap("caltech62", truths, n_seeds, closed_loop, 500, draw),
        mean_ap("ucmerced", image_set("ucmerced")[2], n_seeds, closed_loop, 500, draw),
    ]


def main_table():
    rows = [("Gaussian, AUC 0.80", *main_rows(GAUSSIAN, 5))]
    for person in "gtec 3", "bci2003 1":  # The two weakest recordings.
        rows.append((f"real, {person}", *main_rows(real_scores(person), 1)))
    return (
        "scores",
        "three targets, loop of 300",
        "all 62, pass of 1000",
        "all 62, loop of 500",
        "ucmerced, loop of 500",
    ), rows


def hard_table():
    _, _, truths = image_set("caltech62")
    random = np.random.default_rng(SEED)
    pairs = [one | truths[(at + 23) % 62] for at, one in enumerate(truths)]
    scattered = [random.permutation(one) for one in truths]
    nothing = [truths[0] & False] * 100
    # The largest categories, until they hold a thousand images.
    by_size = sorted(truths, key=np.sum, reverse=True)
    thousand = [np.any(by_size[:11], axis=0)]
    rows = []

    def both(title, measure):
        rows.append((title, measure(closed_loop), measure(one_pass)))

    def found(truths, how, draw=GAUSSIAN):
        return np.mean(
            [
                search.found
                for search, _ in runs("caltech62", truths, 1, how, 1000, draw)
            ]
        )

    def against_eeg_alone(how):
        precisions = []
        for search, is_target in runs(
            "caltech62", scattered, 1 if how is closed_loop else 10, how, 1000
        ):
            precisions.append([average_precision(search, is_target)])
            search.method = "eeg"
            precisions[-1].append(average_precision(search, is_target))
        return np.divide(*np.mean(precisions, axis=0))

    boastful = gaussian_scores(0.72, claimed=0.88, wild=0.03)
    both(
        "two unrelated categories: AP",
        lambda how: mean_ap("caltech62", pairs, 1, how, 1000),
    )
    both(
        "AUC 0.72 that claims 0.88, 3% wild: AP",
        lambda how: mean_ap("caltech62", truths, 2, how, 1000, boastful),
    )
    both("nothing in common: AP against EEG alone", against_eeg_alone)
    both(
        f"{thousand[0].sum()} targets in 11 categories: AP",
        lambda how: mean_ap("caltech62", thousand, 10, how, 1000),
    )
    both("a category: found", lambda how: found(truths, how))
    both("no target: found", lambda how: found(nothing, how))
    both(
        "no target, with those boastful scores: found",
        lambda how: found(nothing, how, boastful),
    )
    return ("caltech62, 1000 shown", "closed loop", "one pass"), rows


def stopping_table():
    collection, _, truths = image_set("caltech62")
    rows = []
    for title, cases in ("a category", truths), ("no target", [truths[0] & False] * 62):
        outcomes = []
        for number, is_target in enumerate(cases):
            shares, finds = [], []

            def watch(search, hits, shares=shares, finds=finds):
                shares.append(hits.mean())
                finds.append(search.found)
                return search.finished

            search = closed_loop(
                collection,
                is_target,
                1500,
                np.random.default_rng([SEED, number]),
                GAUSSIAN,
                watch,
            )
            precision = (
                average_precision(search, is_target) if is_target.any() else np.nan
            )
            outcomes.append(
                [
                    100 * len(shares),
                    search.found,
                    any(finds),
                    precision,
                    np.mean(shares),
                    max(shares),
                ]
            )
        shown, *rest = np.mean(outcomes, axis=0)
        rows.append((title, f"{shown:.0f}", *rest))
    return (
        "stopping by itself",
        "shown",
        "found",
        "found at any block",
        "AP",
        "share of targets",
        "in the fullest block",
    ), rows


def size_table():
    """Search for groups of 20 and of 1000, among generated groups of 20 to 200."""
    random = np.random.default_rng(SEED)
    sizes = [1000, *[20] * 10, *random.integers(20, 200, 30)]
    group = np.repeat(np.arange(len(sizes)), sizes)
    features = random.normal(size=(len(sizes), 48))[group] + random.normal(
        size=(len(group), 48)
    )
    np.savez(
        path := result_path("sizes.npz"), ids=np.arange(len(group)), features=features
    )
    collection = c3vision.index([], result_path("sizes"), features=path, overwrite=True)
    rows = []
    for title, wanted in ("20 items", list(range(1, 11)) * 3), ("1000 items", [0] * 10):
        searches = [
            (closed_loop(collection, group == at, 1000, random, GAUSSIAN), group == at)
            for at in wanted
        ]
        rows.append(
            (
                title,
                *np.mean(
                    [(s.found, average_precision(s, y)) for s, y in searches], axis=0
                ),
            )
        )
    return (
        f"a group among {len(group)} generated items, loop of 1000",
        "found",
        "AP",
    ), rows


def calibration_table():
    collection, _, truths = image_set("caltech62")
    edges, counts = [0, 0.01, 0.1, 0.3, 0.7, 0.9, 1.001], 0
    for search, is_target in runs("caltech62", truths, 3, closed_loop, 500):
        ranking = search.ranking()
        weights = (
            None,
            ranking.probabilities,
            is_target[collection.rows(ranking.ids)] * 1.0,
        )
        counts += np.array(
            [np.histogram(ranking.probabilities, edges, weights=w)[0] for w in weights],
            float,
        )
    rows = [
        (f"{low} to {min(high, 1)}", int(n), said / n, true / n)
        for low, high, (n, said, true) in zip(edges, edges[1:], counts.T, strict=False)
    ]
    return (
        "probability, loop of 500",
        "items",
        "mean probability",
        "share that are targets",
    ), rows


def work(table):
    with threadpool_limits(1):
        return table()


if __name__ == "__main__":
    for name in "caltech62", "ucmerced":
        open_set(name)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for header, rows in pool.map(
            work,
            [main_table, hard_table, stopping_table, size_table, calibration_table],
        ):
            print_header(*header)
            for row in rows:
                print_row(*row)
