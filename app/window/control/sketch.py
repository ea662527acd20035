"""The operator's drawing: strokes over an optional picture, with undo. Lengths are pixels of the view."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from shapepilot.app.window.picture import to_array, to_image
from shapepilot.hardware.images import flatten
from shapepilot.hardware.view import resize

Tool = Literal["pen", "curve", "eraser"]
Point = tuple[float, float]
ZOOM = 4  # drawings are kept this much finer than the view
HANDLES = 5
UNDO_STEPS = 200


@dataclass(frozen=True)
class Stroke:
    tool: Tool
    points: tuple[Point, ...]

    def path(self) -> QPainterPath:
        points = [QPointF(*point) for point in self.points]
        path = QPainterPath(points[0])
        if self.tool != "curve" or len(points) == 1:
            for point in points[1:] or [points[0] + QPointF(0.01, 0)]:
                path.lineTo(point)
            return path
        # Catmull-Rom, with each tangent scaled to its span so that uneven handles make no loops.
        for before, start, end, after in zip(
            [points[0], *points], points, points[1:], [*points[2:], points[-1]], strict=False
        ):
            spans = [np.hypot(*(b - a).toTuple()) + 1e-9 for a, b in pairwise((before, start, end, after))]
            leaving, arriving = (float(spans[1] / (3 * (spans[1] + side))) for side in (spans[0], spans[2]))
            path.cubicTo(start + (end - before) * leaving, end - (after - start) * arriving, end)
        return path

    def along(self, count: int) -> np.ndarray:
        """Evenly spaced points, (count, 2)."""
        path = self.path()
        return np.array([path.pointAtPercent(share).toTuple() for share in np.linspace(0, 1, count)])


@dataclass(frozen=True, eq=False)
class Drawing:
    strokes: tuple[Stroke, ...] = ()
    picture: np.ndarray | None = None  # a loaded target or a frame, BGR or BGRA


class Sketch(QObject):
    changed = Signal()  # the hand is still moving
    finished = Signal()  # there is a new target

    def __init__(self) -> None:
        super().__init__()
        self.size = (128, 128)
        self.base: Point | None = None
        self.tool: Tool = "pen"
        self.width = 8.0
        self.drawing = Drawing()
        self._history, self._place = [self.drawing], 0

    @property
    def blank(self) -> bool:
        return self.drawing.picture is None and all(stroke.tool == "eraser" for stroke in self.drawing.strokes)

    @property
    def is_photograph(self) -> bool:
        return self.drawing.picture is not None and self.drawing.picture.shape[2] == 3

    def show(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.changed.emit()

    def commit(self, drawing: Drawing | None = None) -> None:
        """Make what is shown, or `drawing`, a step that can be undone."""
        self._history = [*self._history[: self._place + 1], drawing or self.drawing][-UNDO_STEPS:]
        self._go(len(self._history) - 1)

    def can_step(self, steps: int) -> bool:
        return 0 <= self._place + steps < len(self._history)

    def step(self, steps: int) -> None:
        """Undo with -1, and redo with 1."""
        if self.can_step(steps):
            self._go(self._place + steps)

    def begin_stroke(self, point: Point, adding: bool) -> None:
        """A pen stroke is a new shape, unless it carries on from the old one's ink, away from the base."""
        on_ink = not self.is_photograph and self._inked(point)
        from_base = np.hypot(*np.subtract(point, self.base or self._start or point)) < 1.5 * self.width
        keep = self.tool == "eraser" or adding or (on_ink and not from_base)
        drawing = self.drawing if keep else Drawing()
        self.show(replace(drawing, strokes=(*drawing.strokes, Stroke(self.tool, (point,)))))

    def extend_stroke(self, point: Point) -> None:
        *earlier, last = self.drawing.strokes
        self.show(replace(self.drawing, strokes=(*earlier, Stroke(last.tool, (*last.points, point)))))

    def handles(self) -> list[Point]:
        """The curve's handles. A single freehand stroke offers some too, and becomes a curve when one is moved."""
        if len(self.drawing.strokes) != 1 or self.drawing.picture is not None:
            return []
        (stroke,) = self.drawing.strokes
        if stroke.tool == "pen":
            return [(x, y) for x, y in stroke.along(HANDLES).tolist()]
        return list(stroke.points) if stroke.tool == "curve" else []

    def set_handles(self, handles: list[Point]) -> None:
        self.show(Drawing((Stroke("curve", tuple(handles)),) if handles else ()))

    def add_handle(self, point: Point) -> int:
        """Put a handle into the curve if `point` lies on it, or else at its end. Returns its number."""
        handles = self.handles()
        place = len(handles)
        if not handles and self.base:
            handles, place = [self.base], 1
        elif place > 1 and self._inked(point):
            gaps = np.linalg.norm(np.subtract(handles, point), axis=1)
            detours = gaps[:-1] + gaps[1:] - np.linalg.norm(np.diff(handles, axis=0), axis=1)
            place = int(np.argmin(detours)) + 1
        self.set_handles([*handles[:place], point, *handles[place:]])
        return place

    def render(self, ink: QColor) -> QImage:
        """The drawing on nothing."""
        image = QImage(ZOOM * self.size[0], ZOOM * self.size[1], QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        modes = QPainter.CompositionMode
        with QPainter(image) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.scale(ZOOM, ZOOM)
            if self.drawing.picture is not None:
                painter.drawImage(QRectF(0, 0, *self.size), to_image(self.drawing.picture))
            for stroke in self.drawing.strokes:
                erasing = stroke.tool == "eraser"
                painter.setCompositionMode(modes.CompositionMode_Clear if erasing else modes.CompositionMode_SourceOver)
                pen = QPen(ink, self.reach(stroke.tool), c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
                painter.strokePath(stroke.path(), pen)
        return image

    def reach(self, tool: Tool) -> float:
        """The width that a tool covers. The eraser is wider, so that one pass leaves no slivers."""
        return self.width * (1.8 if tool == "eraser" else 1)

    def target(self, template: np.ndarray | None) -> np.ndarray | None:
        """The picture to reach for or to save: BGRA for a drawing, and BGR for a photograph."""
        if self.blank or not self.drawing.strokes:
            return self.drawing.picture
        picture = to_array(self.render(QColor("black")))
        if self.is_photograph:
            return flatten(picture, 255 if template is None else resize(template, picture.shape[1::-1]))
        return picture if picture[..., 3].any() else None

    @property
    def _start(self) -> Point | None:
        return self.drawing.strokes[0].points[0] if self.drawing.strokes else None

    def _inked(self, point: Point) -> bool:
        image, place = self.render(QColor("black")), (QPointF(*point) * ZOOM).toPoint()
        return image.valid(place) and image.pixelColor(place).alpha() > 0

    def _go(self, place: int) -> None:
        self._place = place
        self.show(self._history[place])
        self.finished.emit()
