"""The scene around the current chip: pan, zoom, the heat map and marks."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QObject, QRectF, Qt, QTimer, pyqtSignal
from PyQt6.QtGui import QPainterPath
from PyQt6.QtWidgets import QGraphicsPathItem, QGraphicsRectItem

from c3vision.collection.items import Box
from c3vision.collection.scenes import parse_chip_id
from c3vision.gui.review.jobs import Worker
from c3vision.gui.review.panels import picture_plot
from c3vision.triage.places import heat_map
from c3vision.triage.review import Review
from c3vision.utils.arrays import Floats, Pixels

_CONTEXT = 0.45  # Of a chip, on each side of it.
_WHOLE_SIDE = 2000
_SETTLE_MS = 15
# The heat fades out as the view closes in, so that it hides no target.
_HEAT_FROM_CHIPS, _HEAT_FULL_CHIPS = 3, 8


class SceneView(QObject):
    """Shows a scene in its own pixel coordinates. A click asks for a mark."""

    clicked = pyqtSignal(int, float, float)
    pointed = pyqtSignal(str)

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._collection = review, review.collection
        self.widget = picture_plot()
        self.reader, self.backdrop = Worker(), Worker()
        self._file, self._show_heat = -1, True
        self._heat_of: Floats | None = None
        self._whole, self.detail, self.heat = (
            pg.ImageItem(axisOrder="row-major", levels=None) for _ in range(3)
        )
        self._seen, self._frame = QGraphicsPathItem(), QGraphicsRectItem()
        self._seen.setPen(pg.mkPen(None))
        self._seen.setBrush(pg.mkBrush(40, 60, 110, 110))
        self._frame.setPen(pg.mkPen("#56b4e9", width=2))
        self.marks = pg.ScatterPlotItem(
            size=18, brush=None, pen=pg.mkPen("#00ff9d", width=2)
        )
        self.marks.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        for layer in (
            self._whole,
            self.detail,
            self._seen,
            self.heat,
            self._frame,
            self.marks,
        ):
            self.widget.addItem(layer, ignoreBounds=True)
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._read_view)
        self.widget.sigRangeChanged.connect(self._moved)
        self.widget.scene().sigMouseClicked.connect(self._click)
        self.widget.scene().sigMouseMoved.connect(self._point)

    @property
    def _scene(self) -> Any:
        return self._collection.scenes[self._collection.files[self._file]]

    def show_chip(self, item: str) -> None:
        """Jump to a chip."""
        part = self._collection.parts[self._collection.row_of[item]]
        if part["file"] != self._file:
            self._open(int(part["file"]))
        self._frame.setRect(box := QRectF(*part["box"].tolist()))
        margin = _CONTEXT * box.width()
        self.widget.setRange(box.adjusted(-margin, -margin, margin, margin), padding=0)
        self.draw_record()
        self._read_view()

    def show_whole(self) -> None:
        """Zoom out to the whole scene."""
        self.widget.setRange(QRectF(0, 0, self._scene.width, self._scene.height))

    def toggle_heat(self) -> None:
        """Hide or show the heat map."""
        self._show_heat = not self._show_heat
        self._moved()

    def draw_record(self) -> None:
        """Shade what has been seen, and ring the marks."""
        record, shade = self._review.log.record, QPainterPath()
        shade.setFillRule(Qt.FillRule.WindingFill)
        for item in record.seen | record.verdicts.keys():
            if (box := self._box_here(item)) and box != self._frame.rect():
                shade.addRect(box)
        self._seen.setPath(shade)
        self.marks.setData(
            pos=[f.point for f in record.finds if f.point and self._box_here(f.item)]
        )

    def _box_here(self, item: str) -> QRectF | None:
        name, x, y, side = parse_chip_id(item) or ("", 0, 0, 0)
        return QRectF(x, y, side, side) if name == self._scene.id else None

    def draw_heat(self) -> None:
        """Colour the chips by probability, if that can be seen and has changed."""
        if not self.heat.opacity() or self._heat_of is self._review.probabilities:
            return
        self._heat_of = self._review.probabilities
        heat = heat_map(self._collection.parts, self._file, self._review.probabilities)
        ramp = np.linspace(0, 1, 256)
        colours = np.column_stack(
            [ramp * 0 + 255, ramp * 230, ramp * 0, ramp**0.6 * 200]
        )
        steps = (np.nan_to_num(heat.values) * 255).astype(np.uint8)
        height, width = np.multiply(steps.shape, heat.side)
        self.heat.setImage(
            colours.astype(np.uint8)[steps],
            autoLevels=False,
            rect=(0, 0, width, height),
        )

    def close(self) -> None:
        """Stop reading."""
        self._settle.stop()
        self.widget.sigRangeChanged.disconnect(self._moved)

    def _open(self, file: int) -> None:
        self._file, self._heat_of = file, None
        for layer in self._whole, self.detail, self.heat:
            layer.clear()
        box = 0, 0, self._scene.width, self._scene.height
        self._read(self.backdrop, self._whole, box, max(4, max(box) / _WHOLE_SIDE))

    def _moved(self) -> None:
        if self._file < 0:
            return
        view = self.widget.viewRect()
        chips = min(view.width(), view.height()) / self._scene.chip
        fade = np.interp(chips, [_HEAT_FROM_CHIPS, _HEAT_FULL_CHIPS], [0, 1])
        self.heat.setOpacity(float(fade) * self._show_heat)
        self.draw_heat()
        if not self._settle.isActive():
            self._settle.start(_SETTLE_MS)

    def _read_view(self) -> None:
        self._settle.stop()
        view = self.widget.viewRect()
        scale = view.width() / max(
            1, self.widget.width() * self.widget.devicePixelRatioF()
        )
        area = view.intersected(QRectF(0, 0, self._scene.width, self._scene.height))
        if not (box := area.toAlignedRect()).isEmpty():
            # Enlarging here is smooth, where the view itself would show blocks.
            self._read(
                self.reader,
                self.detail,
                (box.x(), box.y(), box.width(), box.height()),
                max(scale, 1 / 8),
            )

    def _read(self, worker: Worker, layer: Any, box: Box, scale: float) -> None:
        def draw(pixels: Pixels) -> None:
            layer.setImage(pixels, autoLevels=False, rect=box)

        worker.run(partial(self._collection.view, self._scene.id, box, scale), draw)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and not event.double():
            point = self.widget.getViewBox().mapSceneToView(event.scenePos())
            self.clicked.emit(self._file, point.x(), point.y())

    def _point(self, position: Any) -> None:
        point, scene = self.widget.getViewBox().mapSceneToView(position), self._scene
        text = ""
        if 0 <= point.x() < scene.width and 0 <= point.y() < scene.height:
            text = f"pixel {int(point.x())}, {int(point.y())}"
            if scene.place:
                ((longitude, latitude),) = scene.place.to_map([[point.x(), point.y()]])
                north = f"{abs(latitude):.6f}° {'S' if latitude < 0 else 'N'}"
                east = f"{abs(longitude):.6f}° {'W' if longitude < 0 else 'E'}"
                text = f"{north}, {east}   ·   {text}"
        self.pointed.emit(text)
