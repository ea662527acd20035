"""Damped Gauss-Newton steps inside the joint limits, for many starts at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shapepilot.controllers.ctr.terms import Term
from shapepilot.models.ctr.compiling import compiled, internal
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.torsion import eliminate

TOLERANCE_MM = 1e-4
# Damping is a multiple of the cost, so it fades near a solution and the last steps are Newton's.
_FIRST_DAMPING, _AFTER_A_GAIN, _AFTER_A_RETREAT = 1.0, 0.25, 10.0
_STRIKES = 3  # the valleys here are narrow and curved: a step that looks worse is often put right by the next
_LEAST_GAIN = 1e-4  # share of the cost; a start that expects less has found its minimum


@dataclass(frozen=True)
class Refined:
    joints: np.ndarray  # (starts, joints), always within the limits
    windup: np.ndarray  # (starts, tubes) the branch that each ended on
    cost: np.ndarray  # (starts,) the root of the summed squares


class _Search(NamedTuple):
    """Each start's state, in the limits' unit box."""

    trial: np.ndarray
    best: np.ndarray
    best_cost: np.ndarray
    best_windup: np.ndarray
    best_system: np.ndarray  # JᵀJ beside Jᵀr
    damping: np.ndarray
    strikes: np.ndarray  # steps in a row that found nothing better


def refine(
    kinematics: Kinematics,
    joints: np.ndarray,
    terms: Sequence[Term],
    *,
    windup: np.ndarray | None = None,
    points: int = 0,
    steps: int = 40,
    tolerance: float = TOLERANCE_MM,
    groups: np.ndarray | None = None,
) -> Refined:
    """Move each row of `joints` to a local minimum of the terms, or until its cost is under `tolerance`.

    Terms see `points` along the backbone. Starts with the same number in `groups` race: once one of them is
    within the tolerance, the others stop.
    """
    limits = kinematics.limits
    unit = np.clip(limits.to_unit(np.atleast_2d(joints)), -1, 1)
    count, size = unit.shape
    windup = np.zeros((count, limits.tubes)) + (0.0 if windup is None else windup)
    blank = (np.full(count, np.inf), windup.copy(), np.zeros((count, size, size + 1)), np.full(count, _FIRST_DAMPING))
    search = _Search(unit, unit.copy(), *blank, np.zeros(count, dtype=np.int64))
    bound = np.where(limits.free, np.inf, 1.0)
    groups = np.arange(count) if groups is None else groups
    rows = np.arange(count)
    for _ in range(steps):
        if not len(rows):
            break
        probe = kinematics.probe(limits.middle + unit[rows] @ limits.scale, windup[rows], points)
        residuals = np.ascontiguousarray(np.concatenate([term.residuals(probe, rows) for term in terms], axis=-1))
        windup[rows] = probe.windup
        rows = _advance(search, rows, residuals, limits.scale / probe.nudges, bound, windup, groups, tolerance**2)
    return Refined(limits.to_joints(search.best), search.best_windup, np.sqrt(search.best_cost))


@compiled
def _advance(
    search: _Search,
    rows: np.ndarray,
    residuals: np.ndarray,
    chain: np.ndarray,
    bound: np.ndarray,
    windup: np.ndarray,
    groups: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Judge each row's trial and set its next one. Returns the rows that go on."""
    size = len(bound)
    system, slope = np.empty((size, size + 1)), np.empty(size + 1)
    going = np.zeros(len(rows), np.bool_)
    won = np.zeros(groups.max() + 1, np.bool_)
    for place, row in enumerate(rows):
        cost = 0.0
        system[:] = 0.0
        for k in range(residuals.shape[2]):
            slope[:] = 0.0
            slope[size] = value = residuals[place, 0, k]
            cost += value * value
            for i in range(size):
                for j in range(size):
                    slope[i] += chain[i, j] * (residuals[place, 1 + j, k] - value)
            for i in range(size):
                for j in range(size + 1):
                    system[i, j] += slope[i] * slope[j]
        if cost < search.best_cost[row]:
            search.best_cost[row], search.strikes[row] = cost, 0
            search.damping[row] *= _AFTER_A_GAIN
            _copy(search.trial[row], search.best[row])
            _copy(windup[row], search.best_windup[row])
            _copy(system.ravel(), search.best_system[row].ravel())
        else:
            search.strikes[row] += 1
        if search.strikes[row] >= _STRIKES or not cost < np.inf:
            cost, search.strikes[row] = search.best_cost[row], _STRIKES - 1
            search.damping[row] *= _AFTER_A_RETREAT
            _copy(search.best[row], search.trial[row])
            _copy(search.best_windup[row], windup[row])
            _copy(search.best_system[row].ravel(), system.ravel())
        won[groups[row]] |= cost < tolerance
        expected = _step(system, search.damping[row] * cost + 1e-10, bound, search.trial[row])
        going[place] = expected > _LEAST_GAIN * cost
    kept = 0
    for place, row in enumerate(rows):
        if going[place] and not won[groups[row]]:
            rows[kept] = row
            kept += 1
    return rows[:kept]


@internal
def _step(system: np.ndarray, damping: float, bound: np.ndarray, point: np.ndarray) -> float:
    """Move `point` to the damped linear model's minimum inside the box (active set); returns the fall in cost."""
    size = len(point)
    square = np.empty((size, size + 1))
    step, held = np.zeros(size), np.zeros(size, np.bool_)
    for _ in range(3 * size):
        for i in range(size):
            for j in range(size):
                square[i, j] = 1.0 * (i == j) if held[i] or held[j] else system[i, j] + damping * (i == j)
            square[i, size] = 0.0 if held[i] else -_gradient(system, damping, step, i)
        eliminate(square)
        share, blocker = 1.0, -1
        for i in range(size):
            room = bound[i] - np.sign(square[i, size]) * (point[i] + step[i])
            if not held[i] and room < share * abs(square[i, size]):
                share, blocker = max(room, 0.0) / abs(square[i, size]), i
        for i in range(size):
            step[i] += share * square[i, size]
        if blocker >= 0:
            held[blocker] = True
            continue
        release, strongest = -1, 1e-12
        for i in range(size):
            inwards = _gradient(system, damping, step, i) * (point[i] + step[i])
            if held[i] and inwards > strongest:
                release, strongest = i, inwards
        if release < 0:
            break
        held[release] = False
    fall = 0.0
    for i in range(size):
        point[i] = min(max(point[i] + step[i], -bound[i]), bound[i])
        fall -= (system[i, size] + _gradient(system, 0.0, step, i)) * step[i]
    return fall


@internal
def _gradient(system: np.ndarray, damping: float, step: np.ndarray, i: int) -> float:
    gradient = system[i, len(step)] + damping * step[i]
    for j in range(len(step)):
        gradient += system[i, j] * step[j]
    return gradient


@internal
def _copy(source: np.ndarray, destination: np.ndarray) -> None:
    """Slice assignment takes seconds longer to compile."""
    for i in range(len(source)):
        destination[i] = source[i]
