"""A window that shows one picture."""

from pathlib import Path

from PyQt6.QtGui import QKeySequence, QPixmap, QShortcut
from PyQt6.QtWidgets import QApplication, QLabel


def show_picture(path: Path, title: str) -> None:
    """Show an image file until its window is closed, or Esc is pressed."""
    application = QApplication([])
    window = QLabel()
    window.setWindowTitle(title)
    window.setPixmap(QPixmap(str(path)))
    QShortcut(QKeySequence("Esc"), window).activated.connect(window.close)
    window.show()
    application.exec()
