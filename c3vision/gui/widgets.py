"""Small parts that the windows share."""

from html import escape

from PIL import Image
from PIL.ImageQt import ImageQt
from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QLabel, QListView, QListWidget, QListWidgetItem


def plain_label(text: str = "") -> QLabel:
    """Make a label that never reads its text as HTML."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setText(text)
    return label


def to_pixmap(image: Image.Image | None) -> QPixmap:
    """Convert a picture; None gives a null pixmap."""
    return QPixmap.fromImage(ImageQt(image).copy()) if image else QPixmap()


class PictureStrip(QListWidget):
    """A few thumbnails, each with a caption, and its id as a tip."""

    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMovement(QListView.Movement.Static)
        self.setIconSize(QSize(64, 64))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def add(self, item: str, caption: str, picture: QPixmap) -> None:
        """Add one."""
        entry = QListWidgetItem(QIcon(picture), caption)
        entry.setToolTip(f"<p>{escape(item)}</p>")
        self.addItem(entry)
