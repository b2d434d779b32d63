from clips import write_news
from PyQt6.QtCore import QPoint, Qt

import c3vision


def test_searching_and_playing(qtbot, open_window, tmp_path):
    window = open_window(c3vision.index(write_news(tmp_path), tmp_path / "c").path)
    review, side, left = window.review, window.side, Qt.MouseButton.LeftButton

    def search(words):
        qtbot.keyClick(window.grid, "/")
        window.query.words.clear()
        qtbot.keyClicks(window.focusWidget(), words)
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Return)
        qtbot.waitUntil(lambda: not window.finder.busy)

    search("any zeppelin or <b>blimp")
    assert not review.log.record.verdicts  # Its Y and N were only letters.
    assert review.order[0] == 12
    assert "Never said: b, blimp." in window.messages.currentMessage()
    qtbot.waitUntil(lambda: "zeppelins & co" in side.transcript.toPlainText())
    search("xyzzy")
    assert "Nothing matches" in window.messages.currentMessage()

    search("zeppelin zeppelins co ship")
    sizes = [
        side.montages.item(at).sizeHint().width() for at in range(side.montages.count())
    ]
    assert sizes[0] > sizes[1]
    side.tabs.setCurrentWidget(side.montages)
    qtbot.mouseClick(side.montages.viewport(), left, pos=QPoint(30, 30))
    assert review.order.tolist() == list(range(8, 16))
    qtbot.waitUntil(lambda: not window._details.isActive())
    qtbot.mouseClick(side.timeline, left, pos=QPoint(side.timeline.width() - 3, 9))
    assert review.order[window.grid.current] == 23

    frames = []
    side.player._show = frames.append
    qtbot.keyClick(window.grid, "p")
    qtbot.waitUntil(lambda: not side.player.worker.busy)
    assert len(frames) == 25
