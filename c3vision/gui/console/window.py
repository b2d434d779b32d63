"""The operator's console.

It starts sittings as commands of their own and only reads their folders, so nothing that
happens to it, not even a crash, can touch the stimulus or the recording.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication, QMainWindow, QStackedWidget
from threadpoolctl import threadpool_limits

from c3vision import lsl
from c3vision.gui.console.dashboard import Dashboard
from c3vision.gui.console.setup import Setup
from c3vision.session.store import EEG_FILE
from c3vision.utils.errors import C3VisionError


class Console(QMainWindow):
    """A form that starts a sitting, and the dashboard that follows it."""

    def __init__(self, session: Path | None, network: bool = False) -> None:
        super().__init__()
        self.setWindowTitle("c3vision console")
        self.resize(1280, 740)
        self.setup = Setup(network)
        self.setup.start_asked.connect(self._launch)
        self.dashboard: Dashboard | None = None
        self._pages = QStackedWidget()
        self._pages.addWidget(self.setup)
        self.setCentralWidget(self._pages)
        if bar := self.addToolBar("Sitting"):
            bar.setMovable(False)
            bar.addAction(
                "New sitting", lambda: self._pages.setCurrentWidget(self.setup)
            )
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._follow_command)
        if session:
            self._watch(session)

    def _watch(self, session: Path) -> None:
        if self.dashboard:
            self.dashboard.deleteLater()
        self.dashboard = Dashboard(session)
        self.dashboard.resume_asked.connect(
            lambda: self._launch(["resume", "--", str(session)], session)
        )
        self._pages.setCurrentIndex(self._pages.addWidget(self.dashboard))

    def _launch(self, arguments: list[str], session: Path) -> None:
        if self._timer.isActive():
            self._say("A sitting is still running. Stop it first.")
            return
        # A file, since a pipe would break the sitting if the console were closed.
        self._output = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._command = subprocess.Popen(
            [sys.executable, "-m", "c3vision", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
        )
        self._awaited = None if (session / EEG_FILE).exists() else session
        self._say("Starting.")
        self._timer.start(300)

    def _follow_command(self) -> None:
        if self._awaited and (self._awaited / EEG_FILE).exists():
            self._watch(self._awaited)
            self._awaited = None
            self._say("")
        if self._command.poll() is not None:
            self._timer.stop()
            with self._output:
                self._output.seek(0)
                self._say("".join(self._output.read().splitlines()[-1:]))

    def _say(self, text: str) -> None:
        self.setup.message.setText(text)
        if bar := self.statusBar():
            bar.showMessage(text)


def run_console(session: Path | None, network: bool, screen: int | None) -> None:
    """Show the console until it is closed; by default on the last screen."""
    if network:
        lsl.allow_network()
    if session and sys.platform != "win32":
        # Only when just watching: a sitting that we start would inherit this for good.
        psutil.Process().nice(10)
    application = QApplication([])
    screens = application.screens()
    if screen is not None and screen >= len(screens):
        raise C3VisionError(
            f"There is no screen {screen}. They are numbered from 0 to "
            f"{len(screens) - 1}."
        )
    console = Console(session, network)
    console.move(
        screens[-1 if screen is None else screen].availableGeometry().topLeft()
    )
    console.show()
    with threadpool_limits(1):
        application.exec()
