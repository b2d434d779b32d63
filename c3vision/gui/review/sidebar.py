"""The right of the review window: the current item, why it is there, the curve and the map."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PyQt6.QtGui import QPalette, QPixmap
from PyQt6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from c3vision.gui.review import panels
from c3vision.gui.review.footage import Player, Transcript
from c3vision.gui.review.scene import SceneView
from c3vision.gui.review.stories import Montages, Timeline
from c3vision.gui.widgets import PictureStrip, plain_label
from c3vision.triage.review import Review


def _column(*widgets: QWidget) -> QWidget:
    column = QWidget()
    layout = QVBoxLayout(column)
    for widget in widgets:
        layout.addWidget(widget, widget is widgets[-1])
    return column


class Sidebar(QWidget):
    """Lays out the panels, and fills those that only show things."""

    def __init__(self, review: Review, thumbnail: Callable[[str], QPixmap]) -> None:
        super().__init__()
        self._review, self._thumbnail = review, thumbnail
        self.preview = panels.Preview()
        self.curve = panels.FoundCurve()
        self.map = panels.MapView()
        self.times = panels.TimeCurve()
        self.scene = SceneView(review) if review.collection.chip else None
        self.name = plain_label()
        self.why = plain_label()
        self.map_help = plain_label("Laying out the map.")
        self.name.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )
        self.relink = QPushButton("Relink…")
        self.note = QLineEdit()
        self.neighbours = PictureStrip()
        self.note.setPlaceholderText("Note (T)")
        self.tabs = QTabWidget()
        self.transcript, self.montages = Transcript(review), Montages(thumbnail)
        self.timeline = Timeline(review)
        self.player = Player(review, partial(self.preview.show, reset_view=False))
        if has_shots := review.collection.has_shots:
            self.tabs.addTab(self.transcript, "Transcript")
            self.tabs.addTab(self.montages, "Stories")
        self.tabs.addTab(_column(self.why, self.neighbours), "Why is this here?")
        self.tabs.addTab(self.curve.widget, "Found")
        self.tabs.addTab(self.times.widget, "Over time")
        self.map_tab = self.tabs.addTab(_column(self.map_help, self.map.widget), "Map")
        title = QHBoxLayout()
        title.addWidget(self.name, 1)
        title.addWidget(self.relink)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 4, 0)
        layout.addWidget((self.scene or self.preview).widget, 1)
        if has_shots:
            layout.addWidget(self.timeline)
        layout.addLayout(title)
        layout.addWidget(self.note)
        layout.addWidget(self.tabs)
        usual_height = 190 if self.scene else 270
        self.tabs.setFixedHeight(usual_height)
        self.tabs.currentChanged.connect(
            lambda at: self.tabs.setFixedHeight(
                self.height() * 3 // 5 if at == self.map_tab else usual_height
            )
        )

    def set_theme(self, palette: QPalette) -> None:
        """Colour the plots."""
        for panel in self.scene or self.preview, self.curve, self.times, self.map:
            panels.apply_theme(panel.widget, palette)

    def show_item(self, item: str) -> None:
        """Show at once all of an item that needs no reading of its file."""
        source = self._review.collection.source(item)
        self.player.worker.cancel()
        missing = source is not None and not source.is_file()
        if self.scene:
            self.scene.show_chip(item)
        else:
            self.preview.show(self._thumbnail(item), reset_view=True)
        warning = "Its file is missing, so this is only a small copy."
        self.name.setText(f"{item}\n{warning}" if missing else item)
        self.relink.setVisible(missing)
        self.note.setText(self._review.log.record.notes.get(item, ""))

    def explain(self, item: str) -> None:
        """Show an item's own scores, and its neighbours' evidence."""
        if self._review.collection.has_shots:
            self.timeline.show_row(row := self._review.collection.row_of[item])
            self.transcript.show_row(row)
        found = self._review.explain(item)
        own = (
            f"Its own EEG scores: {', '.join(f'{s:+.1f}' for s in found.scores)}."
            if found.scores
            else "It has no EEG score of its own."
        )
        if found.confidence is not None:
            own = f"The detector's confidence is {found.confidence:.2f}. {own}"
        others = "The most similar items with a score or a verdict:"
        if not found.neighbours:
            others = "Nothing like it has a score or a verdict yet."
        self.why.setText(f"{own} {others}")
        self.neighbours.clear()
        for other, score in found.neighbours:
            caption = (
                f"{score:+.1f}"
                if np.isfinite(score)
                else "accepted"
                if score > 0
                else "rejected"
            )
            self.neighbours.add(other, caption, self._thumbnail(other))
