"""Painting what lies over a canvas: zones, the reachable area, the ghost, and targets that are not whole shapes."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen

from shapepilot.app.window.painting import polygon, tinted
from shapepilot.controllers.teleop.goals import Goal, Zone

INK, ZONE, AREA = QColor("#e5383e"), QColor("#f5a524"), QColor("#3563e9")
ARROW_PX = 14.0


def paint_area(painter: QPainter, outline: np.ndarray) -> None:
    painter.setBrush(tinted(AREA, 0.13))
    painter.setPen(_pen(tinted(AREA, 0.45), 0.3))
    painter.drawPolygon(polygon(outline))


def paint_zones(painter: QPainter, zones: tuple[Zone, ...]) -> None:
    hatch = QBrush(ZONE.darker(150), Qt.BrushStyle.BDiagPattern)
    hatch.setTransform(painter.transform().inverted()[0])
    for zone in zones:
        path = _path(np.array(zone.points), zone.filled)
        for brush in (QBrush(tinted(ZONE, 0.7)), hatch):
            if zone.filled:
                painter.fillPath(path, brush)
            painter.strokePath(path, _pen(brush, 2 * zone.radius))


def paint_ghost(painter: QPainter, discs: np.ndarray) -> None:
    line = discs[:, :2]
    ahead = np.gradient(line, axis=0, edge_order=2)
    ahead *= discs[:, 2:] / (np.linalg.norm(ahead, axis=1, keepdims=True) + 1e-9)
    aside, turn = ahead[:, ::-1] * (1, -1), np.linspace(0, np.pi, 9)[1:-1, None]
    cap = line[-1] + np.cos(turn) * aside[-1] + np.sin(turn) * ahead[-1]
    outline = _path(np.vstack([line + aside, cap, (line - aside)[::-1]]))
    outline.setFillRule(Qt.FillRule.WindingFill)
    painter.fillPath(outline, QColor(255, 255, 255, 60))
    painter.strokePath(outline, _pen(QColor(20, 26, 40, 110), 0.8))
    painter.strokePath(outline, _pen(QColor("white"), 0.4))


def paint_grips(painter: QPainter, discs: np.ndarray) -> None:
    """Where the arm is, for the hand to take hold of."""
    painter.setBrush(QColor("white"))
    painter.setPen(_pen(AREA, 0.45))
    for x, y, _ in discs[3::3]:
        painter.drawEllipse(QPointF(x, y), 1.1, 1.1)


def paint_goal(painter: QPainter, goal: Goal, width: float) -> None:
    for line, breadth in ((goal.line, width), (goal.part, width / 2)):
        if line:
            painter.strokePath(_path(np.array(line)), _pen(tinted(INK, 0.85), breadth))
    if goal.tip and goal.direction_deg is not None:
        angles = np.radians(goal.direction_deg + np.array([0, 150, -150]))
        ahead, left, right = np.column_stack([np.cos(angles), np.sin(angles)])
        end = goal.tip + ARROW_PX * ahead
        arrow = _path(np.array([goal.tip, end, end + 4 * left, end, end + 4 * right]))
        painter.strokePath(arrow, _pen(QColor("white"), 1.8))
        painter.strokePath(arrow, _pen(INK, 1.0))
    painter.setBrush(INK)
    painter.setPen(_pen(QColor("white"), 0.6))
    for point in [pin.at for pin in goal.pins] + ([goal.tip] if goal.tip else []):
        painter.drawEllipse(QPointF(*point), 2.0, 2.0)


def _path(points: np.ndarray, closed: bool = False) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(polygon(np.vstack([points[0] + 0.01, points])))  # a lone point would draw nothing
    if closed:
        path.closeSubpath()
    return path


def _pen(paint: QColor | QBrush, width: float) -> QPen:
    return QPen(paint, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
