"""Which solution to take at each of a few key waypoints, so that they join up with little motion."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.refine import refine
from shapepilot.controllers.ctr.safety_terms import PROBE_POINTS, KeepClear, KeepStable
from shapepilot.controllers.ctr.solutions import distinct_rows, judge
from shapepilot.controllers.ctr.sweep import first_incident, step_sizes
from shapepilot.controllers.ctr.terms import JOINT_STEP, REACHED_MM, Reach, Term, motion
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.limits import joint_difference
from shapepilot.models.ctr.targets import Targets

_STEPS = 8
_NEAR_ENOUGH_MM = 0.002
_SWERVE_COST = 2.0
_MISS_COST = 100.0  # for each mm of a solution's miss, in squared JOINT_STEPs
_BARRED_COST = 300.0
_REROUTES = 40
_MET_STEPS = 0.05
_RUN_UP = 40  # rows: the wrong turn comes well before the jolt that it leads to
_ALIKE_STEPS = 4.0


@dataclass(frozen=True)
class Safeguards:
    """The terms that each waypoint has besides reaching its target."""

    clearance: Clearance
    slack_mm: float
    may_snap: bool

    @property
    def points(self) -> int:
        return PROBE_POINTS if self.clearance.obstacles else 0

    def terms(self, targets: Targets, weight: float = 1.0) -> list[Term]:
        terms: list[Term] = [Reach(targets)]
        if self.clearance.obstacles:
            terms.append(KeepClear(self.clearance, self.slack_mm, weight))
        if self.may_snap:
            terms.append(KeepStable(self.clearance.mechanics, weight))
        return terms


@dataclass(frozen=True)
class _Layer:
    """The solutions at one key."""

    joints: np.ndarray
    windup: np.ndarray
    costs: np.ndarray

    def __getitem__(self, rows: np.ndarray | list[int]) -> "_Layer":
        return _Layer(self.joints[rows], self.windup[rows], self.costs[rows])

    def __add__(self, other: "_Layer") -> "_Layer":
        return _Layer(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    def steps_to(self, other: "_Layer") -> np.ndarray:
        return joint_difference(other.joints, self.joints[:, None]) / np.tile(JOINT_STEP, self.windup.shape[1])

    def likeness(self, row: int) -> np.ndarray:
        return np.exp(-((motion(self.joints, self.joints[row]) / _ALIKE_STEPS) ** 2))

    def moves_to(self, other: "_Layer") -> np.ndarray:
        """The cost of every step from here to there. A snap is a small motion with a large change of windup."""
        unwinding = np.linalg.norm(self.windup[:, None] - other.windup, axis=2) / JOINT_STEP[0]
        return (self.steps_to(other) ** 2).sum(axis=2) + unwinding**2


def route(
    planner: Planner,
    guards: Safeguards,
    keys: Targets,
    spans: np.ndarray,
    width: int,
    first: np.ndarray | None,
    checked: bool,
) -> np.ndarray:
    """(keys, joints), with free rotations unwrapped. `spans` counts the waypoints in each step; `first` fixes a row.

    A beam of `width` solutions is carried forwards and then backwards, with fresh samples joining at each key, and
    the cheapest chain through all of them is taken. If `checked`, steps that collide or snap are avoided.
    """
    drawn = planner.draw(keys, 4 * width)
    fresh = width // 2
    starts = drawn[0] if first is None else first[None]
    onwards = _carried(guards, keys, [starts, *drawn[1:, :fresh]], width)
    ending = np.vstack([onwards[-1].joints, drawn[-1, fresh:]])
    back = _carried(guards, keys[::-1], [ending, *drawn[-2::-1, -fresh:]], width)[::-1]
    layers = [one + other for one, other in zip(onwards, back, strict=True)]
    if first is not None:
        layers[0] = _Layer(first[None], planner.kinematics.solve(first).windup, np.zeros(1))
    spans = spans * len(spans) / max(spans.sum(), 1)
    moves = [here.moves_to(there) / span for (here, there), span in zip(pairwise(layers), spans, strict=True)]
    seen: set[tuple[int, int, int]] = set()
    for _ in range(_REROUTES):
        picks = _cheapest(layers, moves, spans)
        joints = np.array([layer.joints[pick] for layer, pick in zip(layers, picks, strict=True)])
        joints[1:] = np.where(
            planner.limits.free, joints[0] + joint_difference(joints[1:], joints[:-1]).cumsum(axis=0), joints[1:]
        )
        steps = {(key, *pair) for key, pair in enumerate(pairwise(picks))} - seen if checked else set()
        barred = [step for step in steps if first_incident(guards.clearance, joints[step[0] : step[0] + 2])]
        seen |= steps
        for key, here, there in barred:
            moves[key][here, there] += _BARRED_COST
            alike = np.outer(layers[key].likeness(here), layers[key + 1].likeness(there))
            moves[key] += _BARRED_COST / 10 * alike  # or the next chain would differ too little to pass
        if not barred:
            break
    return joints


def retraced(kinematics: Kinematics, waypoints: Targets, joints: np.ndarray) -> np.ndarray:
    """The solution before the sharpest jolt, carried on through it row by row until it meets the rest again.

    Where two solutions cross between keys, the route may take the wrong one, and then has to jump back.
    """
    joints, jolt = joints.copy(), int(step_sizes(np.diff(joints, axis=0)).argmax())
    for row in range(max(jolt - _RUN_UP, 2), len(joints)):
        guess = 2 * joints[row - 1] - joints[row - 2]
        found = refine(kinematics, guess, [Reach(waypoints[row])])
        if found.cost[0] > REACHED_MM or (row > jolt + 3 and motion(found.joints[0], joints[row]) < _MET_STEPS):
            break
        joints[row] = guess + joint_difference(found.joints[0], guess)
    return joints


def _carried(guards: Safeguards, keys: Targets, newcomers: list[np.ndarray], width: int) -> list[_Layer]:
    mechanics, layers = guards.clearance.mechanics, []
    beam, totals = None, np.zeros(0)
    for key, starts in enumerate(newcomers):
        if beam:
            starts = np.vstack([beam.joints, starts])
        target = keys[key]
        steps = _STEPS if beam else 3 * _STEPS
        found = refine(
            mechanics, starts, guards.terms(target), points=guards.points, steps=steps, tolerance=_NEAR_ENOUGH_MM
        )
        judged = judge(mechanics, target, found.joints)
        miss = np.maximum(found.cost, judged.miss_mm)
        layer = _Layer(found.joints, judged.shapes.windup, _MISS_COST * np.maximum(miss - _NEAR_ENOUGH_MM, 0))
        layers.append(layer)
        totals = layer.costs + ((totals[:, None] + beam.moves_to(layer)).min(axis=0) if beam else 0)
        order = totals.argsort()
        kept = order[distinct_rows(layer.joints[order])[:width]]
        beam, totals = layer[kept], totals[kept]
    return layers


def _cheapest(layers: list[_Layer], moves: list[np.ndarray], spans: np.ndarray) -> list[int]:
    """Viterbi's algorithm over steps and not solutions, so that a change of speed can have a cost."""
    if not moves:
        return [int(layers[0].costs.argmin())]
    speeds = [here.steps_to(there) / span for (here, there), span in zip(pairwise(layers), spans, strict=True)]
    totals, origins = layers[0].costs[:, None] + moves[0] + layers[1].costs, []
    for before, after, move, layer in zip(speeds, speeds[1:], moves[1:], layers[2:], strict=False):
        ways = (totals + _SWERVE_COST * (before**2).sum(axis=2)).T[..., None]
        ways = ways - 2 * _SWERVE_COST * before.swapaxes(0, 1) @ after.swapaxes(1, 2)
        origins.append(ways.argmin(axis=1))
        totals = ways.min(axis=1) + _SWERVE_COST * (after**2).sum(axis=2) + move + layer.costs
    picks = [int(pick) for pick in np.unravel_index(totals.argmin(), totals.shape)]
    for origin in reversed(origins):
        picks.insert(0, int(origin[picks[0], picks[1]]))
    return picks
