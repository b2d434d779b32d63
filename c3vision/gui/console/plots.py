"""The console's plots."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg

from c3vision.decoding.validation import USABLE_AUC
from c3vision.eeg.channels import Layout
from c3vision.eeg.filters import CausalFilter
from c3vision.eeg.quality import Electrode
from c3vision.eeg.scalp import scalp_positions
from c3vision.session.erps import ERP_SETTINGS, Average, erp_channel
from c3vision.utils.arrays import Floats, batches

TRACE_SECONDS = 5.0
# Colours that stay distinct in the common kinds of colour blindness.
STATE_COLOURS = {
    "good": "#009e73",
    "flat": "#8a8f98",
    "offset": "#cc79a7",
    "noisy": "#d55e00",
    "mains": "#e69f00",
}
_BLUE, _GREY = "#0072b2", "#8a8f98"
_MICROVOLTS_PER_TRACE = 60.0
_MOST_TRACES = 32


def _plot(title: str) -> Any:
    pg.setConfigOptions(foreground="#333333")
    widget = pg.PlotWidget(title=title, background="white", enableMenu=False)
    widget.setMouseEnabled(False, False)
    widget.hideButtons()
    return widget


class Traces:
    """The last seconds of EEG, up to 32 channels at a time."""

    def __init__(self, layout: Layout) -> None:
        self.widget = _plot(
            f"EEG, 1 to 30 Hz, {_MICROVOLTS_PER_TRACE:.0f} µV between traces"
        )
        self._layout = layout
        channels = range(len(layout.eeg))
        self.pages = [channels[run] for run in batches(len(channels), _MOST_TRACES)]
        self._curve = self.widget.plot(pen=pg.mkPen("#23395b"))
        self.widget.setXRange(-TRACE_SECONDS, 0, padding=0)
        self.widget.setLabel("bottom", "seconds")
        self.show_page(0)

    def show_page(self, page: int) -> None:
        """Choose which channels are drawn."""
        self._shown = self.pages[page]
        ticks = [
            (-row, self._layout.eeg_names[at]) for row, at in enumerate(self._shown)
        ]
        self.widget.getAxis("left").setTicks([ticks])
        self.widget.setYRange(-len(self._shown), 1, padding=0)

    def update(self, samples: Floats) -> None:
        """Draw ``(n_samples, n_channels)``."""
        band = CausalFilter(self._layout.sfreq, 1, min(30, self._layout.sfreq / 2.5))
        eeg = band(samples[:, self._layout.eeg])[::2]
        if len(eeg) > 1:
            if eeg.shape[1] > 2:
                eeg = eeg - np.median(eeg, axis=1, keepdims=True)
            rows = (eeg[:, self._shown] / _MICROVOLTS_PER_TRACE).clip(
                -2, 2
            ) - np.arange(len(self._shown))
            # One curve for all channels is far quicker than one each.
            rows[-1] = np.nan
            times = np.linspace(-len(samples) / self._layout.sfreq, 0, len(rows))
            self._curve.setData(
                np.tile(times, len(self._shown)), rows.T.ravel(), connect="finite"
            )


class HeadMap:
    """Each electrode in the colour of its state. Unknown ones stand in rows below the head."""

    def __init__(self, layout: Layout) -> None:
        self.widget = _plot(
            " ".join(
                f"<span style='color:{c}'>●</span>&nbsp;{state}"
                for state, c in STATE_COLOURS.items()
            )
        )
        self.widget.setAspectLocked()
        for axis in "left", "bottom":
            self.widget.hideAxis(axis)
        self._positions = scalp_positions(layout.eeg_names)
        unknown = np.flatnonzero(np.isnan(self._positions[:, 0]))
        row, column = np.divmod(np.arange(len(unknown)), 8)
        self._positions[unknown] = np.column_stack([column / 3.5 - 1, -1.25 - row / 4])
        if len(unknown) < len(self._positions):
            angles = np.linspace(0, 2 * np.pi, 100)
            self.widget.plot(np.cos(angles), np.sin(angles), pen=_GREY)
            self.widget.plot([-0.1, 0, 0.1], [0.995, 1.1, 0.995], pen=_GREY)
        self._dots = pg.ScatterPlotItem(
            size=0.165,
            pxMode=False,
            pen=None,
            hoverable=True,
            tip=lambda x, y, data: data,
        )
        self.widget.addItem(self._dots)
        for name, place in zip(layout.eeg_names, self._positions, strict=True):
            label = pg.TextItem(name, "black", anchor=(0.5, 0.5))
            label.setScale(0.6)
            label.setPos(*place)
            self.widget.addItem(label)

    def update(self, electrodes: list[Electrode]) -> None:
        """Colour the electrodes; hovering over one gives its figures."""
        self._dots.setVisible(bool(electrodes))
        if electrodes:
            tips = [
                f"<b>{escape(e.name)}</b>: offset {e.offset:.1f} mV, noise "
                f"{e.noise:.0f} µV, mains {e.mains:.0f} µV"
                for e in electrodes
            ]
            brushes = [pg.mkBrush(STATE_COLOURS[e.state] + "a0") for e in electrodes]
            self._dots.setData(pos=self._positions, brush=brushes, data=tips)


class Erps:
    """Each class's average at one channel."""

    def __init__(self, layout: Layout) -> None:
        self._channel = erp_channel(layout.eeg_names)
        self._title = f"ERP at {escape(layout.eeg_names[self._channel])}"
        self.widget = _plot(self._title)
        for axis in "left", "bottom":
            self.widget.getAxis(axis).enableAutoSIPrefix(False)
        self.widget.setLabels(left="µV", bottom="seconds from the onset")

    def update(self, averages: list[Average]) -> None:
        """Draw the averages, each with its count."""
        self.widget.clear()
        legend = []
        for average in averages:
            colour = _BLUE if average.is_of_interest else _GREY
            values = average.values[self._channel]
            self.widget.plot(ERP_SETTINGS.times, values, pen=pg.mkPen(colour, width=2))
            legend.append(f"<span style='color:{colour}'>{average.label}</span>")
        self.widget.setTitle(f"{self._title}: {', '.join(legend)}", size="8pt")


class Aucs:
    """The cross-validated AUC after each block."""

    def __init__(self, n_blocks: int) -> None:
        self.widget = _plot("Cross-validated AUC")
        self.widget.setRange(xRange=(0, n_blocks), yRange=(0.45, 1))
        self.widget.setLabel("bottom", "block")
        self.widget.addLine(
            y=USABLE_AUC, pen=pg.mkPen(STATE_COLOURS["noisy"], dash=[4, 4])
        )
        self._curve = self.widget.plot(
            pen=pg.mkPen(_BLUE, width=2), symbol="o", symbolBrush=_BLUE, symbolSize=6
        )

    def update(self, aucs: list[float]) -> None:
        """Draw the history."""
        known = np.flatnonzero(np.isfinite(aucs))
        self._curve.setData(known + 1, np.take(aucs, known))
