"""One run of local IK: from each frame to the command that closes the gap to the target."""

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import REACHABLE_PX, Target
from shapepilot.controllers.shape.detour import Belief, Detour
from shapepilot.controllers.shape.watching import HIDDEN, Watcher
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import gap_px
from shapepilot.models.shape.roadmap import KeepOut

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
STALLED_S, STALLED_LAGS, PROGRESS_PX = 2.5, 4, 0.3  # with less progress than that in the longer of those times
LOOK_ALIKE_PX = 10.0  # what a whole range counts as, between states that the camera cannot tell apart


class LocalSteering:
    """Solves `self_model(goal) + bias = target`, then drives the actuators' state to `goal - offset`."""

    def __init__(self, model: ArmModel, limits: tuple[np.ndarray, np.ndarray], rest: np.ndarray) -> None:
        self.discs: np.ndarray | None = None  # the arm as last seen
        self.pace = 1.0  # the share of the full speed at which zones are passed
        self.blocked = False  # zones keep the arm from its target
        self._model, self._limits, self._rest = model, limits, rest
        self._watcher = Watcher(self._model)
        self._target: Target | None = None
        self._detour: Detour | None = None
        self._arrived = self._at_rest = False
        self._offset, self._bias = self._watcher.tracker.offset.copy(), self._watcher.tracker.bias.copy()
        self._goal = self._anchor = self._last_state = self._speed = self._offset.copy()
        self._time_s = self._aimed_s = self._progressed_s = 0.0
        self._least_miss_px = np.inf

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

    @property
    def stalled(self) -> bool:
        """Whether the arm has been seen off its target for a while, and is getting no nearer."""
        return self._time_s - self._progressed_s > max(STALLED_S, STALLED_LAGS * self._model.dynamics.slowest_s)

    def may_vent(self, keep_out: KeepOut, surely: bool = True) -> bool:
        """Whether going straight to rest would keep clear of the zones."""
        return self.discs is None or Detour(self._model, self._limits, keep_out).may_vent(
            self._belief(), self._rest, surely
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
        measures = {"shape_error_px": target.miss_px(seen.discs)}
        # A run that follows another begins with the arm still venting, which the lag model knows nothing of.
        self._at_rest = self._at_rest or still or target.keep_out is None or self._time_s > VENTED_S
        if not self._at_rest:
            return Decision(observation.command, measures)
        self._take_up(target, target.state)
        self._note_progress(measures["shape_error_px"])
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
            command = self._model.dynamics.command_for(self._watcher.memory, wanted, lead_s, *self._limits)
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
        self._least_miss_px = np.inf
        if target.keep_out is None:
            self._goal, self._anchor, self._detour = state if moved is None else self._goal + moved, state, None
            return
        carrying_on = target.moving
        if self._detour is None or self._detour.keep_out is not target.keep_out:
            self._detour, carrying_on = Detour(self._model, self._limits, target.keep_out), False
        self._goal = self._anchor = self._detour.set_out(self._belief(), target, self._anchor if carrying_on else None)

    def _note_progress(self, miss_px: float) -> None:
        on_a_route = self._detour and self._detour.vias  # which may lead away at first
        if miss_px < max(REACHABLE_PX, self._least_miss_px - PROGRESS_PX) or on_a_route:
            self._least_miss_px, self._progressed_s = miss_px, self._time_s

    def _go_round(
        self, detour: Detour, target: Target, bounds: tuple[np.ndarray, np.ndarray], lead_s: float
    ) -> np.ndarray:
        model, belief = self._model.self_model, self._belief()
        if (end := detour.try_again(belief, self._goal, target, self.blocked)) is not None:
            self._goal = self._anchor = end
        if not (detour.given_up or detour.vias):
            terms = [*target.terms, detour.keep_out.zones]
            self._goal = ik.descend(model, terms, self._goal, bounds, 1, anchor=self._anchor, bias=self._bias)
        self._goal = np.clip(self._goal, *bounds)
        ending = model.shapes(self._goal[None])[0][0] + (0 if detour.vias else self._bias)
        self.blocked = detour.hinders(ending) and target.miss_px(ending) > REACHABLE_PX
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
        known = self._model.habits.lowest - EXTRAPOLATION, self._model.habits.highest + EXTRAPOLATION
        for limit in self._limits:
            memory = self._watcher.memory.copy()
            self._model.dynamics.advance(memory, limit, horizon_s)
            ends.append(np.clip(memory[:, 0] + self._offset, *known))
        return ends[0], ends[1]
