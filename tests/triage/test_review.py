import json
import shutil
import subprocess
import threading
import time

import numpy as np
import pytest
from PIL import ImageGrab
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent, QPolygonF
from PyQt6.QtWidgets import QFileDialog, QMessageBox
from support import (
    clustered_collection,
    command,
    press,
    refusal,
    run,
    started,
    wait_until,
)

import c3vision
from c3vision.triage.review import Review
from c3vision.triage.verdicts import VerdictLog
from c3vision.utils.tables import read_table, write_table


@pytest.fixture
def photos(chips, tmp_path):
    """A collection of its own, since a review writes into it."""
    for name in "tanks", "boats", "airplanes":
        shutil.copytree(chips / name, tmp_path / "photos" / name)
    shutil.copy(chips / "coast/000.jpg", tmp_path / "photos/=1+1.jpg")
    return c3vision.index(tmp_path / "photos", tmp_path / "c")


@pytest.fixture
def groups(tmp_path):
    return clustered_collection(tmp_path, [50] * 12)


def key(qtbot, window, name, modifier=Qt.KeyboardModifier.NoModifier):
    qtbot.keyClick(window.focusWidget(), getattr(Qt.Key, f"Key_{name}"), modifier)
    qtbot.waitUntil(
        lambda: not (window.ranker.busy or window.finder.busy), timeout=20_000
    )


def on_disk(path):
    log = VerdictLog(path)
    log.close()
    return log.record


def write_scores(collection, group):
    write_table(
        collection.path / "scores.csv",
        ["item", "score"],
        [[i, 2 if i.startswith(f"{group}/") else -1] for i in collection.ids[::5]],
    )


def test_keys_decide_move_on_and_undo(qtbot, open_window, groups):
    window = open_window(groups.path)
    first = list(map(window.review.item, range(5)))
    key(qtbot, window, "Y")
    key(qtbot, window, "N")
    for _ in range(2):
        key(qtbot, window, "Right", Qt.KeyboardModifier.ShiftModifier)
    key(qtbot, window, "Y")
    assert on_disk(groups.path).verdicts == dict(
        zip(first, [True, False, True, True, True], strict=True)
    )
    assert window.grid.current == 5
    key(qtbot, window, "T")
    qtbot.keyClicks(window.side.note, "any <b>note")
    key(qtbot, window, "Return")
    assert on_disk(groups.path).notes == {window.review.item(5): "any <b>note"}
    assert len(on_disk(groups.path).verdicts) == 5, (
        "typing y and n in a note decides nothing"
    )
    key(qtbot, window, "Z", Qt.KeyboardModifier.ControlModifier)
    assert (list(on_disk(groups.path).verdicts), window.grid.current) == (first[:2], 2)

    reopened = open_window(groups.path)
    assert reopened.grid.current == 1, "after the accepted one"
    for _ in range(3):
        key(qtbot, reopened, "Z", Qt.KeyboardModifier.ControlModifier)
    assert not on_disk(groups.path).verdicts
    assert "nothing to undo" in reopened.messages.currentMessage()
    key(qtbot, reopened, "Question")
    assert "Ctrl+Z" in reopened.findChild(QMessageBox).text()


