"""The Camera card: the live view under its overlay, and the controls of reaching."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSlider

from shapepilot.app.window.control.canvas import Canvas
from shapepilot.app.window.control.hand import Hand
from shapepilot.app.window.control.sketch import Sketch
from shapepilot.app.window.inputs import Picker
from shapepilot.app.window.live import LiveFrames, sharp_overlay
from shapepilot.app.window.widgets import Card, button, label, relabel, row, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.shape.store import METHODS
from shapepilot.controllers.teleop.goals import Depth

_DEPTHS: dict[Depth, str] = {"towards": "Tip towards you", "away": "Away"}


class CameraCard(Card):
    def __init__(self, workspace: Workspace, sketch: Sketch, hand: Hand) -> None:
        self.depths = {name: button(text, "", partial(self._choose, name), "small") for name, text in _DEPTHS.items()}
        for each in self.depths.values():
            each.setCheckable(True)
            each.setToolTip("One camera cannot tell these apart, and both fit the target")
            each.hide()
        legend = label("● Target", "target"), label("● Arm", "arm")
        legend[0].setContentsMargins(10, 0, 0, 0)
        super().__init__("Camera", *self.depths.values(), *legend)
        self._workspace, self._sketch = workspace, sketch
        self.live = QCheckBox("Live")
        self.live.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.live.toggled.connect(lambda live: setattr(hand, "live", live))
        self._controller: object = None
        self.view = Canvas(sketch, live=True)
        self._frames = LiveFrames(workspace.pilot, self.view)
        self.start = button("Start", "play", self._start_or_rest, "primary")
        self.start.setMinimumWidth(96)
        self.method = Picker()
        self.method.addItems(METHODS)
        self.method.setToolTip("The control method")
        self.method.textActivated.connect(workspace.aiming.load)
        self.gain, self._gain_text = QSlider(Qt.Orientation.Horizontal), label(role="muted")
        self._gain_text.setFixedWidth(self.fontMetrics().horizontalAdvance("0.00") + 4)
        self.gain.setRange(1, 100)
        self.gain.setToolTip("The low-pass filter's gain: lower is gentler, higher is faster")
        self.gain.valueChanged.connect(lambda percent: workspace.aiming.set_gain(percent / 100))
        self.add(self.view, grow=True)
        self.add(
            row(self.start, self.live, self.method, label("Filter gain", "muted"), self.gain, self._gain_text, gap=10)
        )

    def refresh(self) -> bool:
        """Whether there was a new frame."""
        aiming, pilot = self._workspace.aiming, self._workspace.pilot
        advanced = self._frames.refresh(self._overlaid)
        if (controller := aiming.controller) and controller is not self._controller:
            self.method.setCurrentText(controller.method)
            self.live.setEnabled(able := bool(aiming.resolver and aiming.resolver.takes_terms))
            self.live.setToolTip("The arm follows while you draw" if able else "This needs the local-ik method.")
            self.gain.setValue(round(100 * (aiming.gain or controller.filter_gain)))
        self._controller = controller
        self.gain.setEnabled(bool(controller))
        self._gain_text.setText(f"{self.gain.value() / 100:.2f}" if controller else "")
        depth = aiming.target.depth if aiming.target and not (aiming.player and aiming.player.playing) else ""
        for name, each in self.depths.items():
            each.setVisible(bool(depth))
            each.setChecked(name == depth)
        relabel(self.start, *(("Rest", "pause") if aiming.reaching else ("Start", "play")))
        missing = "" if aiming.reaching else self._missing()
        wait_for(self.start, missing)
        latest = tick.status if aiming.reaching and (tick := pilot.latest) else ""
        if not latest and (player := aiming.player) and (leg := player.leg):
            latest = leg.name
        ready = "" if aiming.reaching else "Press Start to take this shape."
        self.view.say(aiming.unreadable or missing or latest or aiming.zone_problem or ready)
        return advanced

    def _missing(self) -> str:
        aiming = self._workspace.aiming
        if aiming.loading:
            return "Loading the model. The first time on a computer takes up to half a minute."
        if aiming.untrained:
            return aiming.untrained
        return (
            self._workspace.unready()
            or aiming.zone_problem
            or ("" if aiming.target else "Draw a shape, here or on the left, from the arm's base to its tip.")
        )

    def _overlaid(self, picture: np.ndarray) -> np.ndarray:
        aiming = self._workspace.aiming
        controller, player = aiming.controller, aiming.player
        target = player.target if player and player.playing else aiming.target
        self.view.overlaid = bool(controller and target)
        if not controller or not target:
            return picture
        return sharp_overlay(target.picture, picture, controller.pale_arm)

    def _choose(self, depth: Depth) -> None:
        self._sketch.commit(replace(self._sketch.drawing, depth=depth))

    def _start_or_rest(self) -> None:
        if self.start.text() == "Rest":
            self._workspace.aiming.rest()
        else:
            self._workspace.aiming.start()
