"""Local inverse kinematics on the learned self-model: the default method."""

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Controller, Steering, Target
from shapepilot.controllers.shape.detour import Belief, Detour
from shapepilot.controllers.shape.store import Range
from shapepilot.controllers.shape.watching import HIDDEN, Watcher
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import DISCS, silhouette
from shapepilot.models.shape.roadmap import KeepOut
from shapepilot.models.shape.targets import read_shape

REACHABLE_PX = 1.5  # mean distance from a target to the nearest shape
STARTS = 10
ARRIVED_PX, STRAYED_PX = 0.035, 0.08  # between these the command is left alone, or noise would make it hunt
SLACKENING_S, MAX_SLACK = 8.0, 2.5  # both widen in a long hold, since some poses are seen more noisily
LEAD_S = 0.3  # each command aims to close the gap in this time
SATURATION_S = 0.5  # a state that the limits cannot reach in this time, or one lag, is left to the other channels
ROUTE_LAGS = 3  # the same among zones, where a route must be kept to and is worth waiting for
VENTED_S = 3.0
FOLLOW_S = 0.25  # how fast the difference between the arm and its model is believed
FAST_PER_S = 0.5  # at this speed, in ranges, half as fast: the difference is then mostly the lag model's
MAX_OFFSET = 0.4  # bounds the wind-up when the arm is blocked or has no air
EXTRAPOLATION = 0.1  # past the babbled range
SPEED_S = 0.07  # a moving target's speed is smoothed over this time
JUMP = 0.2  # a change of state this large in one tick is a new shape, not a motion
NEARLY_PX = 1.5
LOOK_ALIKE_PX = 10.0  # what a whole range counts as, between states that the camera cannot tell apart
MAX_SETBACKS = 3  # new routes to one target, before the arm gives up


class LocalIk(Controller):
    method = "local-ik"
    filter_gain = 0.7

    def __init__(self, rig: Rig, name: str, scale: Range, tensors: dict[str, np.ndarray]) -> None:
        self.model = ArmModel.from_tensors(tensors)
        super().__init__(rig, name, scale, self.model.scene)
        habits = self.model.habits
        self.known_states = habits.lowest - EXTRAPOLATION, habits.highest + EXTRAPOLATION

    def begin(self) -> Steering:
        return LocalSteering(self)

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


def miss_px(target: Target, discs: np.ndarray) -> float:
    """The mean distance from a whole shape; for other targets, the distance from the term that is met worst."""
    if target.discs is not None:
        return gap_px(discs, target.discs)
    return max((float(np.linalg.norm(term.residuals(discs))) for term in target.terms), default=0.0) / DISCS**0.5


