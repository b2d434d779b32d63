"""Drawing stories: montages sized by relevance, and a video's timeline."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QIcon, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QListView, QListWidget, QListWidgetItem, QWidget

from c3vision.collection.video import timecode
from c3vision.gui.review.grid import ACCEPTED, REJECTED
from c3vision.retrieval.finder import Matches, Story
from c3vision.triage.review import Review

_N_STORIES = 40
_LARGEST, _SMALLEST = QSize(200, 130), 0.45
_LEAST_SHARE = 0.15


class Montages(QListWidget):
    """The stories that match a query. Each shows its four best shots, the better the larger."""

    def __init__(self, thumbnail: Callable[[str], QPixmap]) -> None:
        super().__init__()
        self._thumbnail = thumbnail
        self.stories: list[Story] = []
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMovement(QListView.Movement.Static)
        self.setIconSize(_LARGEST)
        self.setSpacing(3)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def show_matches(self, matches: Matches) -> None:
        """Draw the best stories."""
        self.clear()
        self.stories = matches.stories(_N_STORIES)
        for story in self.stories:
            best = np.argsort(-story.scores, kind="stable")[:4]
            relevance = story.scores[best[0]] / self.stories[0].scores.max()
            montage = QPixmap(_LARGEST * float(max(_SMALLEST, relevance**0.5)))
            montage.fill(QColor("black"))
            shares = (story.scores[best] / story.scores.max()).clip(_LEAST_SHARE) ** 2
            with QPainter(montage) as painter:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                places = _divide(QRectF(montage.rect()), shares.tolist())
                for item, place in zip(
                    matches.collection.ids_at(story.rows[best]), places, strict=True
                ):
                    _draw_cropped(
                        painter, place.adjusted(0, 0, -1, -1), self._thumbnail(item)
                    )
            first = matches.collection.items[int(story.rows[0])]
            entry = QListWidgetItem(
                QIcon(montage), timecode(first.span[0])[:8] if first.span else ""
            )
            entry.setSizeHint(montage.size() + QSize(6, 24))
            self.addItem(entry)


def _divide(area: QRectF, shares: list[float]) -> list[QRectF]:
    """Give each share its part of an area, always cutting across the longer side."""
    if len(shares) == 1:
        return [area]
    first, rest, part = QRectF(area), QRectF(area), shares[0] / sum(shares)
    if area.width() > area.height():
        first.setWidth(part * area.width())
        rest.setLeft(first.right())
    else:
        first.setHeight(part * area.height())
        rest.setTop(first.bottom())
    return [first, *_divide(rest, shares[1:])]


def _draw_cropped(painter: QPainter, place: QRectF, picture: QPixmap) -> None:
    whole = QRectF(picture.rect())
    crop = QRectF(
        whole.topLeft(),
        place.size().scaled(whole.size(), Qt.AspectRatioMode.KeepAspectRatio),
    )
    crop.moveCenter(whole.center())
    painter.drawPixmap(place, picture, crop)


class Timeline(QWidget):
    """The shots of one video, as high as their scores, on a ground that changes with each story."""

    chosen = pyqtSignal(int)

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._parts = review, review.collection.parts
        self._rows, self._current = np.zeros(0, int), 0
        self.setFixedHeight(34)

    def show_row(self, row: int) -> None:
        """Show the video of a shot, and mark the shot."""
        file = self._parts["file"][row]
        self._rows = np.flatnonzero((self._parts["file"] == file) & (file >= 0))
        self._current = row
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        """Draw the shots."""
        if not len(self._rows):
            return
        collection, palette, rows = self._review.collection, self.palette(), self._rows
        scale, height = self.width() / self._parts["end"][rows[-1]], self.height()
        shots = self._parts[rows]
        columns = [shots["start"] * scale, shots["end"] * scale]
        columns += [collection.array("stories")[rows], self._review.bars[rows]]
        with QPainter(self) as painter:
            for row, left, right, story, score in zip(
                rows.tolist(), *(c.tolist() for c in columns), strict=True
            ):
                painter.fillRect(
                    QRectF(left, 0, right - left, height),
                    palette.alternateBase() if story % 2 else palette.base(),
                )
                width = max(1, right - left - 1)
                painter.fillRect(
                    QRectF(left, height - 6, width, -max(1, (height - 6) * score)),
                    palette.highlight(),
                )
                if (
                    verdict := self._review.log.record.verdicts.get(collection.ids[row])
                ) is not None:
                    painter.fillRect(
                        QRectF(left, height - 5, width, 5),
                        ACCEPTED if verdict else REJECTED,
                    )
            start, end = (
                self._parts[name][self._current] * scale for name in ("start", "end")
            )
            painter.setPen(palette.text().color())
            painter.drawRect(QRectF(start, 0, max(1, end - start - 1), height - 1))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Go to the shot that was clicked."""
        if event and len(self._rows):
            ends = self._parts["end"][self._rows]
            at = np.searchsorted(
                ends[:-1], event.position().x() / self.width() * ends[-1]
            )
            self.chosen.emit(int(self._rows[at]))
