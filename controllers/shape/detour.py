"""Taking the arm to a state by a route round the keep-out zones, no faster than its clearance allows."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.shape.controller import Target
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.roadmap import ROOMY_PX, TIGHT_PX, KeepOut, farthest_px
from shapepilot.models.shape.zones import MARGIN_PX

LEAST_PX = 1.0  # no command is sent that is predicted to leave less
DOUBT = 0.3  # a predicted motion may be wrong by this share of its length
# A tip that points at the camera hardly moves in the picture, and is then predicted worst. So a change of state
# counts as motion too, at this much for a whole range.
UNSEEN_PX = 50.0
VENTING_PX = 8.0  # the room that is enough for a fall of any length
GRAZE_PX = 1.0  # a predicted overlap this small is no news: a flat tip is taken as round
CREEP_PX = 2.0  # the motion that one command may ask for when there is no room to spare
STRIDE_PX = 22.0  # and the most that it ever may
ASTRAY = 0.06  # how far a saturated channel may fall behind the others, as a share of its range
PATIENCE_S = 1.5  # without progress, before a new route is planned
MAX_SETBACKS = 3  # new routes to one target, before the arm gives up
REPLAN_S = 0.5  # the least time between two routes to a moving target
ALARM_PX = 0.6  # with less room than this the model has been proved wrong, and the arm goes back the way it came
CRUMB = 0.02  # of a channel's range, between the states that it remembers for that
_SHARES = 0.7 ** np.arange(9)
_CHECKS = 4


@dataclass(frozen=True)
class Belief:
    """The arm now: its discs are `self_model(state) + bias`."""

    time_s: float
    memory: np.ndarray  # of the lag model
    offset: np.ndarray
    bias: np.ndarray

    @property
    def state(self) -> np.ndarray:
        return self.memory[:, 0] + self.offset


class Detour:
    def __init__(self, model: ArmModel, limits: tuple[np.ndarray, np.ndarray], keep_out: KeepOut) -> None:
        self.keep_out, self._model, self._limits = keep_out, model, limits
        self.vias: list[np.ndarray] = []
        self._setbacks = 0  # how often the arm has stuck on its way to this target
        self._diverted = False  # the route ends elsewhere than was asked
        self._planned_s = self._progressed_s = -np.inf
        self._nearest_px = np.inf
        self._trail: deque[np.ndarray] = deque(maxlen=200)  # of the actuators' states, where there was room
        self._retreating = self._retreated = False

    @property
    def given_up(self) -> bool:
        return self._setbacks > MAX_SETBACKS

    def retreat(self, belief: Belief, lead_s: float) -> np.ndarray | None:
        """A command back along the trail, if the arm has come too near. It does not rest on the model's slopes."""
        trail, state = self._trail, belief.memory[:, 0]
        room = self.keep_out.zones.clearance(self._discs(belief, belief.state[None]))[0]
        if room >= TIGHT_PX + 0.2:
            self._retreated, self._retreating = self._retreating, False
            if not trail or np.abs(state - trail[-1]).max() > CRUMB:
                trail.append(state.copy())
        self._retreating = self._retreating or room < ALARM_PX
        while self._retreating and trail and np.abs(state - trail[-1]).max() < 2 * CRUMB:
            trail.pop()
        if not (self._retreating and trail):
            self._retreating = False
            return None
        return self._command_for(belief, trail[-1] + belief.offset, lead_s)

    def set_out(self, belief: Belief, target: Target, last_end: np.ndarray | None) -> np.ndarray:
        """Lay a route, and return where it ends. With `last_end`, the last target's route is kept if it serves."""
        assert target.state is not None
        self._setbacks = 0
        if last_end is not None:
            if self.keep_out.is_open(self.vias[-1] if self.vias else belief.state, target.state, TIGHT_PX):
                self._nearest_px, self._diverted = self._nearest_px if self.vias else np.inf, False
                return target.state
            if belief.time_s - self._planned_s < REPLAN_S:
                return last_end
        return self._plan(belief, target.state, target.terms)

    def try_again(self, belief: Belief, goal: np.ndarray, target: Target, hopeless: bool) -> np.ndarray | None:
        """If the arm has stuck: where a new route ends, which is here once it has given up."""
        if target.state is None or not self._is_stuck(belief, goal):
            return None
        self._setbacks += MAX_SETBACKS + 1 if hopeless else 1
        return self._plan(belief, belief.state if self.given_up else target.state, target.terms)

    def hinders(self, ending: np.ndarray) -> bool:
        """Whether the zones have a say in where the arm will end, which is at the discs `ending`."""
        return self._diverted or self.given_up or bool(self.keep_out.zones.clearance(ending) < MARGIN_PX + 0.5)

    def command(
        self, belief: Belief, goal: np.ndarray, bounds: tuple[np.ndarray, np.ndarray], lead_s: float, pace: float
    ) -> np.ndarray:
        """The longest stride along the route that is predicted to be safe. `pace`, up to 1, shortens it."""
        now, zones = belief.state, self.keep_out.zones
        self._pass_vias(now, goal, bounds)
        aim = np.clip(self.vias[0], *bounds) if self.vias else goal
        discs = self._discs(belief, now[None])[0]
        least = np.minimum(zones.clearances(discs) - 0.05, LEAST_PX)
        # Too near already, a move must end with more room, or the arm could inch its way in.
        least_at_end = np.minimum(least + 0.25, LEAST_PX)
        longest = min(1.0, pace * STRIDE_PX / (self._gap_px(now, aim) + 1e-9))
        for share in longest * _SHARES:
            wanted = self._eased(belief, now + share * (aim - now), bounds)
            command = self._command_for(belief, wanted, lead_s)
            states = self._future(belief, command, lead_s / _CHECKS, _CHECKS)
            shapes = self._discs(belief, states)
            room, moved = zones.clearances(shapes), _motion_px(shapes - discs, states - now)
            in_step = np.abs(states[-1] - wanted).max() < ASTRAY or room.min() > 2 * ROOMY_PX
            clear = (room >= least).all() and (room[-1] >= least_at_end).all()
            if in_step and clear and (moved <= CREEP_PX + (room - LEAST_PX).clip(0) / DOUBT).all():
                return command
        back = self._eased(belief, now, bounds) - now
        return self._command_for(belief, now + back / max(1, self._gap_px(now, now + back) / CREEP_PX), lead_s)

    def may_vent(self, belief: Belief, rest: np.ndarray, surely: bool) -> bool:
        """Whether the arm would fall back to rest clear of the zones: `surely`, or as far as the model can tell."""
        states = self._future(belief, rest, self._model.dynamics.slowest_s / 12, 48)
        states = np.vstack([belief.state, states])
        shapes = self._discs(belief, states)
        room, moved = self.keep_out.zones.clearances(shapes), _motion_px(shapes - shapes[0], states - states[0])
        needed = np.minimum(LEAST_PX + DOUBT * moved, VENTING_PX) if surely else -GRAZE_PX
        return bool((room >= needed).all())

    def _plan(self, belief: Belief, goal: np.ndarray, terms: Sequence[ik.Term]) -> np.ndarray:
        *self.vias, end = self.keep_out.route(belief.state, goal, terms)
        self._planned_s = self._progressed_s = belief.time_s
        self._nearest_px, self._diverted = np.inf, not np.array_equal(end, goal)
        return end

    def _is_stuck(self, belief: Belief, goal: np.ndarray) -> bool:
        gap_px = self._gap_px(belief.state, self.vias[0] if self.vias else goal)
        if gap_px < self._nearest_px - 0.5 or (not self.vias and gap_px < 2 * MARGIN_PX):
            self._nearest_px, self._progressed_s = gap_px, belief.time_s
        retreated, self._retreated = self._retreated, False
        return retreated or belief.time_s - self._progressed_s > PATIENCE_S

    def _pass_vias(self, now: np.ndarray, goal: np.ndarray, bounds: tuple[np.ndarray, np.ndarray]) -> None:
        while self.vias:
            via, following = np.clip(self.vias[0], *bounds), [*self.vias, goal][1]
            planned, direct = self.keep_out.clearance_between(np.array([via, now]), following)
            room = min(planned, self.keep_out.clearance(now[None])[0], ROOMY_PX) - 0.3
            if direct < max(room, min(planned, TIGHT_PX)) and self._gap_px(now, via) > MARGIN_PX:
                return
            del self.vias[0]
            self._nearest_px = np.inf

    def _eased(self, belief: Belief, state: np.ndarray, bounds: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The route was laid on the model alone, so slide along a zone that the real arm comes too near."""
        zones = self.keep_out.zones
        if zones.clearance(self._discs(belief, state[None]))[0] >= TIGHT_PX:
            return state
        return ik.solve(self._model.self_model, [zones], np.clip(state, *bounds), bounds, 1, bias=belief.bias)

    def _command_for(self, belief: Belief, state: np.ndarray, lead_s: float) -> np.ndarray:
        return self._model.dynamics.command_for(belief.memory, state - belief.offset, lead_s, *self._limits)

    def _future(self, belief: Belief, command: np.ndarray, dt: float, steps: int) -> np.ndarray:
        memory, states = belief.memory.copy(), np.empty((steps, len(command)))
        for step in range(steps):
            self._model.dynamics.advance(memory, command, dt)
            states[step] = memory[:, 0]
        return states + belief.offset

    def _discs(self, belief: Belief, states: np.ndarray) -> np.ndarray:
        return self._model.self_model.shapes(states)[0] + belief.bias

    def _gap_px(self, first: np.ndarray, second: np.ndarray) -> float:
        """Along the move, since two states may look alike with a wide swing between them."""
        shapes = self._model.self_model.shapes(np.linspace(first, second, 4))[0]
        return float(farthest_px(shapes[1:], shapes[:-1]).sum() + UNSEEN_PX / 4 * np.linalg.norm(second - first))


def _motion_px(moved: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """Of each link, from changes of the discs (..., DISCS, 3) and of the state (..., channels)."""
    unseen = UNSEEN_PX * np.linalg.norm(changed, axis=-1, keepdims=True) * np.linspace(0, 1, moved.shape[-2])[1:]
    return np.maximum(np.linalg.norm(moved[..., 1:, :2], axis=-1), unseen)
