"""Curves over time, in the theme's colours."""

import html
from collections.abc import Callable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QGraphicsItem

from shapepilot.app.window import theme

SMOOTH_POINTS = 1500  # Qt takes too long over more points than this in a wide, antialiased line
MAX_POINTS = 1200
AXIS_PX = 32


class Plot(pg.PlotWidget):
    """`colour` gives each curve's colour from its number. The plot's card names the quantity and its unit."""

    def __init__(self, colour: Callable[[int], str], across: str = "Time (s)") -> None:
        super().__init__(enableMenu=False)
        self._colour, self._across = colour, across
        self._curves: list[pg.PlotCurveItem] = []
        self._width = 1.0
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.showGrid(x=False, y=True, alpha=0.18)
        self.setMinimumSize(160, 70)
        self.getPlotItem().layout.setContentsMargins(0, 0, 12, 0)
        font = self.font()
        font.setPointSizeF(8)
        for side in ("left", "bottom"):
            self.getAxis(side).setStyle(tickFont=font, maxTickLevel=0, tickLength=0, tickTextOffset=5)
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setTickDensity(1.4)
        self.getAxis("left").setWidth(AXIS_PX)
        self.getAxis("bottom").setStyle(hideOverlappingLabels=False)
        self.restyle()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def restyle(self) -> None:
        colours = theme.colours
        self.setBackground(colours.card)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(colours.line if side == "bottom" else pg.mkPen(None))
            self.getAxis(side).setTickPen(colours.muted)
            self.getAxis(side).setTextPen(colours.muted)
        self.getAxis("bottom").setLabel(html.escape(self._across), color=colours.muted, **{"font-size": "8pt"})
        self._dress_curves()

    def show_curves(self, times: np.ndarray, values: np.ndarray, still: bool = False) -> None:
        """`values` is (points, curves), with NaN for gaps. `still` curves are cached, so a cursor moves cheaply."""
        times, values = _thinned(times, values)
        width = 0.6 + self.devicePixelRatioF() if values.size <= SMOOTH_POINTS else 1.0  # in the screen's own pixels
        if len(self._curves) != values.shape[1] or width != self._width:
            for curve in self._curves:
                self.removeItem(curve)
            self._curves = [pg.PlotCurveItem(antialias=True) for _ in range(values.shape[1])]
            for curve in self._curves:
                curve.setSegmentedLineMode("on")
                if still:
                    curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
                self.addItem(curve)
            self._width = width
            self._dress_curves()
        for curve, series in zip(self._curves, values.T, strict=True):
            curve.setData(times, series, connect="finite")

    def show_range(self, times: tuple[float, float], values: tuple[float, float]) -> None:
        room = max(AXIS_PX, *(self.fontMetrics().horizontalAdvance(f"{value:.0f}0") + 4 for value in values))
        if (axis := self.getAxis("left")).fixedWidth != room:  # a number that does not fit is left out
            axis.setWidth(room)
        margin = 0.08 * (values[1] - values[0])
        self.setRange(xRange=times, yRange=(values[0] - margin, values[1] + margin), padding=0)

    def _dress_curves(self) -> None:
        for number, curve in enumerate(self._curves):
            curve.setPen(self._colour(number), width=self._width)


def ceiling(values: np.ndarray, least: float) -> float:
    """A top for an axis that starts at zero."""
    return float(np.max(values, initial=least, where=np.isfinite(values)))


def _thinned(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest of each stretch, so that no spike is lost."""
    if len(times) <= MAX_POINTS:
        return times, values
    starts = np.linspace(0, len(times), MAX_POINTS // 2, endpoint=False).astype(int)
    extremes = np.stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], axis=1)
    return np.repeat(times[starts], 2), extremes.reshape(MAX_POINTS, -1)
