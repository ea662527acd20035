"""A painter that takes arrays."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPaintDevice, QPainter, QPen

from shapepilot.app.window import theme
from shapepilot.app.window.painting import polygon


def tube_colour(tube: int) -> str:
    """Innermost first."""
    return (theme.colours.arm, theme.CHANNELS[0], theme.CHANNELS[3], theme.CHANNELS[6])[tube]


class Brush(QPainter):
    def __init__(self, device: QPaintDevice) -> None:
        super().__init__(device)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        font = self.font()
        font.setPointSizeF(8)
        self.setFont(font)

    def __enter__(self) -> "Brush":
        return self

    def line(self, points: np.ndarray, colour: QColor | str, width: float = 1.0, dashed: bool = False) -> None:
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        self.setPen(QPen(QColor(colour), width, style, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin))
        self.drawPolyline(polygon(points))

    def dot(self, point: np.ndarray, radius: float, fill: QColor | str, rim: QColor | str = "transparent") -> None:
        self.setPen(QPen(QColor(rim), 1.5))
        self.setBrush(QColor(fill))
        self.drawEllipse(QPointF(*point[:2]), radius, radius)

    def words(self, point: np.ndarray, text: str, colour: QColor | str) -> None:
        """Centred on the point."""
        self.setPen(QColor(colour))
        self.drawText(QRectF(point[0] - 150, point[1] - 10, 300, 20), Qt.AlignmentFlag.AlignCenter, text)
