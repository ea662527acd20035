"""Arrays and colours in the forms that Qt paints."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPolygonF


def tinted(colour: QColor | str, opacity: float) -> QColor:
    shade = QColor(colour)
    shade.setAlphaF(opacity)
    return shade


def polygon(points: np.ndarray) -> QPolygonF:
    """From (points, 2), or from the first two of more columns."""
    return QPolygonF([QPointF(x, y) for x, y in points[:, :2].tolist()])
