"""The preview, the curve of finds, and the map."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QPalette, QPixmap, QPolygonF

from c3vision.collection.layout import Map
from c3vision.utils.arrays import Floats, Ints


def apply_theme(plot: Any, palette: QPalette) -> None:
    """Colour a pyqtgraph widget like the rest of the window."""
    plot.setBackground(palette.base().color())
    for name in "left", "bottom":
        axis = plot.getAxis(name)
        axis.setPen(palette.text().color())
        axis.setTextPen(palette.text().color())


def _bare_plot(view: Any = None) -> Any:
    plot = pg.PlotWidget(viewBox=view, enableMenu=False)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.setAcceptDrops(False)
    plot.hideButtons()
    return plot


def picture_plot() -> Any:
    """Make a view for pictures, which the wheel zooms and dragging pans."""
    plot = _bare_plot()
    plot.setAspectLocked()
    plot.invertY(True)
    for axis in "left", "bottom":
        plot.hideAxis(axis)
    return plot


class Preview:
    """One picture, large."""

    def __init__(self) -> None:
        self.widget = picture_plot()
        self._picture = pg.QtWidgets.QGraphicsPixmapItem()
        self._picture.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self.widget.addItem(self._picture)

    def show(self, picture: QPixmap, reset_view: bool) -> None:
        """Show a picture. At any resolution it takes the same place, so it can be sharpened."""
        longer = max(picture.width(), picture.height(), 1)
        self._picture.setPixmap(picture)
        self._picture.setScale(1 / longer)
        if reset_view and not picture.isNull():
            self.widget.setRange(
                xRange=(0, picture.width() / longer),
                yRange=(0, picture.height() / longer),
                padding=0.01,
            )


class FoundCurve:
    """Targets found against items reviewed, under the level that is expected in all."""

    def __init__(self) -> None:
        self.widget = _bare_plot()
        self.widget.setLabels(left="targets found", bottom="items reviewed")
        self.widget.setMouseEnabled(False, False)
        self._curve = self.widget.plot(pen=pg.mkPen("#009e73", width=2))
        self._expected = self.widget.addLine(
            y=0,
            pen=pg.mkPen("#808080", dash=[4, 4]),
            label="expected in all",
            labelOpts={"position": 0.2, "color": "#808080"},
        )

    def update(self, found: Ints, remaining: float) -> None:
        """Draw the curve."""
        self._curve.setData(found)
        self._expected.setValue(total := found[-1] + remaining)
        self.widget.setRange(
            xRange=(0, max(10, len(found), total)), yRange=(0, max(5, 1.2 * total))
        )


class TimeCurve:
    """Targets found against time: the chapter's detections over time."""

    def __init__(self) -> None:
        self.widget = _bare_plot()
        self.widget.setLabels(left="targets found", bottom="minutes of review")
        self.widget.setMouseEnabled(False, False)
        self.widget.getAxis("bottom").enableAutoSIPrefix(False)
        self._curve = self.widget.plot(
            pen=pg.mkPen("#009e73", width=2), stepMode="right"
        )

    def update(self, minutes: Floats, found: Ints) -> None:
        """Draw the curve."""
        self._curve.setData(minutes, found)
        self.widget.setRange(
            xRange=(0, max(1, minutes[-1])), yRange=(0, max(5, 1.2 * found[-1]))
        )


class _Lasso(pg.ViewBox):  # type: ignore[misc]
    drawn = pyqtSignal(QPolygonF)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self._points: list[QPointF] = []
        self._line = pg.PlotCurveItem(pen=pg.mkPen("#e69f00", width=2))
        self.addItem(self._line, ignoreBounds=True)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if event.isStart():
            self._points = [self.mapToView(event.buttonDownPos())]
        self._points.append(self.mapToView(event.pos()))
        self._line.setData(
            *np.array([(p.x(), p.y()) for p in [*self._points, self._points[0]]]).T
        )
        if event.isFinish():
            self.drawn.emit(QPolygonF(self._points))


class MapView:
    """The collection in two dimensions, coloured by probability. Dragging draws a lasso."""

    def __init__(self) -> None:
        self.lasso = _Lasso()
        self.widget = _bare_plot(self.lasso)
        for axis in "left", "bottom":
            self.widget.hideAxis(axis)
        self.map: Map | None = None
        self._dots = pg.ScatterPlotItem(size=5, pen=None)
        self._brushes = np.array(
            [
                pg.mkBrush(colour)
                for colour in pg.colormap.get("viridis").getLookupTable(0.25, 0.95, 16)
            ],
            object,
        )
        self.widget.addItem(self._dots)

    def update(self, probabilities: Floats) -> None:
        """Colour the points, the likeliest on top."""
        if self.map:
            highest = self.map.highest(probabilities)
            order = np.argsort(highest)
            self._dots.setData(
                pos=self.map.positions[order],
                brush=self._brushes[(highest[order] * 15).round().astype(int)],
            )

    def rows_within(self, outline: QPolygonF) -> Ints:
        """List the items inside a lasso."""
        if not self.map:
            return np.zeros(0, int)
        inside = [
            outline.containsPoint(QPointF(x, y), Qt.FillRule.OddEvenFill)
            for x, y in self.map.positions.tolist()
        ]
        return self.map.rows_of(np.array(inside))
