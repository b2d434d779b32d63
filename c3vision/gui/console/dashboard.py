"""The console's view of a sitting."""

from functools import partial
from pathlib import Path

from PyQt6.QtCore import QTimer, pyqtSignal
from PyQt6.QtWidgets import (
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QWidget,
)

from c3vision.eeg.quality import summarise_electrodes
from c3vision.gui.console import plots
from c3vision.gui.widgets import PictureStrip, plain_label, to_pixmap
from c3vision.session.control import send_command
from c3vision.session.erps import Averager
from c3vision.session.monitor import Monitor
from c3vision.utils.errors import InputError

_TRACE_MS, _STATE_MS = 200, 1000
# Joining a long sitting late, the ERPs catch up a little on each tick.
_CATCH_UP_SECONDS = 60
_N_BEST = 12
_BUTTONS = {
    "pause": "&Pause",
    "continue": "&Continue",
    "repeat": "&Repeat block",
    "stop": "&Stop",
}


class Dashboard(QWidget):
    """Shows a session's folder as it changes, and passes on the operator's commands."""

    resume_asked = pyqtSignal()

    def __init__(self, session: Path) -> None:
        super().__init__()
        self._monitor = Monitor(session)
        layout, progress = self._monitor.layout, self._monitor.progress()
        self._averager = Averager(session, layout)
        self._traces, self._head = plots.Traces(layout), plots.HeadMap(layout)
        self._erps = plots.Erps(layout)
        self._aucs = plots.Aucs(progress.n_blocks)
        self.status = plain_label()
        self.note = plain_label()
        self.electrodes = plain_label()
        self.note.setStyleSheet("font-weight: bold")
        self._bar = QProgressBar()
        self._bar.setFormat("%v of %m blocks")
        self._bar.setMaximum(max(progress.n_blocks, 1))
        self.best = PictureStrip()
        self.best.setToolTip("The best images so far, each with its probability")
        self._best: list[tuple[str, float]] = []
        self.buttons = {
            command: QPushButton(text) for command, text in _BUTTONS.items()
        }
        for command, button in self.buttons.items():
            button.clicked.connect(partial(self._send, command))
        self.resume = QPushButton("Res&ume")
        self.resume.clicked.connect(self.resume_asked)
        self._arrange(progress.kind == "calibration")
        for interval, update in (
            (_TRACE_MS, self._update_traces),
            (_STATE_MS, self._update_state),
        ):
            timer = QTimer(self)
            timer.timeout.connect(update)
            timer.start(interval)
            update()

    def _arrange(self, calibrating: bool) -> None:
        pages = QComboBox()
        pages.addItems(
            f"Channels {page[0] + 1} to {page[-1] + 1}" for page in self._traces.pages
        )
        pages.currentIndexChanged.connect(self._traces.show_page)
        controls = QHBoxLayout()
        for widget in pages, self._bar, *self.buttons.values(), self.resume:
            controls.addWidget(widget)
        grid = QGridLayout(self)
        grid.addLayout(controls, 0, 0, 1, 3)
        grid.addWidget(self.note, 1, 0, 1, 3)
        grid.addWidget(self.status, 2, 0)
        grid.addWidget(self.electrodes, 2, 1, 1, 2)
        grid.addWidget(self._traces.widget, 3, 0, 2, 1)
        grid.addWidget(self._head.widget, 3, 1, 1, 2)
        grid.addWidget(self._erps.widget, 4, 1)
        grid.addWidget(self._aucs.widget if calibrating else self.best, 4, 2)
        for column, stretch in enumerate([2, 1, 1]):
            grid.setColumnStretch(column, stretch)
        grid.setRowStretch(3, 2)
        grid.setRowStretch(4, 1)

    def _send(self, command: str) -> None:
        try:
            send_command(self._monitor.path, command)
        except InputError as error:
            self.note.setText(str(error))

    def _update_traces(self) -> None:
        # A little more than is drawn, for the filter to settle in.
        self._traces.update(self._monitor.recent(plots.TRACE_SECONDS + 1))

    def _update_state(self) -> None:
        progress = self._monitor.progress()
        electrodes, flags = self._monitor.electrodes()
        self.status.setText("\n".join(progress.lines()))
        self.note.setText(progress.note)
        self._bar.setValue(progress.n_done)
        for button in self.buttons.values():
            button.setEnabled(progress.running)
        self.resume.setEnabled(not progress.running)
        if progress.has_lost_eeg:
            electrodes = []
            self.electrodes.setText("No EEG is arriving.")
        self._head.update(electrodes)
        if electrodes:
            self.electrodes.setText(
                "\n".join(
                    [summarise_electrodes(electrodes), *(f"{flag}." for flag in flags)]
                )
            )
            self.electrodes.setStyleSheet(
                "" if all(flags.values()) else "color: #d55e00; font-weight: bold"
            )
        self._erps.update(self._averager.update(progress.stimuli, _CATCH_UP_SECONDS))
        self._aucs.update(progress.aucs)
        if (best := self._monitor.best(_N_BEST)) != self._best:
            self._show_best(best)

    def _show_best(self, best: list[tuple[str, float]]) -> None:
        self._best = best
        self.best.clear()
        for item, probability in best:
            collection = self._monitor.collection
            self.best.add(
                item,
                f"{probability:.2f}",
                to_pixmap(collection.thumbnail(item) if collection else None),
            )
