"""Keeping track of the arm through a run: where its commands should have brought it, and where it is seen."""

from collections import deque

import numpy as np

from shapepilot.controllers.loop import Observation
from shapepilot.hardware.errors import RigError
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.dynamics import MAX_DELAY_S
from shapepilot.models.shape.eye import Eye
from shapepilot.models.shape.tracker import Seen, Tracker

HIDDEN = "The arm cannot be seen, so it is holding still: clear the camera's view."
CAMERA_MOVED = (
    "The camera has moved too far since training, so the arm was brought to rest: "
    "put the camera back, or babble and train again."
)
CAMERA_PATIENCE_S = 1.0  # a hand may be passing the lens


class Watcher:
    def __init__(self, model: ArmModel) -> None:
        self._model = model
        self.eye, self.tracker = Eye(model.scene, model.registration), Tracker(model)
        self._history: deque[tuple[float, np.ndarray]] = deque()
        self._placed_s = 0.0
        self._held: np.ndarray | None = None

    def watch(self, observation: Observation) -> Seen | None:
        """Bring `memory`, `dt` and `state` (the one that the frame shows) up to date, and find the arm."""
        self._advance(observation)
        expected = self.tracker.expect(self.state)
        sight = self.eye.look(observation.view, expected)
        if sight is not None or self.eye.is_blocked(expected):
            self._placed_s = observation.time_s
        elif observation.time_s - self._placed_s >= CAMERA_PATIENCE_S:
            raise RigError(CAMERA_MOVED)
        seen = None if sight is None else self.tracker.observe(sight)
        if seen is not None:
            self._held = None
        return seen

    def holding_command(self) -> np.ndarray:
        """What keeps the actuators where they are. The last command may be far past that, to lead the lag."""
        if self._held is None:
            self._held = self.memory[:, 1].copy()
        return self._held

    def _advance(self, observation: Observation) -> None:
        dynamics, now, history = self._model.dynamics, observation.time_s, self._history
        if history:
            self.dt = now - history[-1][0]
            dynamics.advance(self.memory, observation.command, self.dt)
        else:
            self.memory: np.ndarray = dynamics.settled(observation.command)
            self.dt, self._placed_s = 0.0, now
        history.append((now, self.memory[:, 0].copy()))
        while history[0][0] < now - 2 * MAX_DELAY_S:
            history.popleft()
        shown_s, index = now - observation.frame_age_s - dynamics.delay_s, len(history) - 1
        while index and history[index][0] > shown_s:
            index -= 1
        (early_s, early), (late_s, late) = history[index], history[min(index + 1, len(history) - 1)]
        self.state = early + (late - early) * min(1.0, max(0.0, (shown_s - early_s) / (late_s - early_s + 1e-9)))
