"""What the review window adds for videos: the query, the transcript and playback."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from html import escape

import numpy as np
from PIL import Image
from PyQt6.QtCore import QObject, Qt, pyqtSignal
from PyQt6.QtGui import QPixmap
from PyQt6.QtWidgets import QComboBox, QLineEdit, QTextBrowser, QToolBar

from c3vision.collection.video import timecode
from c3vision.collection.video.words import STOP_WORDS, split_words, stem
from c3vision.gui.review.jobs import Worker
from c3vision.gui.widgets import to_pixmap
from c3vision.retrieval.finder import Matches
from c3vision.triage.review import Review

_MODES = {"Words and meaning": "combined", "Exact words": "exact", "Meaning": "lsa"}
_PLAYBACK_SIZE = 960


class QueryBar(QToolBar):
    """Words to look for, and a concept. It hides what the collection has nothing for."""

    asked = pyqtSignal()

    def __init__(self, review: Review) -> None:
        super().__init__(movable=False)  # type: ignore[call-overload]
        self._finder = finder = review.finder
        self.words, self.mode, self.concept = QLineEdit(), QComboBox(), QComboBox()
        self.words.setPlaceholderText("Search what is said (/), then Enter")
        self.words.setAcceptDrops(False)
        self.words.returnPressed.connect(self.asked)
        self.mode.addItems(_MODES)
        self.concept.addItems(["Any concept", *finder.concepts.names])
        if not finder.text.is_empty:
            self.addWidget(self.words)
            self.addWidget(self.mode)
        if finder.concepts.names:
            self.addWidget(self.concept)
        for choice in self.mode, self.concept:
            choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            choice.activated.connect(self.asked)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)

    def job(self) -> partial[Matches]:
        """Make the job of answering the query as it now stands."""
        return partial(
            self._finder.query,
            self.words.text(),
            mode=_MODES[self.mode.currentText()],
            concept=self.concept.currentText() if self.concept.currentIndex() else None,
        )


class Transcript(QTextBrowser):
    """What is said in a shot's story, with the shot in bold and the query's words marked."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._collection, self.query = review.collection, ""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setPlaceholderText("Nothing is said in this story.")

    def show_row(self, row: int) -> None:
        """Show the story of a shot."""
        stories = self._collection.array("stories")
        rows = np.flatnonzero(stories == stories[row])
        wanted = set(
            stem([word for word in split_words(self.query) if word not in STOP_WORDS])
        )
        lines = []
        for at, said in zip(
            rows,
            self._collection.transcripts(self._collection.ids_at(rows)),
            strict=True,
        ):
            if said:
                words = said.split()
                marked = (
                    "<span "
                    f"style='background:#f0e442;color:black'>{escape(word)}</span>"
                    if root in wanted
                    else escape(word)
                    for word, root in zip(words, stem(words), strict=True)
                )
                clock = timecode(self._collection.parts["start"][at])[:8]
                line = f"{clock}&emsp;{' '.join(marked)}"
                lines.append(f"<b><a name='now'>{line}</a></b>" if at == row else line)
        self.setHtml("<br>".join(lines))
        self.scrollToAnchor("now")


class Player(QObject):
    """Plays a shot without sound, each frame at its own time."""

    def __init__(self, review: Review, show: Callable[[QPixmap], None]) -> None:
        super().__init__()
        self._collection, self._show = review.collection, show
        self.worker = Worker()

    def toggle(self, item: str) -> None:
        """Start, or stop."""
        from c3vision.collection.video.playback import play

        span = self._collection.items[self._collection.row_of[item]].span
        if self.worker.busy:
            self.worker.cancel()
        elif span:
            self._next(_paced(play(self._collection, item, _PLAYBACK_SIZE)))

    def _next(self, frames: Iterator[Image.Image]) -> None:
        def draw(image: Image.Image | None) -> None:
            if image:
                self._next(frames)
                self._show(to_pixmap(image))

        self.worker.run(partial(next, frames, None), draw)


def _paced(frames: Iterator[tuple[float, Image.Image]]) -> Iterator[Image.Image]:
    offset = None
    for due, image in frames:
        offset = time.monotonic() - due if offset is None else offset
        # A still can last for minutes, and the window could not close meanwhile.
        offset = min(offset, time.monotonic() + 1 - due)
        time.sleep(max(0, offset + due - time.monotonic()))
        yield image
