"""Opening windows, and timing what is done in them: FOLDER [ACTION...] START_TIME.

An action is a key of `ACTIONS`, and may end in ``=ARGUMENT``. The times are printed as JSON.
"""

import json
import sys
import time
from pathlib import Path


def open_window(folder):
    """Import here, so that a timed start counts Qt too."""
    from PyQt6.QtWidgets import QApplication

    from c3vision.gui.review.window import ReviewWindow
    from c3vision.triage.review import Review

    application = QApplication.instance() or QApplication([])
    return application, _shown(application, ReviewWindow(Review(folder)))


def open_console(folder):
    from PyQt6.QtWidgets import QApplication

    from c3vision.gui.console.window import Console

    application = QApplication([])
    return application, _shown(application, Console(folder))


def _shown(application, window):
    from PyQt6.QtTest import QTest

    window.resize(1920, 1080)
    window.show()
    window.activateWindow()
    QTest.qWaitForWindowActive(window)
    application.processEvents()
    return window


def _press(window, key):
    from PyQt6.QtTest import QTest

    QTest.keyClick(window.grid, key)


def _words(window, text):
    window.query.words.setText(text)
    window.query.asked.emit()


def _drop(window, path):
    window._ask(lambda: window.review.finder.query(images=path))


def _export(window, path):
    from c3vision.triage.export import Request, export_job

    window.writer.run(export_job(window.review, Request(Path(path), True, 1000)), print)


ACTIONS = {
    "accept and re-rank": lambda window, _: _press(window, "y"),
    "more like this": lambda window, _: _press(window, "m"),
    "words": _words,
    "drop a picture": _drop,
    "export 1000": _export,
    "map": lambda window, _: window.side.tabs.setCurrentIndex(window.side.map_tab),
    "refresh": lambda window, _: window.dashboard._update_state(),
}


def _settle(application, window):
    while any(worker.busy for worker in getattr(window, "_workers", [])):
        application.processEvents()
        time.sleep(0.001)
    window.repaint()


def main(folder, *actions, started):
    is_session = (folder / "session.sqlite").exists()
    application, window = (open_console if is_session else open_window)(folder)
    times = {"open": time.time() - started}
    for name, _, argument in (action.partition("=") for action in actions):
        _settle(application, window)
        began = time.perf_counter()
        ACTIONS[name](window, argument)
        _settle(application, window)
        times[name] = time.perf_counter() - began
    window.close()
    print(json.dumps(times))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:-1], started=float(sys.argv[-1]))
