"""The 3D view: it orbits, pans and zooms, and its handles drag the scene."""

import time
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QPaintEvent, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from shapepilot.app.ctr import backdrop, figures
from shapepilot.app.ctr.brush import Brush
from shapepilot.app.ctr.camera import HOME, Camera, stand_for
from shapepilot.app.window import theme
from shapepilot.app.window.widgets import label, set_tone
from shapepilot.controllers.ctr import handles
from shapepilot.controllers.ctr.handles import Handle
from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.ctr.sweep import between
from shapepilot.models.errors import DataError

MOVE_S = 0.45
_GRAB_PX = 11.0
_GHOST_PX = 5.0
_ARM_PX = 44.0


class View(QWidget):
    handle_grabbed = Signal(str, int)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.camera = Camera(np.zeros(3), stand_for(np.eye(4)), (1, 1))
        self.status = label(wrap=True)
        self.status.setParent(self)
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.status.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.joints = session.joints  # as drawn, which lags the session's during a move
        self.refusal = ""  # why the drag is being held back
        self.path_mode = False
        self._move = (session.joints, session.joints, 0.0, session.jumps)
        self._equipment, self._untouched = session.equipment, True
        self._measure()
        self._backdrop: tuple[tuple[object, ...], QPixmap] = ((), QPixmap())
        self._held: Handle | None = None
        self._hovered: Handle | None = None
        self._hovered_ghost: int | None = None
        self._pressed = self._last = np.zeros(2)
        self.setMouseTracking(True)
        self.setMinimumSize(200, 120)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def advance(self) -> bool:
        """Follow the session. True while a move is being animated."""
        session, now = self._session, time.monotonic()
        if session.equipment is not self._equipment:
            self._equipment, self.joints = session.equipment, session.joints
            self._measure()
            self.look(self.camera.azimuth, self.camera.elevation)
        if session.joints is not self._move[1]:
            jumped = session.jumps != self._move[3] or np.allclose(self.joints, session.joints, atol=1e-3)
            self._move = (self.joints, session.joints, now - MOVE_S * jumped, session.jumps)
        start, end, began, _ = self._move
        if self.joints is end:
            return False
        share = (now - began) / MOVE_S
        self.joints = end if share >= 1 - 1e-6 else start + (end - start) * share * share * (3 - 2 * share)
        self.update()
        return True

    def look(self, azimuth: float = HOME[0], elevation: float = HOME[1]) -> None:
        """From this direction, at the whole workspace."""
        stand, size = stand_for(self._equipment.mechanics.base), (self.width(), self.height())
        camera = replace(self.camera, stand=stand, size=size, azimuth=azimuth, elevation=elevation)
        rulers = [backdrop.ruler(camera, self._bounds, self._step, axis) for axis in range(3)]
        self.camera, self._untouched = camera.fitted(np.vstack([*rulers, self._equipment.tips[::10]])), True
        self.update()

    def say(self, text: str, tone: str) -> None:
        """The planner's state, in the upper right corner."""
        set_tone(self.status, text, tone)
        width = min(self.status.fontMetrics().horizontalAdvance(text) + 34, self.width())
        self.status.setGeometry(self.width() - width, 2, width, self.status.heightForWidth(width))

    def handles(self) -> list[Handle]:
        scene = self._session.scene
        target = handles.target_handles(self._session.target, _ARM_PX / self.camera.zoom)
        waypoints = handles.waypoint_handles(scene.path if self.path_mode else None)
        return [*target, *waypoints, *handles.obstacle_handles(scene)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.camera = replace(self.camera, size=(self.width(), self.height()))
        self._session.version += 1
        if self._untouched:
            self.look(self.camera.azimuth, self.camera.elevation)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.advance()
        session, camera, lit = self._session, self.camera, self._held or self._hovered
        behind = self._drawn_backdrop()
        with Brush(self) as brush:
            brush.drawPixmap(0, 0, behind)
            if session.answer and not self.path_mode:
                figures.paint_ghosts(brush, camera, session.answer.choices, self._hovered_ghost)
            if self.path_mode:
                figures.paint_path(brush, camera, session.scene, session.trajectory)
            floor = camera.floor(self._bounds)
            backbone = figures.paint_robot(brush, camera, self._equipment.mechanics, self.joints, floor)
            backdrop.paint_covers(brush, camera, session.scene.obstacles[: handles.MOST_HANDLES], backbone)
            for handle in reversed(self.handles()):
                same = lit is not None and (lit.role, lit.index) == (handle.role, handle.index)
                figures.paint_handle(brush, camera, handle, session.scene, same)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = _pixel(event)
        if event.button() == Qt.MouseButton.LeftButton and not self._held and (held := self._handle_at(self._pressed)):
            self._held = held
            self._session.begin_drag()
            self.handle_grabbed.emit(held.role, held.index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        pixel = _pixel(event)
        moved, self._last = pixel - self._last, pixel
        if self._held:
            self._drag(self._held, self._held.position + self.camera.shift(pixel - self._pressed))
        elif event.buttons() == Qt.MouseButton.NoButton:
            self._hover(pixel)
            return
        elif event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            self.camera, self._untouched = self.camera.orbited(moved), False
        else:
            self.camera, self._untouched = self.camera.panned(moved), False
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        if self._held:
            self._held, self.refusal = None, ""
            self._session.end_drag()
        elif np.abs(_pixel(event) - self._pressed).max() < 3 and (ghost := self._ghost_at(self._pressed)) is not None:
            self._session.pick(ghost)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self._held:
            self.camera, self._untouched = self.camera.zoomed(1.0015 ** event.angleDelta().y(), _pixel(event)), False
            self.update()

    def _drag(self, handle: Handle, to: np.ndarray) -> None:
        try:
            self._session.change(**handle.moved(to))
            self.refusal = ""
        except DataError as error:
            self.refusal = str(error)
            self._session.version += 1

    def _hover(self, pixel: np.ndarray) -> None:
        handle = self._handle_at(pixel)
        ghost = None if handle else self._ghost_at(pixel)
        if handle or self._hovered or ghost != self._hovered_ghost:
            self._hovered, self._hovered_ghost = handle, ghost
            shapes = Qt.CursorShape
            self.setCursor(
                shapes.SizeAllCursor if handle else shapes.ArrowCursor if ghost is None else shapes.PointingHandCursor
            )
            self.update()

    def _handle_at(self, pixel: np.ndarray) -> Handle | None:
        found = self.handles()
        apart = np.linalg.norm(self.camera.project(np.array([each.position for each in found]))[:, :2] - pixel, axis=1)
        return found[apart.round().argmin()] if apart.min() <= _GRAB_PX else None

    def _ghost_at(self, pixel: np.ndarray) -> int | None:
        if not self._session.answer or self.path_mode:
            return None
        seen = self.camera.project(figures.ghost_curves(self._session.answer.choices))[..., :2]
        dense = between(seen.swapaxes(0, 1).reshape(seen.shape[1], -1), np.arange(0, seen.shape[1] - 1, 0.1))
        apart = np.linalg.norm(dense.reshape(len(dense), -1, 2) - pixel, axis=2).min(axis=0)
        return int(apart.argmin()) if apart.min() <= _GHOST_PX else None

    def _measure(self) -> None:
        self._bounds, self._step = backdrop.ruled_box(
            np.vstack([self._equipment.tips, self._equipment.mechanics.base[:3, 3]])
        )

    def _drawn_backdrop(self) -> QPixmap:
        obstacles, ratio = self._session.scene.obstacles, self.devicePixelRatioF()
        shown = (self.camera, obstacles, theme.colours)
        known, picture = self._backdrop
        if (
            known
            and all(one is other for one, other in zip(known, shown, strict=True))
            and picture.devicePixelRatio() == ratio
        ):
            return picture
        picture = QPixmap(self.size() * ratio)
        picture.setDevicePixelRatio(ratio)
        picture.fill(theme.colours.card)
        with Brush(picture) as brush:
            backdrop.paint_axes(brush, self.camera, self._bounds, self._step)
            backdrop.paint_workspace(brush, self.camera, self._equipment.tips)
            backdrop.paint_obstacles(brush, self.camera, obstacles)
        self._backdrop = shown, picture
        return picture


def _pixel(event: QMouseEvent | QWheelEvent) -> np.ndarray:
    return np.array([event.position().x(), event.position().y()])
