"""The review window's speed on a million items, and a scripted analyst. About 3 min.

Run it under `xvfb-run -s '-screen 0 1920x1080x24'`. Scores are simulated at AUC 0.80.
The million items are those of search_scale.py, and the first 20,000 in rank are given
real thumbnails. Imports are local, so that the time to open counts only the window's own.
"""

import multiprocessing
import sqlite3
import time
from contextlib import closing, contextmanager

import numpy as np
import psutil
from common import print_header, print_row
from windows import open_window


def forget(folder):
    for name in "verdicts.sqlite", "scores.csv":
        (folder / name).unlink(missing_ok=True)


@contextmanager
def searched(collection, is_target, random):
    """Leave the scores of a 500-image search in the collection's folder, for a while."""
    from searching import gaussian_scores

    from c3vision import Search
    from c3vision.utils.tables import write_table

    search, rows = Search(collection, random.integers(2**32)), []
    for _ in range(5):
        ids = search.next_block(100)
        search.add_scores(
            ids, scores := gaussian_scores()(is_target[collection.rows(ids)], random)
        )
        rows += zip(ids, scores.tolist(), strict=True)
    forget(collection.path)
    write_table(collection.path / "scores.csv", ["item", "score"], rows)
    yield search
    forget(collection.path)


def scripted_analyst(name):
    """Review in order; new rankings leave a screenful of 30 in place, as the window does."""
    from searching import open_set

    from c3vision.triage.review import Review

    collection, categories = open_set(name)
    ratios = []
    for number, category in enumerate(np.unique(categories)):
        is_target = categories == category
        with searched(collection, is_target, np.random.default_rng([2027, number])):
            review, found, place = Review(collection.path), 0, 0
            while found < 0.9 * is_target.sum() and place < 4 * is_target.sum():
                found += (hit := bool(is_target[review.order[place]]))
                review.log.decide([review.item(place)], hit)
                place += 1
                if place % 10 == 0:
                    review.show(review.ranking_job()(), keep=place + 30)
            review.log.close()
        ratios.append(place / is_target.sum())
    print_row(
        name, f"{np.median(ratios):.2f}", f"{np.mean(np.less_equal(ratios, 1.3)):.0%}"
    )


def drive(folder, launched):
    from PyQt6.QtCore import Qt, QTimer
    from PyQt6.QtTest import QTest

    _application, window = open_window(folder)
    opening, ticks, delays = time.time() - launched, [], []
    (heart := QTimer()).timeout.connect(lambda: ticks.append(time.perf_counter()))
    heart.start(5)
    for step in range(150):
        began = time.perf_counter()
        QTest.keyClick(
            window.grid,
            [Qt.Key.Key_Y, Qt.Key.Key_Right, Qt.Key.Key_N][step % 3]
            if step < 100
            else Qt.Key.Key_PageDown,
        )
        window.repaint()
        delays.append(time.perf_counter() - began)
        QTest.qWait(150)
    assert len(window.review.log.record.verdicts) == 67
    memory = psutil.Process().memory_info().rss
    window.close()
    print_header(
        "open, whole process",
        "key to picture, median",
        "worst",
        "longest stall",
        "memory",
    )
    print_row(
        f"{opening:.1f} s",
        *(
            f"{1000 * value:.0f} ms"
            for value in (
                np.median(delays[:100]),
                max(delays[:100]),
                np.diff(ticks).max(),
            )
        ),
        f"{memory / 1e9:.1f} GB",
    )


def million():
    from search_scale import generate
    from searching import open_set

    import c3vision

    collection = c3vision.Collection.open(generate(1_000_000))
    photos, _ = open_set("ucmerced")
    with searched(
        collection, np.char.startswith(collection.ids, "0/"), np.random.default_rng(0)
    ) as search:
        with (
            closing(sqlite3.connect(collection.path / "collection.sqlite")) as database,
            database,
        ):
            rows = [
                (item, photos.thumbnail_jpeg(photos.ids[at % 2100]))
                for at, item in enumerate(search.ranking().ids[:20_000])
            ]
            database.executemany(
                "REPLACE INTO pictures (id, thumbnail) VALUES (?, ?)", rows
            )
        process = multiprocessing.get_context("spawn").Process(
            target=drive, args=[collection.path, time.time()]
        )
        process.start()
        process.join()


if __name__ == "__main__":
    million()
    print_header(
        "scripted analyst",
        "reviewed to reach 90%, per target (median)",
        "categories within 1.3",
    )
    for name in "caltech62", "ucmerced":
        scripted_analyst(name)
