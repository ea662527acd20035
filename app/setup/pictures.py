"""Camera pictures that are clicked and dragged on."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QPen

from shapepilot.app.window import theme
from shapepilot.app.window.picture import Picture

MIN_CROP_PX = 32
GRIP_PX = 12


class CameraPicture(Picture):
    """Shows a frame, or the reason why there is none."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.frame_size = (1, 1)
        self._frame: np.ndarray | None = None
        self._chosen = False

    def show_frame(self, frame: np.ndarray | str) -> None:
        picture = None if isinstance(frame, str) else frame
        self.say(self.caption, frame if isinstance(frame, str) else "")
        if picture is not self._frame:
            self._frame = picture
            self.show_picture(picture)
        if picture is not None:
            self.frame_size = picture.shape[1], picture.shape[0]

    def mark_chosen(self, chosen: bool) -> None:
        self._chosen = chosen
        self.update()

    def to_frame(self, position: QPointF) -> QPointF:
        area, (width, height) = self.area(), self.frame_size
        x, y = (position.x() - area.x()) / area.width(), (position.y() - area.y()) / area.height()
        return QPointF(width * min(1.0, max(0.0, x)), height * min(1.0, max(0.0, y)))

    def to_widget(self, point: QPointF) -> QPointF:
        return self.area().topLeft() + point * (self.area().width() / self.frame_size[0])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def paint_over(self, painter: QPainter) -> None:
        if self._chosen:
            _outline(painter, 4)
            painter.drawRoundedRect(self.area().adjusted(2, 2, -2, -2), 7, 7)


class CropPicture(CameraPicture):
    """Drag a corner to resize the crop, its inside to move it, or anywhere else for a new one."""

    cropped = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self.crop: list[int] | None = None
        self._anchor: QPointF | None = None
        self._moving = False
        self.setCursor(Qt.CursorShape.CrossCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.image.isNull():
            return
        box, point = self._box(), self.to_frame(event.position())
        corners = _corners(box)
        held = [QLineF(self.to_widget(each), event.position()).length() < GRIP_PX for each in corners]
        self._moving = not any(held) and self.crop is not None and box.contains(point)
        self._anchor = corners[held.index(True) - 2] if any(held) else point - box.topLeft() if self._moving else point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._anchor is None:
            return
        point = self.to_frame(event.position())
        box = QRectF(point - self._anchor, self._box().size()) if self._moving else QRectF(self._anchor, point)
        box = box.normalized()
        x, y, width, height = (round(each) for each in (box.x(), box.y(), box.width(), box.height()))
        if min(width, height) >= MIN_CROP_PX:
            room_x, room_y = self.frame_size[0] - width, self.frame_size[1] - height
            self.cropped.emit([max(0, min(x, room_x)), max(0, min(y, room_y)), width, height])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._anchor = None

    def paint_over(self, painter: QPainter) -> None:
        box = QRectF(self.to_widget(self._box().topLeft()), self.to_widget(self._box().bottomRight()))
        outside = QPainterPath()
        outside.addRoundedRect(self.area(), 8, 8)
        inside = QPainterPath()
        inside.addRect(box)
        painter.fillPath(outside - inside, QColor(10, 12, 18, 150))
        _outline(painter, 2)
        painter.drawRect(box)
        painter.setBrush(QColor("white"))
        for corner in _corners(box):
            painter.drawEllipse(corner, 5, 5)

    def _box(self) -> QRectF:
        return QRectF(*(self.crop or (0, 0, *self.frame_size)))


class RulerPicture(CameraPicture):
    """Drag along something of known length."""

    measured = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.line = QLineF()
        self.setCursor(Qt.CursorShape.CrossCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.line = QLineF(self.to_frame(event.position()), self.to_frame(event.position()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.line.setP2(self.to_frame(event.position()))
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.measured.emit()

    def paint_over(self, painter: QPainter) -> None:
        if not self.line.isNull():
            ends = self.to_widget(self.line.p1()), self.to_widget(self.line.p2())
            _outline(painter, 2)
            painter.drawLine(*ends)
            painter.setBrush(QColor("white"))
            for end in ends:
                painter.drawEllipse(end, 4, 4)


def _corners(box: QRectF) -> list[QPointF]:
    return [box.topLeft(), box.topRight(), box.bottomRight(), box.bottomLeft()]


def _outline(painter: QPainter, width: int) -> None:
    painter.setPen(QPen(QColor(theme.colours.primary), width))
    painter.setBrush(Qt.BrushStyle.NoBrush)
