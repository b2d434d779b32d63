import pytest

from c3vision.gui.review.window import ReviewWindow
from c3vision.triage.review import Review


@pytest.fixture
def open_window(qtbot):
    windows = []

    def open_window(path):
        windows.append(window := ReviewWindow(Review(path)))
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    yield open_window
    for window in windows:
        window.close()
        window.review.log.close()
