"""Passes what the hand does to the arm: the sketch as it changes, the keys and a gamepad."""

import logging
import time

import numpy as np
from PySide6.QtCore import QObject, Qt

from shapepilot.app.window.control.sketch import Drawing, Guides, Sketch
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.teleop import gamepad
from shapepilot.controllers.teleop.goals import Goal
from shapepilot.controllers.teleop.jogging import Jog, heading_deg, jogged

log = logging.getLogger(__name__)

_AXES = (Qt.Key.Key_Left, Qt.Key.Key_Right), (Qt.Key.Key_Up, Qt.Key.Key_Down), (Qt.Key.Key_A, Qt.Key.Key_D)
JOG_KEYS = frozenset(key for pair in _AXES for key in pair)


class Hand(QObject):
    def __init__(self, workspace: Workspace, sketch: Sketch) -> None:
        super().__init__(sketch)
        self.live = False  # whether the arm follows a stroke before it is finished
        self.gamepad: gamepad.Gamepad | None = None
        self._wants_gamepad = gamepad.is_installed()
        self._aiming, self._pilot, self._sketch = workspace.aiming, workspace.pilot, sketch
        self._aimed: tuple[Drawing, float] = sketch.drawing, sketch.width
        self._followed = self._jogging = False
        self._polled_s = time.perf_counter()
        sketch.grabbed.connect(self._aiming.take_hold)
        sketch.moved.connect(self._moved)
        sketch.finished.connect(self._finished)

    def refresh(self) -> None:
        sketch, aiming, now = self._sketch, self._aiming, time.perf_counter()
        dt, self._polled_s = now - self._polled_s, now
        keys = Jog(*(float(more in sketch.keys) - float(less in sketch.keys) for less, more in _AXES))
        jog = keys or self._poll_gamepad()
        if jog and not sketch.in_hand and aiming.resolver and aiming.resolver.takes_terms:
            self._jog(jog, dt)
        elif self._jogging:
            self._halt()
        if sketch.tool == "drag":
            self._pilot.stop_swaying()  # the grips are drawn where a resting arm is
        self._show_guides()

    def _poll_gamepad(self) -> Jog | None:
        if self._wants_gamepad and self._aiming.controller and not self._pilot.running:
            self._wants_gamepad = False
            self.gamepad = gamepad.Gamepad()
        if self.gamepad is None:
            return None
        was_connected, jog = self.gamepad.connected, self.gamepad.poll()
        if self.gamepad.connected and not was_connected:
            log.info("Found a gamepad: hold its left bumper, and steer with the sticks.")
        elif was_connected and not self.gamepad.connected:
            log.log(logging.WARNING if self._jogging else logging.INFO, "The gamepad was lost, so it moves nothing.")
        return jog

    def _jog(self, jog: Jog, dt: float) -> None:
        aiming, drawing = self._aiming, self._sketch.drawing
        goal, discs = drawing.marks, aiming.ghost.nearest if aiming.ghost else None
        if discs is None or (not self._jogging and (aiming.reaching or self._pilot.simulated)):
            aiming.take_hold()
            discs = aiming.arm
            if discs is not None:
                goal = _held(discs, goal)
        if discs is not None:
            self._jogging = True
            self._sketch.move(drawing.marked(jogged(goal, discs, jog, dt)))

    def _halt(self) -> None:
        """The arm stops where it is, and does not run on to a target that had got ahead of it."""
        drawing, discs, self._jogging = self._sketch.drawing, self._aiming.arm, False
        if self._aiming.reaching and discs is not None:
            self._aiming.take_hold()
            drawing = drawing.marked(_held(discs, drawing.marks))
        self._sketch.commit(drawing, start=False)

    def _moved(self) -> None:
        sketch, resolver = self._sketch, self._aiming.resolver
        if resolver and resolver.takes_terms:
            follow = self.live or self._jogging or sketch.tool == "drag"
            self._aiming.preview(sketch.unfinished_goal(resolver.usual_length_px), follow)
            self._followed = True
            self._show_guides()

    def _finished(self, start: bool) -> None:
        sketch, controller = self._sketch, self._aiming.controller
        self._aiming.set_zones(sketch.drawing.zones)
        (drawing, width), self._aimed = self._aimed, (sketch.drawing, sketch.width)
        if self._followed or not sketch.drawing.asks_as(drawing) or (drawing.strokes and width != sketch.width):
            self._aiming.aim(sketch.goal(controller.template if controller else None), start)
        self._followed = False

    def _show_guides(self) -> None:
        aiming, sketch = self._aiming, self._sketch
        resolver, player = aiming.resolver, aiming.player
        able = resolver is not None and resolver.takes_terms
        sketch.guide(
            Guides(
                aiming.ghost.nearest if aiming.ghost else None,
                resolver.tip_area if resolver and able else None,
                aiming.arm if sketch.tool == "drag" else None,
                player.local.placement if player and player.local else None,
                player is not None and player.playing,
            )
        )


def _held(discs: np.ndarray, goal: Goal | None) -> Goal:
    directed = goal is not None and goal.direction_deg is not None
    return Goal(tip=discs[-1, :2].round(2), direction_deg=round(heading_deg(discs), 1) if directed else None)