def test_a_verdict_reranks_only_what_is_out_of_sight(qtbot, open_window, groups):
    window = open_window(groups.path)
    window.review.order = np.random.default_rng(0).permutation(600)
    seen = window.review.order[: window.grid.visible.stop].copy()
    key(qtbot, window, "Y")
    np.testing.assert_array_equal(window.review.order[: len(seen)], seen)
    assert set(window.review.order[len(seen) :][:30] // 50) == {seen[0] // 50}
    assert 40 < window.review.remaining() < 120
    key(qtbot, window, "R")
    assert set(window.review.order[:45] // 50) == {seen[0] // 50}


def test_it_follows_a_search_and_explains_and_switches(qtbot, open_window, groups):
    window = open_window(groups.path)
    assert "no EEG" in window.messages.currentMessage()
    write_scores(groups, 7)
    qtbot.waitUntil(lambda: window.review.probabilities[351] > 0.9)
    key(qtbot, window, "R")
    explanation = window.review.explain("7/350")
    assert explanation.scores == [2]
    assert [
        score for item, score in explanation.neighbours if item.startswith("7/")
    ] == [2] * 9
    qtbot.waitUntil(lambda: window.side.neighbours.count() == 10)
    for index, unshown, shown in (1, False, True), (2, False, False), (0, True, True):
        window.mode.setCurrentIndex(index)
        qtbot.waitUntil(lambda: not (window.ranker.busy or window.finder.busy))
        assert list(window.review.probabilities[[351, 350]] > 0.1) == [unshown, shown]


def test_the_map_and_its_lasso(qtbot, open_window, groups):
    window = open_window(groups.path)
    window.side.tabs.setCurrentIndex(window.side.map_tab)
    qtbot.waitUntil(lambda: window.side.map.map is not None, timeout=60_000)
    laid_out = window.side.map.map
    points = laid_out.positions[laid_out.rows // 50 == 4]
    (left, top), (right, bottom) = np.percentile(points, [5, 95], axis=0)
    window.side.map.lasso.drawn.emit(
        QPolygonF(
            [
                QPointF(*p)
                for p in [(left, top), (right, top), (right, bottom), (left, bottom)]
            ]
        )
    )
    assert len(window.review.order) > 30 and set(window.review.order // 50) == {4}
    key(qtbot, window, "R")
    assert len(window.review.order) == 600


def test_stepping_at_a_pace_marks_what_was_seen(qtbot, open_window, groups):
    window = open_window(groups.path)
    window.pace.setValue(0.5)
    key(qtbot, window, "Space")
    qtbot.waitUntil(lambda: window.grid.current == 2)
    key(qtbot, window, "Space")
    qtbot.wait(1100)
    assert window.grid.current == 2
    assert on_disk(groups.path).seen == set(map(window.review.item, range(3)))


def test_more_like_a_selection_or_a_dropped_file(
    qtbot, open_window, photos, chips, tmp_path
):
    window = open_window(photos.path)

    def drop(path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path))])
        window.dropEvent(
            QDropEvent(
                QPointF(),
                Qt.DropAction.CopyAction,
                data,
                Qt.MouseButton.NoButton,
                Qt.KeyboardModifier.NoModifier,
            )
        )
        qtbot.waitUntil(
            lambda: not (window.ranker.busy or window.finder.busy), timeout=20_000
        )

    window.grid.select(window.review.place_of("boats/003.jpg"))
    key(qtbot, window, "M")
    assert window.review.item(0) == "boats/003.jpg" and window.review.item(
        4
    ).startswith("boats/")
    drop(chips / "tanks/002.jpg")
    assert window.review.item(0) == "tanks/002.jpg" and window.review.item(
        4
    ).startswith("tanks/")
    drop(photos.path / "collection.sqlite")
    assert "cannot be read" in window.messages.currentMessage()


def test_a_missing_source_can_be_relinked(
    qtbot, open_window, photos, tmp_path, monkeypatch
):
    (tmp_path / "photos").rename(tmp_path / "moved")
    window = open_window(photos.path)
    assert window.side.relink.isVisible() and "missing" in window.side.name.text()
    assert window.side.name.textFormat() == Qt.TextFormat.PlainText
    for folder, still_missing in (tmp_path, True), (tmp_path / "moved", False):
        monkeypatch.setattr(
            QFileDialog, "getExistingDirectory", lambda *_, folder=folder: str(folder)
        )
        window.side.relink.click()
        assert window.side.relink.isVisible() == still_missing
    assert c3vision.Collection.open(photos.path).items[0].source.exists()


def test_exports(qtbot, open_window, photos, tmp_path, monkeypatch):
    assert "press Y" in refusal("export", photos.path, "--out", tmp_path / "a.csv")
    window = open_window(photos.path)
    window.review.log.decide(["=1+1.jpg", "tanks/001.jpg"], True)
    window.review.log.decide(["boats/001.jpg"], False)
    window.review.log.annotate("tanks/001.jpg", "<b>.jpg")
    for name in "a.csv", "a.html", "copies":
        run("export", photos.path, "--out", tmp_path / name)
    monkeypatch.setattr(
        QFileDialog,
        "getSaveFileName",
        lambda *_: (str(tmp_path / "a"), "JSON (*.json)"),
    )
    key(qtbot, window, "E", Qt.KeyboardModifier.ControlModifier)
    qtbot.waitUntil(lambda: "Exported 2" in window.messages.currentMessage())

    assert "\n'=1+1.jpg," in (tmp_path / "a.csv").read_text()
    assert read_table(tmp_path / "a.csv", ["item"]).texts("item") == [
        "=1+1.jpg",
        "tanks/001.jpg",
    ]
    assert json.loads((tmp_path / "a.json").read_text())[1] == {
        "item": "tanks/001.jpg",
        "note": "<b>.jpg",
    }
    page = (tmp_path / "a.html").read_text()
    assert page.count("<img") == 2 and "&lt;b&gt;.jpg" in page and "<b>" not in page
    assert (tmp_path / "copies/tanks/001.jpg").read_bytes() == (
        tmp_path / "photos/tanks/001.jpg"
    ).read_bytes()
    for name in "a.csv", "copies":
        assert "already exists" in refusal(
            "export", photos.path, "--out", tmp_path / name
        )


def test_two_windows_share_a_store_and_undo_only_their_own(tmp_path):
    def work(name):
        log = VerdictLog(tmp_path)
        both_open.wait()
        for number in range(40):
            log.decide([f"{name}{number}"], True)
        log.undo()
        log.close()

    both_open = threading.Barrier(2, timeout=20)
    threads = [threading.Thread(target=work, args=[name]) for name in "ab"]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert set(on_disk(tmp_path).verdicts) == {
        f"{name}{number}" for name in "ab" for number in range(39)
    }


def test_a_session_opens_on_its_collection(calibration, tmp_path):
    review = Review(shutil.copytree(calibration[0], tmp_path / "s"))
    review.log.close()
    assert review.has_scores and len(review.order) == 159


def test_every_verdict_that_was_shown_survives_a_kill(photos, xvfb, monkeypatch):
    def n_badges():
        """Count the green and red badges on the screen, by their area."""
        pixels = np.asarray(ImageGrab.grab((0, 0, 560, 768), xdisplay=xvfb))
        return round(
            sum(
                (pixels == colour).all(axis=2).sum()
                for colour in [(0, 158, 115), (213, 53, 46)]
            )
            / 440
        )

    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    with started(command("review", photos.path)) as process:
        wait_until(lambda: on_disk(photos.path).seen)
        subprocess.run(
            ["xdotool", "search", "--name", "c3vision review", "windowfocus"],
            check=True,
        )
        time.sleep(0.5)
        for name in "yyn":
            press(name)
        wait_until(lambda: n_badges() == 3, 20)
        process.kill()
    assert list(on_disk(photos.path).verdicts.values()) == [True, True, False]
