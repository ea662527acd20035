"""A tip path as one continuous joint trajectory, or where and why there is none."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from shapepilot.controllers.ctr.choices import Rank, choose
from shapepilot.controllers.ctr.planner import Planner, complete
from shapepilot.controllers.ctr.routing import Safeguards, retraced, route
from shapepilot.controllers.ctr.safety_terms import SAFE_SNAP_MARGIN
from shapepilot.controllers.ctr.smoothing import Smoother
from shapepilot.controllers.ctr.sweep import between, step_sizes
from shapepilot.controllers.ctr.trajectory import Trajectory, Trial
from shapepilot.controllers.ctr.waypoints import check_length, chords_mm, subdivided, targets_at
from shapepilot.controllers.jobs import Cancelled
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.targets import Targets

_KEY_SPACING_MM = 20.0
_FEWEST_KEYS, _MOST_KEYS = 16, 400
# Each stiffness is the pull, in mm² for a JOINT_STEP, of a step of the trajectory's usual size.
_KEY_PULLS = np.geomspace(1.0, 0.01, 12)
_PULLS = np.geomspace(0.03, 0.001, 6)
_FIRM_PULLS = np.geomspace(1.0, 0.001, 12)
_POLISHES = np.geomspace(1e-3, 1e-6, 10)
_POLISHED_MM = 0.002


class _Effort(NamedTuple):
    """Each is tried only if those before it fail."""

    width: int  # of the beam
    keys: int  # as a multiple of the usual number
    slack_mm: float
    checked: bool = False  # each step of the route is swept
    pinned: bool = True  # to the joints that it should start near


_EFFORTS = (_Effort(8, 1, 0.3), _Effort(12, 2, 0.15), _Effort(24, 3, 0.06, checked=True, pinned=False))


def follow(
    planner: Planner,
    clearance: Clearance,
    waypoints: Targets,
    near: np.ndarray | None = None,
    *,
    step_mm: float | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Trajectory:
    """The least motion through the waypoints that neither hops, snaps nor collides. It starts close to `near`.

    The robot passes by a waypoint that is out of reach, and stops short of anything unsafe.
    With `step_mm` the tip goes straight from one waypoint to the next, and there is a row for each step.
    """
    check_length(len(waypoints))
    waypoints, places = complete(waypoints, planner.limits.tubes), np.arange(len(waypoints), dtype=float)
    if step_mm:
        waypoints, places = subdivided(waypoints, step_mm)
    first = None if near is None else choose(planner, clearance, waypoints[0], Rank.MOTION, near).solutions.joints[0]
    best = _best_trial(planner, clearance, waypoints, first, cancelled)
    if best.lunges():  # a waypoint far out of reach is more likely a slip than a wish, so it is passed by
        rows, reached = np.arange(len(waypoints)), best.found.reached
        detour = targets_at(waypoints[reached], np.interp(rows, rows[reached], np.arange(reached.sum())))
        other = Trial(clearance, waypoints, _best_trial(planner, clearance, detour, first, cancelled).found.joints)
        best = other if other.followed.sum() >= best.followed.sum() else best
    return best.trajectory(planner, places)


def _best_trial(
    planner: Planner, clearance: Clearance, waypoints: Targets, first: np.ndarray | None, cancelled: Callable[[], bool]
) -> Trial:
    tried = []
    for effort in _EFFORTS:
        for joints in _attempts(planner, clearance, waypoints, effort, first, cancelled):
            if first is not None:
                joints = joints + planner.limits.free * 2 * np.pi * np.round((first - joints[0]) / (2 * np.pi))
            tried.append(Trial(clearance, waypoints, joints))
            best = max(tried, key=lambda trial: (trial.followed.sum(), -trial.largest_step))
            if best.followed.all() and not best.jerks():
                return best
        if best.followed.all() and effort is _EFFORTS[0]:
            continue  # a jerk is worth one more try
        if best.followed.all() or best.hopeless(planner):
            break
    return best


def _attempts(
    planner: Planner,
    clearance: Clearance,
    waypoints: Targets,
    effort: _Effort,
    first: np.ndarray | None,
    cancelled: Callable[[], bool],
) -> Iterator[np.ndarray]:
    """Route through the keys, smooth them, and then do the same for every waypoint."""
    mechanics, first = clearance.mechanics, first if effort.pinned else None
    redundant = 3 * (waypoints.positions + waypoints.rotations) < 2 * planner.limits.tubes
    keys, rows = _keys(waypoints, effort.keys * (1 if redundant else 2)), np.arange(len(waypoints))
    guards = Safeguards(clearance, effort.slack_mm, redundant and _may_snap(mechanics))
    tension = 1.0 if redundant else 0.01

    def smoothed(joints: np.ndarray, at: np.ndarray, pulls: np.ndarray, polishes: np.ndarray) -> np.ndarray:
        terms = guards.terms(waypoints[at], 0.3 if len(polishes) else 1.0)
        smoother = Smoother(mechanics, joints, np.diff(at), terms, guards.points, first is not None, tension)
        pace = step_sizes(joints).sum() / max(at[-1], 1) + 1e-3
        for number, pull in enumerate([*pulls, *polishes]):
            if cancelled():
                raise Cancelled("Cancelled.")
            if number < len(pulls):
                smoother.relax(pull / pace)
            elif smoother.polish(pull / pace, _POLISHED_MM):
                break
        return smoother.joints

    routed = route(planner, guards, waypoints[keys], np.diff(keys), effort.width, first, effort.checked)
    eased = smoothed(routed, keys, _KEY_PULLS, _POLISHES[:0]) if redundant else routed
    joints = smoothed(CubicSpline(keys, eased)(rows) if len(keys) > 1 else eased, rows, _PULLS, _POLISHES)
    yield joints
    if redundant and not guards.may_snap:  # a stiffer pull often spreads a jolt out, for less than a new route
        yield smoothed(joints, rows, _FIRM_PULLS, _POLISHES)
    if not redundant and len(rows) > 2:
        yield retraced(mechanics, waypoints, joints)
        yield retraced(mechanics, waypoints[::-1], joints[::-1])[::-1]
    if effort.checked or not redundant:  # smoothing may cut a corner that the route went round
        yield smoothed(between(routed, np.interp(rows, keys, np.arange(len(keys)))), rows, _PULLS[:0], _POLISHES)


@lru_cache(maxsize=4)
def _may_snap(mechanics: Mechanics) -> bool:
    joints = mechanics.limits.sample(512, np.random.default_rng(0), on_limits=0.2)
    return bool(mechanics.solve(joints).snap_margin.min() < SAFE_SNAP_MARGIN)


def _keys(waypoints: Targets, multiple: int) -> np.ndarray:
    """Rows spread evenly, half by their number and half by the distance travelled."""
    travelled = np.append(0, chords_mm(waypoints).cumsum())
    count = multiple * int(np.clip(travelled[-1] / _KEY_SPACING_MM, _FEWEST_KEYS, _MOST_KEYS))
    if len(waypoints) <= count:
        return np.arange(len(waypoints))
    progress = np.linspace(0, 1, len(waypoints)) + travelled / (travelled[-1] + 1e-9)
    return np.unique(
        np.interp(np.linspace(0, progress[-1], count), progress, np.arange(len(waypoints))).round().astype(int)
    )
