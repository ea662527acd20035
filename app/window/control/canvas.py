"""A picture that the mouse draws on."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen

from shapepilot.app.window import theme
from shapepilot.app.window.control.sketch import Point, Sketch
from shapepilot.app.window.picture import Picture

HANDLE_RADIUS, GRAB_RADIUS = 6, 14  # on screen
INK = QColor("#e5383e")


class Canvas(Picture):
    """Several canvases may share a sketch. One that is `live` shows the ink only until its overlay can."""

    def __init__(self, sketch: Sketch, live: bool = False) -> None:
        super().__init__()
        self.sketch, self._live = sketch, live
        self.overlaid = False
        self._ink: QImage | None = None
        self._pointer: QPointF | None = None
        self._drawing = False
        self._handle: int | None = None
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        sketch.changed.connect(self._sketch_changed)

    def to_screen(self, point: Point) -> QPointF:
        return self.area().topLeft() + QPointF(*point) * self._zoom

    def to_sketch(self, position: QPointF) -> Point:
        x, y = ((position - self.area().topLeft()) / self._zoom).toTuple()
        return min(max(x, 0), self.sketch.size[0]), min(max(y, 0), self.sketch.size[1])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.image.isNull() or self._drawing or not self.area().contains(event.position()):
            return
        sketch, point, grabbed = self.sketch, self.to_sketch(event.position()), self._handle_at(event.position())
        if event.button() == Qt.MouseButton.RightButton and grabbed is not None:
            sketch.set_handles([each for place, each in enumerate(sketch.handles()) if place != grabbed])
            sketch.commit()
        elif event.button() == Qt.MouseButton.LeftButton:
            self._drawing = True
            if sketch.tool == "curve":
                self._handle = sketch.add_handle(point) if grabbed is None else grabbed
            else:
                sketch.begin_stroke(point, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer, point = event.position(), self.to_sketch(event.position())
        if self._handle is not None:
            handles = self.sketch.handles()
            self.sketch.set_handles([point if place == self._handle else each for place, each in enumerate(handles)])
        elif self._drawing and self.sketch.drawing.strokes:
            self.sketch.extend_stroke(point)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drawing and event.button() == Qt.MouseButton.LeftButton:
            self._drawing, self._handle = False, None
            self.sketch.commit()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def paint_over(self, painter: QPainter) -> None:
        sketch = self.sketch
        painter.setClipRect(self.area())
        if not sketch.blank and (not self._live or self._drawing or not (self.overlaid or sketch.is_photograph)):
            if self._ink is None:
                self._ink = sketch.render(INK)
            painter.setOpacity(0.6 if self._live else 1.0)
            painter.drawImage(self.area(), self._ink)
            painter.setOpacity(1.0)
        painter.setBrush(QColor("white"))
        painter.setPen(QPen(QColor(theme.colours.primary), 2))
        if sketch.tool == "curve" and (self._pointer is not None or not self._live):
            for handle in sketch.handles():
                painter.drawEllipse(self.to_screen(handle), HANDLE_RADIUS, HANDLE_RADIUS)
        if sketch.blank and sketch.base and not self._live:
            painter.setBrush(QColor(theme.colours.primary))
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawEllipse(self.to_screen(sketch.base), HANDLE_RADIUS, HANDLE_RADIUS)
        if self._pointer is not None and sketch.tool != "curve":
            radius = sketch.reach(sketch.tool) * self._zoom / 2
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width in ((QColor(0, 0, 0, 110), 3), (QColor("white"), 1)):
                painter.setPen(QPen(colour, width))
                painter.drawEllipse(self._pointer, radius, radius)

    @property
    def _zoom(self) -> float:
        return self.area().width() / self.sketch.size[0]

    def _handle_at(self, position: QPointF) -> int | None:
        handles = self.sketch.handles() if self.sketch.tool == "curve" else []
        gaps = [np.hypot(*(self.to_screen(handle) - position).toTuple()) for handle in handles]
        return int(np.argmin(gaps)) if gaps and min(gaps) < GRAB_RADIUS else None

    def _sketch_changed(self) -> None:
        self._ink = None
        self.update()