class LocalSteering:
    """Solves `self_model(goal) + bias = target`, then drives the actuators' state to `goal - offset`."""

    def __init__(self, controller: LocalIk) -> None:
        self.discs: np.ndarray | None = None  # the arm as last seen
        self.pace = 1.0  # the share of the full speed at which zones are passed
        self.blocked = False  # zones keep the arm from its target
        self._controller, self._model = controller, controller.model
        self._watcher = Watcher(self._model)
        self._target: Target | None = None
        self._detour: Detour | None = None
        self._arrived = self._at_rest = False
        self._offset, self._bias = self._watcher.tracker.offset.copy(), self._watcher.tracker.bias.copy()
        self._goal = self._anchor = self._last_state = self._speed = self._offset.copy()
        self._time_s = self._aimed_s = 0.0

    @property
    def state(self) -> np.ndarray:
        """The state at which the self-model looks as the arm does."""
        return self._last_state + self._offset

    @property
    def placement(self) -> np.ndarray:
        """From the scene's pixels, in which targets and zones stay, to those of a camera that has been bumped."""
        return self._watcher.eye.matrix

    @property
    def remaining_px(self) -> float:
        """How far the arm has yet to go, whether to its target or as near as it can get."""
        if self._target is None or (self._detour and self._detour.vias):
            return np.inf
        shown_px = gap_px(*self._model.self_model.shapes(np.array([self.state, self._goal]))[0])
        return max(shown_px, LOOK_ALIKE_PX * float(np.abs(self.state - self._goal).max()))

    def may_vent(self, keep_out: KeepOut, surely: bool = True) -> bool:
        """Whether going straight to rest would keep clear of the zones."""
        return self.discs is None or Detour(self._model, self._controller.bounds, keep_out).may_vent(
            self._belief(), self._controller.rest, surely
        )

    def step(self, observation: Observation, target: Target | None) -> Decision:
        seen, self._time_s = self._watcher.watch(observation), observation.time_s
        if seen is None:
            return Decision(self._watcher.holding_command(), status=HIDDEN)
        still = self.discs is not None and gap_px(seen.discs, self.discs) < self._watcher.dt
        self.discs = seen.discs
        self._follow_tracker()
        if target is None or target.state is None:
            return Decision(observation.command)
        measures = {"shape_error_px": miss_px(target, seen.discs)}
        # A run that follows another begins with the arm still venting, which the lag model knows nothing of.
        self._at_rest = self._at_rest or still or target.keep_out is None or self._time_s > VENTED_S
        if not self._at_rest:
            return Decision(observation.command, measures)
        self._take_up(target, target.state)
        if target.discs is None and not target.moving and self.remaining_px < NEARLY_PX:
            # Many shapes meet part of a target. Chasing one of them through friction would only disturb that part.
            self._anchor = self.state
        bounds, lead_s = self._within_reach(), max(LEAD_S, 1.5 * self._watcher.dt)
        if self._detour:
            measures["clearance_px"] = float(self._detour.keep_out.zones.clearance(seen.discs))
            if (back := self._detour.retreat(self._belief(), lead_s)) is not None:
                return Decision(back, measures)
            command = self._go_round(self._detour, target, bounds, lead_s)
            there = not self._detour.vias and self._has_arrived(self._goal - self._offset, observation.command)
            return Decision(observation.command if there else command, measures)
        self._goal = ik.solve(
            self._model.self_model,
            target.terms,
            np.clip(self._goal, *bounds),
            bounds,
            1,
            anchor=self._anchor,
            bias=self._bias,
        )
        # Feed-forward: the lag model is asked for where a moving target will be, not where it is.
        wanted = self._goal + lead_s * self._speed - self._offset
        if self._has_arrived(wanted, observation.command):
            command = observation.command
        else:
            command = self._model.dynamics.command_for(self._watcher.memory, wanted, lead_s, *self._controller.bounds)
        return Decision(command, measures)

    def _take_up(self, target: Target, state: np.ndarray) -> None:
        last, dt = self._target, self._watcher.dt
        moved = state - last.state if last and last.state is not None and target.moving else None
        if moved is not None and dt and np.abs(moved).max() < JUMP:
            self._speed = self._speed + (1 - np.exp(-dt / SPEED_S)) * (moved / dt - self._speed)
        else:
            self._speed, moved = np.zeros_like(state), None
        if target is last:
            return
        self._target, self._arrived, self.blocked, self._aimed_s = target, False, False, self._time_s
        if target.keep_out is None:
            self._goal, self._anchor, self._detour = state if moved is None else self._goal + moved, state, None
            return
        if self._detour is None or self._detour.keep_out is not target.keep_out:
            self._detour = Detour(self._model, self._controller.bounds, target.keep_out)
            end = self._detour.plan(self._belief(), state, target.terms)
        elif target.moving:
            end = self._detour.follow(self._belief(), self._anchor, state, target.terms)
        else:
            end = self._detour.plan(self._belief(), state, target.terms)
        self._goal = self._anchor = end
        self._detour.setbacks = 0

    def _go_round(
        self, detour: Detour, target: Target, bounds: tuple[np.ndarray, np.ndarray], lead_s: float
    ) -> np.ndarray:
        model, zones, belief = self._model.self_model, detour.keep_out.zones, self._belief()
        if target.state is not None and detour.is_stuck(belief, self._goal):
            detour.setbacks += MAX_SETBACKS + 1 if self.blocked else 1  # nothing is gained by pressing on
            end = target.state if detour.setbacks <= MAX_SETBACKS else belief.state
            self._goal = self._anchor = detour.plan(belief, end, target.terms)
        if detour.setbacks <= MAX_SETBACKS and not detour.vias:
            terms = [*target.terms, zones]
            self._goal = ik.descend(model, terms, self._goal, bounds, 1, anchor=self._anchor, bias=self._bias)
        self._goal = np.clip(self._goal, *bounds)
        ending = model.shapes(self._goal[None])[0][0] + (0 if detour.vias else self._bias)
        diverted = detour.diverted or detour.setbacks > MAX_SETBACKS or detour.is_pressing(ending)
        self.blocked = diverted and miss_px(target, ending) > REACHABLE_PX
        return detour.command(belief, self._goal, bounds, lead_s, self.pace)

    def _belief(self) -> Belief:
        """The offset is believed slowly, for the loop's stability, but clearance needs all that was last seen."""
        memory, tracker = self._watcher.memory, self._watcher.tracker
        fresh, believed = self._model.self_model.shapes(memory[:, 0] + np.array([tracker.offset, self._offset]))[0]
        return Belief(self._time_s, memory, self._offset, fresh + tracker.bias - believed)

    def _has_arrived(self, wanted: np.ndarray, command: np.ndarray) -> bool:
        """Whether the last command, if held, leaves the arm as near its goal as is worth having."""
        future, tracker = self._watcher.memory.copy(), self._watcher.tracker
        self._model.dynamics.advance(future, command, 2 * self._model.dynamics.slowest_s)
        believed_px = tracker.motion_px(wanted - future[:, 0])
        seen_px = tracker.motion_px(self._goal - tracker.offset - future[:, 0])
        slack = min(MAX_SLACK, max(1.0, (self._time_s - self._aimed_s) / SLACKENING_S))
        limit_px = slack * (STRAYED_PX if self._arrived else ARRIVED_PX)
        self._arrived = (believed_px if self._arrived else max(believed_px, seen_px)) < limit_px
        return self._arrived

    def _follow_tracker(self) -> None:
        watcher, tracker = self._watcher, self._watcher.tracker
        if watcher.dt:
            speed = np.abs(watcher.state - self._last_state).max() / watcher.dt
            follow_s = FOLLOW_S * (6 if self._arrived else 1)  # once there, what is left is mostly noise
            gain = (1 - np.exp(-watcher.dt / follow_s)) / (1 + (speed / FAST_PER_S) ** 2)
            self._offset += gain * (np.clip(tracker.offset, -MAX_OFFSET, MAX_OFFSET) - self._offset)
            self._bias += gain * (tracker.bias - self._bias)
        self._last_state = watcher.state

    def _within_reach(self) -> tuple[np.ndarray, np.ndarray]:
        ends, horizon_s = [], max(SATURATION_S, self._model.dynamics.slowest_s) * (ROUTE_LAGS if self._detour else 1)
        for limit in self._controller.bounds:
            memory = self._watcher.memory.copy()
            self._model.dynamics.advance(memory, limit, horizon_s)
            ends.append(np.clip(memory[:, 0] + self._offset, *self._controller.known_states))
        return ends[0], ends[1]
