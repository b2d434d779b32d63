"""Opening the review window. Run with a FOLDER, it draws the window once and ends."""

import sys
from pathlib import Path


def open_window(folder):
    """Import here, so that a timed start counts Qt too."""
    from PyQt6.QtTest import QTest
    from PyQt6.QtWidgets import QApplication

    from c3vision.gui.review.window import ReviewWindow
    from c3vision.triage.review import Review

    application = QApplication.instance() or QApplication([])
    window = ReviewWindow(Review(folder))
    window.resize(1920, 1080)
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    application.processEvents()
    return application, window


if __name__ == "__main__":
    _, opened = open_window(Path(sys.argv[1]))
    opened.close()
