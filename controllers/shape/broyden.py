"""A visual servo with Broyden's update: what a lab would try on the encoder's discs without a learned Jacobian.

It is given two things that a lab would have to measure first: the Jacobian in the middle of the range, and the lag.
"""

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Steering, Target
from shapepilot.controllers.shape.local_ik import LocalIk
from shapepilot.controllers.shape.watching import HIDDEN, Watcher
from shapepilot.models.shape import ik
from shapepilot.models.shape.discs import gap_px

GAIN_PER_S = 1.2
DAMPING = 100.0  # squared pixels, for a change of the whole range
UPDATE_SHARE, UPDATE_AFTER = 0.7, 0.04  # of the secant correction; shares of the range moved


class Broyden(LocalIk):
    method = "broyden"
    filter_gain = 1.0

    def begin(self) -> Steering:
        return _Steering(self)


class _Steering:
    def __init__(self, controller: Broyden) -> None:
        model, self._bounds = controller.model, controller.bounds
        self._watcher = Watcher(model)
        self._jacobian = model.self_model.linearise((model.habits.lowest + model.habits.highest) / 2)[2]
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def step(self, observation: Observation, target: Target | None) -> Decision:
        seen = self._watcher.watch(observation)
        if seen is None:
            return Decision(self._watcher.holding_command(), status=HIDDEN)
        self._update(self._watcher.state, seen.discs.ravel())
        if target is None or target.discs is None:
            return Decision(observation.command)
        command = observation.command
        slopes = np.vstack([term.slopes(seen.discs, self._jacobian) for term in target.terms])
        residuals = np.concatenate([term.residuals(seen.discs) for term in target.terms])
        normal = slopes.T @ slopes + DAMPING * np.eye(len(command))
        gain = min(1.0, GAIN_PER_S * self._watcher.dt)
        command = ik.bounded_step(normal, -gain * residuals @ slopes, command, *self._bounds)
        return Decision(command, {"shape_error_px": gap_px(seen.discs, target.discs)})

    def _update(self, state: np.ndarray, discs: np.ndarray) -> None:
        if self._last is not None:
            moved = state - self._last[0]
            if np.linalg.norm(moved) < UPDATE_AFTER:
                return
            surprise = discs - self._last[1] - self._jacobian @ moved
            self._jacobian += UPDATE_SHARE * np.outer(surprise, moved) / (moved @ moved)
        self._last = state, discs
