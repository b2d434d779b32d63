"""The grid of thumbnails. It paints only what is visible, so its size costs nothing."""

from functools import lru_cache

from PyQt6.QtCore import QRect, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PyQt6.QtWidgets import QHBoxLayout, QScrollBar, QWidget

from c3vision.gui.widgets import to_pixmap
from c3vision.triage.review import Review

ACCEPTED, REJECTED, SEEN = QColor("#009e73"), QColor("#d5352e"), QColor("#808080")
# Signs as well as colours, for those who cannot tell red from green.
_VERDICTS = {
    True: (ACCEPTED, "✓", 80),
    False: (REJECTED, "✕", 80),
    None: (SEEN, "", 120),
}
_LEAST_CELL = 132
_FOOTER = 20
_CENTRE = Qt.AlignmentFlag.AlignCenter


class Grid(QWidget):
    """Shows a review's items in order.

    Attributes
    ----------
    current : int
        The place that the preview shows.
    selection : set of int
        The places that a verdict applies to.
    """

    moved = pyqtSignal()

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.current = self._anchor = 0
        self.selection = {0}
        self.thumbnail = lru_cache(2000)(self._thumbnail)
        self.bar = QScrollBar()
        self.bar.valueChanged.connect(lambda: self.update())
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 0, Qt.AlignmentFlag.AlignRight)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(2 * _LEAST_CELL, _LEAST_CELL + _FOOTER)

    @property
    def visible(self) -> range:
        """The places on the screen, wholly or in part."""
        first = self.bar.value() * self._columns
        return range(
            first,
            min(
                first + (self._whole_rows + 1) * self._columns, len(self._review.order)
            ),
        )

    def select(self, place: int, extend: bool = False, toggle: bool = False) -> None:
        """Move to a place and scroll to it, extending or toggling the selection if asked."""
        self.current = place = max(0, min(place, len(self._review.order) - 1))
        if extend:
            self.selection = set(
                range(min(place, self._anchor), max(place, self._anchor) + 1)
            )
        else:
            self._anchor = place
            self.selection = (
                (self.selection ^ {place} or {place}) if toggle else {place}
            )
        self._scroll_to_current()
        self.moved.emit()

    @property
    def _columns(self) -> int:
        return max(1, (self.width() - self.bar.sizeHint().width()) // _LEAST_CELL)

    @property
    def _side(self) -> int:
        return (self.width() - self.bar.sizeHint().width()) // self._columns

    @property
    def _whole_rows(self) -> int:
        return max(1, self.height() // (self._side + _FOOTER))

    def _scroll_to_current(self) -> None:
        n_rows = -(-len(self._review.order) // self._columns)
        row = self.current // self._columns
        self.bar.setRange(0, max(0, n_rows - self._whole_rows))
        self.bar.setPageStep(self._whole_rows)
        self.bar.setValue(min(row, max(self.bar.value(), row - self._whole_rows + 1)))
        self.update()

    def _thumbnail(self, item: str) -> QPixmap:
        return to_pixmap(self._review.collection.thumbnail(item))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Keep the current item in view."""
        self._scroll_to_current()

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Scroll."""
        self.bar.wheelEvent(event)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Select what was clicked."""
        assert event
        column = min(event.pos().x() // self._side, self._columns - 1)
        place = (
            self.visible.start
            + event.pos().y() // (self._side + _FOOTER) * self._columns
            + column
        )
        if place in self.visible:
            held = event.modifiers()
            self.select(
                place,
                Qt.KeyboardModifier.ShiftModifier in held,
                Qt.KeyboardModifier.ControlModifier in held,
            )

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Move with the arrows, Page Up, Page Down, Home and End."""
        assert event
        page, key = self._columns * self._whole_rows, Qt.Key
        steps = {
            key.Key_Left: -1,
            key.Key_Right: 1,
            key.Key_Up: -self._columns,
            key.Key_Down: self._columns,
            key.Key_PageUp: -page,
            key.Key_PageDown: page,
            key.Key_Home: -self.current,
            key.Key_End: len(self._review.order),
        }
        if (
            step := {int(name): step for name, step in steps.items()}.get(event.key())
        ) is None:
            event.ignore()
        else:
            self.select(
                self.current + step,
                Qt.KeyboardModifier.ShiftModifier in event.modifiers(),
            )

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the visible cells."""
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), self.palette().base())
            for at, place in enumerate(self.visible):
                row, column = divmod(at, self._columns)
                self._paint_cell(
                    painter,
                    place,
                    QRect(
                        column * self._side,
                        row * (self._side + _FOOTER),
                        self._side,
                        self._side + _FOOTER,
                    ),
                )

    def _paint_cell(self, painter: QPainter, place: int, cell: QRect) -> None:
        frame = cell.adjusted(6, 6, -6, -_FOOTER - 6)
        self._paint_picture(painter, place, frame)
        self._paint_bar(painter, place, frame)
        self._paint_verdict(painter, place, frame)
        if place in self.selection:
            width = 4 if place == self.current else 2
            join = Qt.PenJoinStyle.MiterJoin
            painter.setPen(QPen(self.palette().highlight(), width, join=join))
            painter.drawRect(cell.adjusted(2, 2, -2, -2))

    def _paint_picture(self, painter: QPainter, place: int, frame: QRect) -> None:
        item = self._review.item(place)
        painter.fillRect(frame, self.palette().alternateBase())
        painter.setPen(self.palette().text().color())
        if (picture := self.thumbnail(item)).isNull():
            painter.drawText(frame, _CENTRE | Qt.TextFlag.TextWrapAnywhere, item)
            return
        size = picture.size().scaled(frame.size(), Qt.AspectRatioMode.KeepAspectRatio)
        fitted = QRect(frame.topLeft(), size)
        fitted.moveCenter(frame.center())
        painter.drawPixmap(fitted, picture)

    def _paint_bar(self, painter: QPainter, place: int, frame: QRect) -> None:
        probability = float(self._review.bars[self._review.order[place]])
        track = QRectF(frame.left(), frame.bottom() + 10, frame.width() - 38, 5)
        painter.fillRect(track, self.palette().alternateBase())
        track.setWidth(track.width() * probability)
        painter.fillRect(track, self.palette().highlight())
        painter.drawText(
            QRect(frame.left(), frame.bottom() + 3, frame.width(), 18),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
            f"{probability:.2f}",
        )

    def _paint_verdict(self, painter: QPainter, place: int, frame: QRect) -> None:
        item, record = self._review.item(place), self._review.log.record
        verdict = record.verdicts.get(item)
        colour, signs, opacity = _VERDICTS[verdict]
        if verdict is not None or (item in record.seen and place != self.current):
            tint = QColor(colour)
            tint.setAlpha(opacity)
            painter.fillRect(frame, tint)
        if record.notes.get(item):
            signs += "✎"
        if signs:
            badge = QRect(frame.left(), frame.top(), 8 + 14 * len(signs), 22)
            painter.fillRect(badge, colour)
            painter.setPen(QColor("white"))
            painter.drawText(badge, _CENTRE, signs)
