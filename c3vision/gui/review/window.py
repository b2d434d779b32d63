"""The review window: what each key does."""

import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QModelIndex, Qt, QTimer
from PyQt6.QtGui import (
    QAction,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
    QPolygonF,
)
from PyQt6.QtWidgets import (
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QLabel,
    QMainWindow,
    QSplitter,
    QStatusBar,
    QToolBar,
)

from c3vision.collection.layout import Map, lay_out
from c3vision.gui.review import dialogs, theme
from c3vision.gui.review.footage import QueryBar
from c3vision.gui.review.grid import Grid
from c3vision.gui.review.jobs import Worker
from c3vision.gui.review.sidebar import Sidebar
from c3vision.gui.widgets import to_pixmap
from c3vision.retrieval.finder import Matches
from c3vision.triage.places import chip_at
from c3vision.triage.review import MODES, Ranked, Review
from c3vision.utils.errors import C3VisionError

_PREVIEW_SIZE = 1600
_POLL_MS = 1000
# What can wait does, so that the next picture is drawn first.
_DETAILS_MS = 40
_OTHER_KEYS = {
    "Arrows, Page Up and Down, Home, End": "Move",
    "Shift, or Ctrl with a click": "Select several",
    "Drop a picture": "More like it",
}


class ReviewWindow(QMainWindow):
    """Shows a `Review`, and changes it at the analyst's keys."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.grid = Grid(review)
        self.side = Sidebar(review, self.grid.thumbnail)
        self.query = QueryBar(review)
        self._workers = [Worker() for _ in range(5)]
        self.ranker, self.finder, self.reader, self.mapper, self.writer = self._workers
        self._workers.append(self.side.player.worker)
        self.mode, self.pace = QComboBox(), QDoubleSpinBox()
        self.position, self.counts, self.messages = QLabel(), QLabel(), QStatusBar()
        self._details, self._stepper, self._poller = (QTimer(self) for _ in range(3))
        # While a likeness or a lasso is on view, a new ranking changes only the bars.
        self._in_rank_order = True
        self._has_marked = False
        self._looked_at: set[str] = set()
        self._keys: dict[str, str] = {}
        self._build()
        self._connect()
        self._set_theme(QApplication.palette().window().color().lightness() < 128)
        self.grid.select(review.next_undecided() or 0)
        if not review.has_evidence:
            self.messages.showMessage(
                "There is no EEG here. Accept an example with Y and press R, or drop "
                "a picture."
            )

    def _build(self) -> None:
        viewer = " (simulated viewer)" if self.review.simulated else ""
        self.setWindowTitle(f"c3vision review: {self.review.path.name}{viewer}")
        self.setAcceptDrops(True)
        self.resize(1366, 768)
        splitter = QSplitter()
        splitter.addWidget(self.grid)
        splitter.addWidget(self.side)
        splitter.setSizes([4400, 9200] if self.side.scene else [8200, 5400])
        splitter.setChildrenCollapsible(False)
        self.setCentralWidget(splitter)
        self.setStatusBar(self.messages)
        self.counts.setContentsMargins(20, 0, 10, 0)
        self.messages.addPermanentWidget(self.position)
        self.messages.addPermanentWidget(self.counts)
        self._build_toolbars()
        self.grid.setFocus()

    def _build_toolbars(self) -> None:
        self.mode.addItems(f"Rank by {mode}" for mode in MODES)
        self.mode.setEnabled(self.review.has_scores)
        self.mode.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.pace.setRange(0.5, 10)
        self.pace.setDecimals(1)
        self.pace.setSuffix(" s each")
        self.pace.setValue(1)
        bar = QToolBar(movable=False)  # type: ignore[call-overload]
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.addToolBar(bar)
        actions: list[tuple[str, str, Callable[[], object]]] = [
            ("Accept", "Y", partial(self._decide, True)),
            ("Reject", "N", partial(self._decide, False)),
            ("Undo", "Ctrl+Z", self._undo),
            ("Note", "T", self.side.note.setFocus),
            ("More like this", "M", self._more_like_selection),
            ("Re-sort", "R", self._re_sort),
            ("Export", "Ctrl+E", self._ask_export),
            ("Theme", "D", lambda: self._set_theme(not self._dark)),
            ("Keys", "?", lambda: dialogs.list_keys(self, self._keys | _OTHER_KEYS)),
            ("Auto-step", "Space", self._toggle_pace),
        ]
        if scene := self.side.scene:
            actions[6:6] = [
                ("Scene", "S", scene.show_whole),
                ("Heat", "H", scene.toggle_heat),
            ]
            self._keys["Click on the scene"] = "Mark a target"
        if self.review.collection.has_shots:
            actions[6:6] = [
                ("Play", "P", self._play),
                ("Search", "/", self.query.words.setFocus),
            ]
        if self.query.actions():
            self.addToolBarBreak()
            self.addToolBar(self.query)
        for name, key, act in actions:
            action = QAction(f"{name} ({key})", self)
            action.setShortcut(QKeySequence(key))
            action.triggered.connect(partial(self._guarded, act))
            bar.addAction(action)
            self._keys[key] = name
        bar.addWidget(self.pace)
        bar.addSeparator()
        bar.addWidget(self.mode)

    def _connect(self) -> None:
        if scene := self.side.scene:
            self._workers += [scene.reader, scene.backdrop]
            scene.pointed.connect(self.position.setText)
            scene.clicked.connect(lambda *at: self._guarded(partial(self._mark, *at)))
        for worker in self._workers:
            worker.failed.connect(self.messages.showMessage)
        self.grid.moved.connect(self._show_current)
        self.query.asked.connect(lambda: self._ask(self.query.job()))
        self.side.montages.clicked.connect(self._show_story)
        self.side.timeline.chosen.connect(
            lambda row: self.grid.select(self.review.bring(row, self.grid.current))
        )
        self.mode.currentIndexChanged.connect(self._switch_mode)
        self.pace.editingFinished.connect(self.grid.setFocus)
        self.side.note.textEdited.connect(partial(self._guarded, self._save_note))
        self.side.note.returnPressed.connect(self.grid.setFocus)
        self.side.relink.clicked.connect(partial(self._guarded, self._ask_relink))
        self.side.tabs.currentChanged.connect(self._open_tab)
        self.side.map.lasso.drawn.connect(self._show_lasso)
        self._details.setSingleShot(True)
        self._details.timeout.connect(self._show_details)
        self._stepper.timeout.connect(lambda: self._move_on(self.grid.current))
        self._poller.timeout.connect(partial(self._guarded, self._poll))
        self._poller.start(_POLL_MS)

    def _guarded(self, act: Callable[[], object], *_: object) -> None:
        try:
            act()
        except C3VisionError as error:
            self.messages.showMessage(str(error))
        except (OSError, sqlite3.Error) as error:
            self.messages.showMessage(
                f"That was not saved ({error}). Check the disk, and try again."
            )

    @property
    def _item(self) -> str:
        return self.review.item(self.grid.current)

    def _show_current(self) -> None:
        self._looked_at.add(self._item)
        self._has_marked = False
        self.reader.cancel()
        self.side.show_item(self._item)
        self._details.start(_DETAILS_MS)

    def _show_details(self) -> None:
        review, item = self.review, self._item
        if review.collection.source(item) and not (
            self.side.scene or self.side.player.worker.busy
        ):
            self.reader.run(
                partial(review.collection.picture, item, _PREVIEW_SIZE, enlarge=False),
                lambda image: self.side.preview.show(
                    to_pixmap(image), reset_view=False
                ),
            )
        self.side.explain(item)
        found, remaining = review.found_curve(), review.remaining()
        self.side.curve.update(found, remaining)
        self.side.times.update(*review.time_curve())
        self.counts.setText(
            f"{self.grid.current + 1:,} of {len(review.order):,}   ·   {found[-1]} "
            f"accepted of {len(found) - 1} reviewed   ·   about {remaining:.0f} "
            "more look likely"
        )

    def _decide(self, accepted: bool) -> None:
        # After a mark, Y only moves on: the mark may lie beside the framed chip.
        if not (accepted and self._has_marked):
            self.review.log.decide(
                map(self.review.item, sorted(self.grid.selection)), accepted
            )
        self.messages.clearMessage()
        self._move_on(max(self.grid.selection))
        self._rerank()

    def _mark(self, file: int, x: float, y: float) -> None:
        parts = self.review.collection.parts
        row: int | None = int(self.review.order[self.grid.current])
        left, top, width, height = parts["box"][row]
        if not (left <= x <= left + width and top <= y <= top + height):
            row = chip_at(parts, file, x, y)
        if row is None:
            raise C3VisionError("No chip lies there, so it cannot be marked.")
        self.review.log.decide([self.review.collection.ids[row]], True, (x, y))
        self._has_marked = True
        self.messages.showMessage("Marked. Mark any others, and then Y moves on.")
        if self._stepper.isActive():
            self._stepper.start()
        self._redraw()
        self._rerank()

    def _move_on(self, place: int) -> None:
        if (following := self.review.next_undecided(place + 1)) is None:
            self._stepper.stop()
            self.messages.showMessage(
                "That was the last one. R returns to the ranking, and Ctrl+E exports."
            )
        elif self._stepper.isActive():
            self._stepper.start()  # A verdict gives the next picture its full time.
        self.grid.select(place if following is None else following)

    def _undo(self) -> None:
        if not (items := self.review.log.undo()):
            raise C3VisionError("There is nothing to undo.")
        place = self.review.place_of(items[0])
        self.grid.select(self.grid.current if place is None else place)
        self._rerank()

    def _save_note(self) -> None:
        self.review.log.annotate(self._item, self.side.note.text())
        self.grid.update()

    def _poll(self) -> None:
        self.review.log.see(self._looked_at)
        self._looked_at.clear()
        if self.review.refresh():
            self.mode.setEnabled(self.review.has_scores)
            self._rerank()
        self.grid.update()

    def _rerank(self) -> None:
        self.ranker.run(self.review.ranking_job(), self._take_ranking)

    def _take_ranking(self, ranked: Ranked) -> None:
        if self._in_rank_order:
            self.review.show(
                ranked, keep=max(self.grid.visible.stop, max(self.grid.selection) + 1)
            )
        self.review.ranked = ranked
        self._redraw()

    def _redraw(self) -> None:
        self.grid.update()
        self._details.start(_DETAILS_MS)
        if self.side.scene:
            self.side.scene.draw_record()
            self.side.scene.draw_heat()
        if self.side.tabs.currentIndex() == self.side.map_tab:
            self.side.map.update(self.review.probabilities)

    def _start_over(
        self, in_rank_order: bool, message: str, ranked: Ranked | None = None
    ) -> None:
        if ranked:
            self.review.show(ranked)
        self._in_rank_order = in_rank_order
        self.grid.select((self.review.next_undecided() or 0) if in_rank_order else 0)
        self.messages.showMessage(message)
        self._redraw()

    def _re_sort(self) -> None:
        self.ranker.run(self.review.ranking_job(), partial(self._start_over, True, ""))

    def _switch_mode(self, index: int) -> None:
        self.review.mode = MODES[index]
        self._re_sort()

    def _more_like_selection(self) -> None:
        items = list(map(self.review.item, sorted(self.grid.selection)))
        self._ask(partial(self.review.finder.query, like=items))

    def _ask(self, job: Callable[[], Matches]) -> None:
        self.messages.showMessage("Searching.")
        self.grid.setFocus()
        self.finder.run(job, self._take_matches)

    def _take_matches(self, matches: Matches) -> None:
        self.review.show_matches(matches)
        self.side.transcript.query = self.query.words.text()
        self.side.montages.show_matches(matches)
        self._start_over(False, f"{matches.summary()} R returns to the ranking.")

    def _show_story(self, index: QModelIndex) -> None:
        self.review.order = self.side.montages.stories[index.row()].rows
        self._start_over(False, "The shots of that story. R returns to the ranking.")

    def _play(self) -> None:
        self.reader.cancel()
        self.side.player.toggle(self._item)

    def _open_tab(self, index: int) -> None:
        if index == self.side.map_tab and not (self.side.map.map or self.mapper.busy):
            self.mapper.run(partial(lay_out, self.review.collection), self._take_map)
        self.grid.setFocus()
        self._redraw()

    def _take_map(self, laid_out: Map) -> None:
        self.side.map.map = laid_out
        self.side.map_help.setText(
            "Similar items lie together, and yellow ones are likely. Drag around "
            "some to review them."
        )
        self._redraw()

    def _show_lasso(self, outline: QPolygonF) -> None:
        if len(rows := self.side.map.rows_within(outline)):
            self.review.show_only(rows)
            self._start_over(
                False,
                f"The {len(rows):,} items in the lasso. R returns to the ranking.",
            )

    def _toggle_pace(self) -> None:
        if self._stepper.isActive():
            self._stepper.stop()
            self.messages.clearMessage()
        else:
            self._stepper.start(round(self.pace.value() * 1000))
            self.messages.showMessage("Stepping. Space stops.")

    def _set_theme(self, dark: bool) -> None:
        self._dark = dark
        QApplication.setPalette(colours := theme.palette(dark))
        self.side.set_theme(colours)

    def _ask_export(self) -> None:
        if job := dialogs.ask_export(self, self.review):
            self.writer.run(job, self.messages.showMessage)

    def _ask_relink(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "Where is the indexed folder now?"
        ):
            self.review.collection.relink(self._item, Path(folder))
            self._show_current()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        """Take files."""
        if (
            event
            and (data := event.mimeData())
            and any(url.isLocalFile() for url in data.urls())
        ):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        """Order by likeness to a dropped picture."""
        if event and (data := event.mimeData()):
            self._ask(partial(self.query.job(), images=data.urls()[0].toLocalFile()))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        """Stop all work. Verdicts and notes are on disk already."""
        for timer in self._details, self._stepper, self._poller:
            timer.stop()
        if self.side.scene:
            self.side.scene.close()
        for worker in self._workers:
            worker.close()
        self._guarded(partial(self.review.log.see, self._looked_at))


def run_review(path: Path, scores: Path | None = None) -> None:
    """Show the window until it is closed."""
    review = Review(path, scores)
    application = QApplication([])
    application.setStyle("Fusion")
    window = ReviewWindow(review)
    window.showMaximized()
    application.exec()
    review.log.close()
