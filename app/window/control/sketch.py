"""The operator's drawing: a target and its keep-out zones, with undo. Lengths are pixels of the view.

Strokes are measured from the view's corner, as Qt paints; goals and zones from the centre of its first pixel.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen

from shapepilot.app.window.picture import to_array, to_image
from shapepilot.controllers.teleop.goals import Depth, Goal, Zone
from shapepilot.hardware.images import flatten
from shapepilot.hardware.view import resize

Tool = Literal["pen", "curve", "eraser", "tip", "part", "drag", "zone"]
Point = tuple[float, float]
ZOOM = 4  # drawings are kept this much finer than the view
FINEST_PX = 1.5  # a slow hand gives far more points than this, which are slow to paint
HANDLES = 5
UNDO_STEPS = 200
SHORT = 0.85  # of the arm's usual length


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
    marks: Goal | None = None  # in place of those two: a tip, a part of the body or a line
    depth: Depth | None = None
    zones: tuple[Zone, ...] = ()

    @classmethod
    def of(cls, goal: Goal, zones: tuple[Zone, ...]) -> "Drawing":
        plain = Goal(**{name: getattr(goal, name) for name in Goal.model_fields})
        return cls((), goal.picture, plain if goal.picture is None else None, goal.depth, zones)

    @property
    def is_a_picture(self) -> bool:
        """Whether a picture's file could hold all of it."""
        return not (self.marks or self.zones or self.depth)

    def cleared(self) -> "Drawing":
        """A new target keeps the zones, and the operator's choice of depth."""
        return Drawing(depth=self.depth, zones=self.zones)

    def marked(self, marks: Goal) -> "Drawing":
        return replace(self.cleared(), marks=marks)

    def fenced(self, zones: tuple[Zone, ...]) -> "Drawing":
        return replace(self, zones=zones)

    def asks_as(self, other: "Drawing") -> bool:
        return all(getattr(self, name) is getattr(other, name) for name in ("strokes", "picture", "marks", "depth"))


@dataclass(frozen=True, eq=False)
class Guides:
    """What the model adds to the picture."""

    ghost: np.ndarray | None = None  # discs
    area: np.ndarray | None = None  # the outline of where the tip can go
    arm: np.ndarray | None = None  # discs, while they can be dragged
    placement: np.ndarray | None = None  # from the scene's pixels to a bumped camera's
    playing: bool = False  # a sequence has the arm, and not this sketch


class Sketch(QObject):
    changed = Signal()  # it looks different
    guided = Signal()  # its guides do
    grabbed = Signal()  # the hand has taken hold of the arm
    moved = Signal()  # the target has changed, and the hand is still moving
    finished = Signal(bool)  # there is a new target or new zones; whether a simulated arm may set off

    def __init__(self) -> None:
        super().__init__()
        self.size = (128, 128)
        self.base: Point | None = None
        self.tool: Tool = "pen"
        self.width = 8.0
        self.drawing, self.guides = Drawing(), Guides()
        self.in_hand = False  # a mouse button is down
        self.keys: set[int] = set()  # held down over a canvas
        self._ink: tuple[object, np.ndarray | None, QImage] | None = None
        self._history, self._place = [self.drawing], 0

    @property
    def blank(self) -> bool:
        drawing = self.drawing
        return drawing.picture is None and not drawing.marks and all(each.tool == "eraser" for each in drawing.strokes)

    @property
    def is_photograph(self) -> bool:
        return self.drawing.picture is not None and self.drawing.picture.shape[2] == 3

    def show(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.changed.emit()

    def move(self, drawing: Drawing) -> None:
        self.show(drawing)
        self.moved.emit()

    def guide(self, guides: Guides) -> None:
        if not all(map(np.array_equal, vars(guides).values(), vars(self.guides).values())):
            self.guides = guides
            self.guided.emit()

    def commit(self, drawing: Drawing | None = None, start: bool = True) -> None:
        """Make what is shown, or `drawing`, a step that can be undone."""
        self._history = [*self._history[: self._place + 1], drawing or self.drawing][-UNDO_STEPS:]
        self._go(len(self._history) - 1, start)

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
        drawing = self.drawing if keep and not self.drawing.marks else self.drawing.cleared()
        self.move(replace(drawing, strokes=(*drawing.strokes, Stroke(self.tool, (point,)))))

    def extend_stroke(self, point: Point) -> None:
        *earlier, last = self.drawing.strokes
        points = last.points
        if len(points) > 1 and math.dist(points[-2], points[-1]) < FINEST_PX:
            points = points[:-1]
        self.move(replace(self.drawing, strokes=(*earlier, Stroke(last.tool, (*points, point)))))

    def handles(self) -> list[Point]:
        """The curve's handles. A single freehand stroke offers some too, and becomes a curve when one is moved."""
        if len(self.drawing.strokes) != 1 or self.drawing.picture is not None:
            return []
        (stroke,) = self.drawing.strokes
        if stroke.tool == "pen":
            return [(x, y) for x, y in stroke.along(HANDLES).tolist()]
        return list(stroke.points) if stroke.tool == "curve" else []

    def set_handles(self, handles: list[Point]) -> None:
        self.move(replace(self.drawing.cleared(), strokes=(Stroke("curve", tuple(handles)),) if handles else ()))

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

    def ink(self, colour: QColor) -> QImage:
        """`render`, done once for all the canvases."""
        looks = self.drawing.strokes, self.width, self.size, colour.rgb()
        if self._ink is None or self._ink[0] != looks or self._ink[1] is not self.drawing.picture:
            self._ink = looks, self.drawing.picture, self.render(colour)
        return self._ink[2]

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

    def goal(self, template: np.ndarray | None) -> Goal | None:
        if self.drawing.marks:
            return self.drawing.marks.but(depth=self.drawing.depth)
        picture = self.target(template)
        return None if picture is None else Goal(picture=picture, depth=self.drawing.depth)

    def unfinished_goal(self, usual_length_px: float) -> Goal | None:
        """Without the time that reading a picture takes. A stroke that is still short is the arm's first part."""
        drawing = self.drawing
        if drawing.marks:
            return self.goal(None)
        if drawing.picture is not None or not drawing.strokes or any(each.tool == "eraser" for each in drawing.strokes):
            return None
        points = np.vstack([stroke.along(24) for stroke in drawing.strokes[-20:]]) - 0.5
        if sum(stroke.path().length() for stroke in drawing.strokes) < SHORT * usual_length_px:
            return Goal(part=points, depth=drawing.depth)
        return Goal(line=points, depth=drawing.depth)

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

    def _go(self, place: int, start: bool = True) -> None:
        self._place = place
        self.show(self._history[place])
        self.finished.emit(start)
