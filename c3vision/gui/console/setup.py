"""The console's form for starting a sitting."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from c3vision import lsl
from c3vision.collection.store import Collection
from c3vision.eeg.actiview import EXAMPLE
from c3vision.gui.widgets import plain_label
from c3vision.utils.errors import C3VisionError
from c3vision.utils.storage import check_new_folder

SIMULATED = "a simulated viewer"


class Setup(QWidget):
    """Collects the options of ``calibrate`` or ``search``, and gives them as its arguments."""

    start_asked = pyqtSignal(list, Path)

    def __init__(self, network: bool) -> None:
        super().__init__()
        self._network = network
        self._form = QFormLayout(self)
        self.kind, self.stream, self.target = QComboBox(), QComboBox(), QComboBox()
        self.kind.addItems(["calibrate", "search"])
        self.stream.setEditable(True)
        self._form.addRow("Sitting", self.kind)
        self._add_row("EEG", self.stream, "Look again", self._find_streams)
        self.collection = self._path_row(
            "Collection", "made by c3vision index", folder=True
        )
        self._form.addRow("Target subfolder", self.target)
        self.model = self._path_row(
            "Model", "a calibration's folder; when calibrating, optional", folder=True
        )
        self.preview = self._path_row(
            "Preview", "for a search, a picture of the target; optional", folder=False
        )
        self.protocol = self._path_row(
            "Protocol",
            "standard; its key `screen` picks the viewer's monitor",
            folder=False,
        )
        self.out = self._path_row(
            "New session folder", "use a code, not the participant's name", folder=True
        )
        self.start, self.message = QPushButton("&Start"), plain_label()
        self._form.addRow("", self.start)
        self._form.addRow("", self.message)
        self.collection.textChanged.connect(self._list_subfolders)
        for choice in self.kind, self.stream:
            choice.currentTextChanged.connect(
                lambda: self.target.setEnabled(self._needs_target)
            )
        self.start.clicked.connect(self._start)
        self._find_streams()

    @property
    def _needs_target(self) -> bool:
        return (
            self.kind.currentText() == "calibrate"
            or self.stream.currentText() == SIMULATED
        )

    def _add_row(
        self, label: str, field: QWidget, action: str, act: Callable[[], None]
    ) -> None:
        row, button = QHBoxLayout(), QPushButton(action)
        button.clicked.connect(lambda: act())
        row.addWidget(field, 1)
        row.addWidget(button)
        self._form.addRow(label, row)

    def _path_row(self, label: str, hint: str, folder: bool) -> QLineEdit:
        field = QLineEdit()
        field.setPlaceholderText(hint)
        # Windows copies a path with quotes around it.
        field.editingFinished.connect(lambda: field.setText(field.text().strip('" ')))
        self._add_row(label, field, "Browse", partial(self._browse, field, folder))
        return field

    def _browse(self, field: QLineEdit, folder: bool) -> None:
        if folder:
            chosen = QFileDialog.getExistingDirectory(self)
        else:
            pattern = "*.toml" if field is self.protocol else ""
            chosen, _ = QFileDialog.getOpenFileName(self, filter=pattern)
        field.setText(chosen or field.text())

    def _find_streams(self) -> None:
        try:
            streams = [
                s
                for s in lsl.library().resolve_streams(0.5)
                if s.type().casefold() == "eeg"
            ]
        except C3VisionError as error:
            streams = []
            self.message.setText(str(error))
        names = [stream.name() for stream in streams]
        self.stream.clear()
        self.stream.addItems(
            [s.name() if names.count(s.name()) == 1 else s.source_id() for s in streams]
        )
        self.stream.addItems([EXAMPLE, SIMULATED])

    def _list_subfolders(self, path: str) -> None:
        self.target.clear()
        with suppress(C3VisionError):  # Still being typed.
            self.target.addItems(Collection.open(path).folders)
        self.target.setCurrentIndex(-1)

    def _start(self) -> None:
        calibrating = self.kind.currentText() == "calibrate"
        simulated = self.stream.currentText() == SIMULATED
        needed = {"a collection": self.collection, "a session folder": self.out}
        if not calibrating:
            needed["a model"] = self.model
        missing = [name for name, field in needed.items() if not field.text()]
        if self._needs_target and not self.target.currentText():
            missing.append("a target")
        if missing:
            self.message.setText(f"Choose {', '.join(missing)}.")
            return
        try:
            check_new_folder(Path(self.out.text()))
        except C3VisionError:
            self.message.setText("That session folder is in use. Name a new one.")
            return
        options = {
            "out": self.out.text(),
            "protocol": self.protocol.text(),
            "stream": "" if simulated else self.stream.currentText(),
        }
        flags = ["--network"] if self._network else []
        target = self.target.currentText()
        if calibrating:
            options |= {"start-from": self.model.text(), "target": target}
            flags += ["--simulate"] if simulated else []
        else:
            options |= {"model": self.model.text(), "preview": self.preview.text()}
            options["simulate"] = target if simulated else ""
        arguments = [f"--{name}={value}" for name, value in options.items() if value]
        self.start_asked.emit(
            [self.kind.currentText(), *arguments, *flags, "--", self.collection.text()],
            Path(self.out.text()),
        )
