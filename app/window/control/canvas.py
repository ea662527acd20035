"""A picture that the mouse draws on."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPen, QTransform

from shapepilot.app.window import theme
from shapepilot.app.window.control import marks
from shapepilot.app.window.control.hand import JOG_KEYS
from shapepilot.app.window.control.sketch import Point, Sketch
from shapepilot.app.window.picture import Picture
from shapepilot.controllers.teleop import gestures
from shapepilot.controllers.teleop.goals import MAX_ZONES, Goal
from shapepilot.hardware.errors import RigError

HANDLE_RADIUS, GRAB_RADIUS = 6, 14  # on screen


class Canvas(Picture):
    """Several canvases may share a sketch. One that is `live` shows the ink only until its overlay can."""

    def __init__(self, sketch: Sketch, live: bool = False) -> None:
        super().__init__()
        self.sketch, self._live = sketch, live
        self.overlaid = False
        self._pointer: QPointF | None = None
        self._drag: Callable[[Point], None] | None = None  # what moving the mouse does, while its button is down
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        sketch.changed.connect(self.update)
        sketch.guided.connect(self.update)

    def to_screen(self, point: Point) -> QPointF:
        return self._placed().map(QPointF(*point))

    def to_sketch(self, position: QPointF) -> Point:
        point = self._placed().inverted()[0].map(position)
        return min(max(point.x(), 0), self.sketch.size[0]), min(max(point.y(), 0), self.sketch.size[1])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.image.isNull() or self._drag or not self.area().contains(event.position()):
            return
        point, handle = self.to_sketch(event.position()), self._handle_at(event.position())
        if event.button() == Qt.MouseButton.RightButton:
            self._remove(point, handle)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._drag = self._begin(point, handle, bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
            self.sketch.in_hand = self._drag is not None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if self._drag:
            self._drag(self.to_sketch(event.position()))
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag and event.button() == Qt.MouseButton.LeftButton:
            self._drag, self.sketch.in_hand = None, False
            self.sketch.commit()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in JOG_KEYS or event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            event.ignore()
        elif not event.isAutoRepeat():
            self.sketch.keys.add(event.key())

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self.sketch.keys.discard(event.key())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.sketch.keys.clear()  # their release will go elsewhere

    def paint_over(self, painter: QPainter) -> None:
        sketch = self.sketch
        painter.setClipRect(self.area())
        painter.save()
        painter.setTransform(self._placed(), combine=True)
        self._paint_sketch(painter)
        painter.restore()
        painter.setBrush(QColor("white"))
        painter.setPen(QPen(QColor(theme.colours.primary), 2))
        if sketch.tool == "curve" and (self._pointer is not None or not self._live):
            for handle in sketch.handles():
                painter.drawEllipse(self.to_screen(handle), HANDLE_RADIUS, HANDLE_RADIUS)
        if sketch.blank and sketch.base and not self._live:
            painter.setBrush(QColor(theme.colours.primary))
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawEllipse(self.to_screen(sketch.base), HANDLE_RADIUS, HANDLE_RADIUS)
        if self._pointer is not None and sketch.tool in ("pen", "eraser", "zone"):
            radius = sketch.reach(sketch.tool) * self._zoom / 2
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for colour, width in ((QColor(0, 0, 0, 110), 3), (QColor("white"), 1)):
                painter.setPen(QPen(colour, width))
                painter.drawEllipse(self._pointer, radius, radius)

    def _paint_sketch(self, painter: QPainter) -> None:
        sketch, drawing, guides = self.sketch, self.sketch.drawing, self.sketch.guides
        painter.translate(0.5, 0.5)
        in_full = not self._live or self._drag is not None
        if guides.area is not None and in_full and not sketch.is_photograph:
            marks.paint_area(painter, guides.area)
        inked = drawing.strokes or drawing.picture is not None
        if inked and (in_full or not (self.overlaid or sketch.is_photograph)):
            painter.setOpacity(0.6 if self._live else 1.0)
            painter.drawImage(QRectF(-0.5, -0.5, *sketch.size), sketch.ink(marks.INK))
            painter.setOpacity(1.0)
        marks.paint_zones(painter, drawing.zones)
        if drawing.marks and (in_full or not (drawing.marks.is_whole or guides.playing)):
            marks.paint_goal(painter, drawing.marks, sketch.width)
        if guides.ghost is not None and in_full:
            marks.paint_ghost(painter, guides.ghost)
        if guides.arm is not None and (self._live or guides.ghost is None) and not self._drag:
            marks.paint_grips(painter, guides.arm)

    def _begin(self, point: Point, handle: int | None, adding: bool) -> Callable[[Point], None] | None:
        sketch, before = self.sketch, self.sketch.drawing
        earlier = before.marks if adding else None
        if sketch.tool == "curve":
            return partial(self._move_handle, sketch.add_handle(point) if handle is None else handle)
        if sketch.tool == "eraser" and before.marks:
            return None
        if sketch.tool in ("pen", "eraser"):
            sketch.begin_stroke(point, adding)
            return lambda point: sketch.extend_stroke(point) if sketch.drawing.strokes else None
        if sketch.tool == "zone" and len(before.zones) >= MAX_ZONES:
            raise RigError(f"There are {MAX_ZONES} keep-out zones already: remove some first.")
        gesture: Callable[[gestures.Trail, Goal | None], Goal] | None = None
        if sketch.tool == "drag":
            hold = None if sketch.guides.arm is None else gestures.hold_on(sketch.guides.arm, _centred(point))
            if hold is None:
                return None
            gesture = partial(gestures.dragged, hold)
            sketch.grabbed.emit()
        elif sketch.tool != "zone":
            gesture = gestures.tip_at if sketch.tool == "tip" else gestures.part_along
        trail: gestures.Trail = []

        def drag(point: Point) -> None:
            trail.append(_centred(point))
            if gesture:
                sketch.move(before.marked(gesture(trail, earlier)))
            else:
                sketch.show(before.fenced((*before.zones, gestures.zone_along(trail, sketch.width / 2))))

        drag(point)
        return drag

    def _move_handle(self, handle: int, point: Point) -> None:
        handles = self.sketch.handles()
        self.sketch.set_handles([point if place == handle else each for place, each in enumerate(handles)])

    def _remove(self, point: Point, handle: int | None) -> None:
        sketch, zones = self.sketch, self.sketch.drawing.zones
        if handle is not None:
            sketch.set_handles([each for place, each in enumerate(sketch.handles()) if place != handle])
            sketch.commit()
        elif sketch.tool == "zone" and (under := [zone for zone in zones if gestures.covers(zone, _centred(point))]):
            sketch.commit(sketch.drawing.fenced(tuple(zone for zone in zones if zone is not under[-1])))

    def _placed(self) -> QTransform:
        """From the sketch to the screen. The sketch stays with the scene when the camera is bumped."""
        placed = QTransform.fromTranslate(self.area().x(), self.area().y()).scale(self._zoom, self._zoom)
        if not self._live or self.sketch.guides.placement is None:
            return placed
        return QTransform(*self.sketch.guides.placement[:2].T.ravel().tolist()) * placed

    @property
    def _zoom(self) -> float:
        return self.area().width() / self.sketch.size[0]

    def _handle_at(self, position: QPointF) -> int | None:
        handles = self.sketch.handles() if self.sketch.tool == "curve" else []
        gaps = [np.hypot(*(self.to_screen(handle) - position).toTuple()) for handle in handles]
        return int(np.argmin(gaps)) if gaps and min(gaps) < GRAB_RADIUS else None


def _centred(point: Point) -> Point:
    return round(point[0] - 0.5, 2), round(point[1] - 0.5, 2)
