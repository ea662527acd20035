"""Local inverse kinematics on the learned self-model: the default method."""

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Controller, Steering, Target
from shapepilot.controllers.shape.store import Range
from shapepilot.controllers.shape.watching import HIDDEN, Watcher
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import DISCS, silhouette
from shapepilot.models.shape.targets import read_shape

REACHABLE_PX = 1.5  # mean distance from a target to the nearest shape
STARTS = 10
ARRIVED_PX, STRAYED_PX = 0.035, 0.08  # between these the command is left alone, or noise would make it hunt
LEAD_S = 0.3  # each command aims to close the gap in this time
SATURATION_S = 1.5  # a state that the limits cannot reach in this time is left to the other channels
FOLLOW_S = 0.25  # how fast the difference between the arm and its model is believed
FAST_PER_S = 0.5  # at this speed, in ranges, half as fast: the difference is then mostly the lag model's
MAX_OFFSET = 0.4  # bounds the wind-up when the arm is blocked or has no air
EXTRAPOLATION = 0.1  # past the babbled range


class LocalIk(Controller):
    method = "local-ik"
    filter_gain = 0.7

    def __init__(self, rig: Rig, name: str, scale: Range, tensors: dict[str, np.ndarray]) -> None:
        self.model = ArmModel.from_tensors(tensors)
        super().__init__(rig, name, scale, self.model.scene)
        habits = self.model.habits
        self.known_states = habits.lowest - EXTRAPOLATION, habits.highest + EXTRAPOLATION

    def begin(self) -> Steering:
        return _Steering(self)

    def solutions(self, terms: list[ik.Term], starts: int = STARTS) -> tuple[np.ndarray, np.ndarray]:
        """States that meet the terms, from the library's nearest shapes, and their discs. The best comes first."""
        habits, self_model = self.model.habits, self.model.self_model
        bounds = np.maximum(habits.lowest, self.bounds[0]), np.minimum(habits.highest, self.bounds[1])
        middle = (bounds[0] + bounds[1]) / 2  # of equal solutions, the one with room to correct is best
        states = np.array(
            [
                ik.solve(self_model, terms, np.clip(start, *bounds), bounds, 8, anchor=middle, pull=2.0)
                for start in self.model.nearest_states(terms, starts)
            ]
        )
        shapes = self_model.shapes(states)[0]
        order = np.argsort(ik.cost(terms, shapes) + 2.0 * ((states - middle) ** 2).sum(axis=1))
        return states[order], shapes[order]

    def _read(self, picture: np.ndarray) -> Target:
        reading = read_shape(self.model, picture)
        terms: list[ik.Term]
        if reading.state is None:
            terms = [ik.MatchDiscs(reading.discs, ik.LINE)]
            state = self.solutions(terms)[0][0]
        else:
            terms = [ik.MatchDiscs(reading.discs, ik.LINE_AND_WIDTH)]
            state = ik.solve(self.model.self_model, terms, np.clip(reading.state, *self.bounds), self.bounds, 3)
        nearest = self.model.self_model.shapes(state[None])[0][0]
        if not reading.on_background:
            picture = self.painted(silhouette(reading.discs, picture.shape))
        return Target(picture, terms, reading.discs, state, nearest, gap_px(nearest, reading.discs) <= REACHABLE_PX)


def gap_px(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.hypot(first[:, 0] - second[:, 0], first[:, 1] - second[:, 1]).sum()) / DISCS


class _Steering:
    """Solves `self_model(goal) + bias = target`, then drives the actuators' state to `goal - offset`."""

    def __init__(self, controller: LocalIk) -> None:
        self._controller, self._model = controller, controller.model
        self._watcher = Watcher(self._model)
        self._target: Target | None = None
        self._arrived = False
        self._offset, self._bias = self._watcher.tracker.offset.copy(), self._watcher.tracker.bias.copy()
        self._goal = self._last_state = self._offset.copy()

    def step(self, observation: Observation, target: Target | None) -> Decision:
        seen = self._watcher.watch(observation)
        if seen is None:
            return Decision(self._watcher.holding_command(), status=HIDDEN)
        self._follow_tracker()
        if target is None or target.state is None:
            return Decision(observation.command)
        if target is not self._target:
            self._target, self._goal, self._arrived = target, target.state, False
        bounds = self._within_reach()
        self._goal = ik.solve(
            self._model.self_model,
            target.terms,
            np.clip(self._goal, *bounds),
            bounds,
            1,
            anchor=target.state,
            bias=self._bias,
        )
        lead_s = max(LEAD_S, 1.5 * self._watcher.dt)
        wanted, memory = self._goal - self._offset, self._watcher.memory
        if self._has_arrived(wanted, observation.command):
            command = observation.command
        else:
            command = self._model.dynamics.command_for(memory, wanted, lead_s, *self._controller.bounds)
        measures = {} if target.discs is None else {"shape_error_px": gap_px(seen.discs, target.discs)}
        return Decision(command, measures)

    def _has_arrived(self, wanted: np.ndarray, command: np.ndarray) -> bool:
        """Whether the last command, if held, leaves the arm as near its goal as is worth having."""
        future, tracker = self._watcher.memory.copy(), self._watcher.tracker
        self._model.dynamics.advance(future, command, 2 * self._model.dynamics.slowest_s)
        believed_px = tracker.motion_px(wanted - future[:, 0])
        seen_px = tracker.motion_px(self._goal - tracker.offset - future[:, 0])
        self._arrived = believed_px < STRAYED_PX if self._arrived else max(believed_px, seen_px) < ARRIVED_PX
        return self._arrived

    def _follow_tracker(self) -> None:
        watcher, tracker = self._watcher, self._watcher.tracker
        if watcher.dt:
            speed = np.abs(watcher.state - self._last_state).max() / watcher.dt
            gain = (1 - np.exp(-watcher.dt / FOLLOW_S)) / (1 + (speed / FAST_PER_S) ** 2)
            self._offset += gain * (np.clip(tracker.offset, -MAX_OFFSET, MAX_OFFSET) - self._offset)
            self._bias += gain * (tracker.bias - self._bias)
        self._last_state = watcher.state

    def _within_reach(self) -> tuple[np.ndarray, np.ndarray]:
        ends = []
        for limit in self._controller.bounds:
            memory = self._watcher.memory.copy()
            self._model.dynamics.advance(memory, limit, max(SATURATION_S, 3 * self._model.dynamics.slowest_s))
            ends.append(np.clip(memory[:, 0] + self._offset, *self._controller.known_states))
        return ends[0], ends[1]
