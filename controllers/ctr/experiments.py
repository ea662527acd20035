"""The measurements behind the figures for the mechanics, the calibration and the planner. Each uses one core."""

import time
from pathlib import Path

import numpy as np

from shapepilot.controllers.ctr import files
from shapepilot.controllers.ctr.evaluation import FULL_ACCURACY_RAD
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.refine import refine
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.controllers.ctr.solutions import judge
from shapepilot.controllers.ctr.terms import Reach, motion
from shapepilot.hardware.tables import read_table
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.calibration import calibrate
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.targets import Kind, Targets

GOAL_MM, GOAL_DEG = 0.04, 0.1  # half of the paper's best means
DENSE_STARTS = 1000
EXACT_MM = 0.001  # a dense search also stops at poses that are only within the tolerance
_SEED = 2022  # no model was trained or tuned on draws from it

Figures = dict[str, float]


def freely_turning(robot: Robot) -> Robot:
    tubes = tuple(tube.model_copy(update={"rotation_limits_deg": None}) for tube in robot.tubes)
    return robot.model_copy(update={"tubes": tubes})


def mechanics_figures(robot: Robot, rows: int) -> Figures:
    """Cold solves, each with its check for other equilibria."""
    mechanics = Mechanics(robot, threads=1)
    joints = mechanics.limits.sample(rows, np.random.default_rng(_SEED))
    mechanics.solve(joints[0])
    start = time.perf_counter()
    shapes = mechanics.solve(joints)
    batch_s = time.perf_counter() - start
    alone = []
    for row in joints[:1000]:
        start = time.perf_counter()
        mechanics.solve(row)
        alone.append(time.perf_counter() - start)
    fine = Mechanics(robot, FULL_ACCURACY_RAD).solve(joints, shapes.windup)
    return {
        "µs a solve in a batch": 1e6 * batch_s / rows,
        "µs a solve alone, median": 1e6 * float(np.median(alone)),
        "largest step error, mm": float(poses.distance_mm(shapes.tip, fine.tip).max()),
        "% with several equilibria": 100 * float((shapes.equilibria > 1).mean()),
        "% not converged": 100 * float((~shapes.converged).mean()),
    }


def reference_figures(path: Path) -> Figures:
    """Against a table of joints with x, y, z from another solver."""
    mechanics = Mechanics(benchmark_robot())
    table = read_table(path)
    tips = mechanics.solve(files.joints_in(table, mechanics)).frames
    misses, _ = files.targets_in(table, mechanics, Kind.POSITION).errors(tips)
    return {"rows": len(table), "largest tip distance, mm": float(misses.max(initial=0))}


def calibration_figures(path: Path) -> Figures:
    robot = benchmark_robot()
    joints, measured = files.read_measurements(path, Mechanics(robot))
    start = time.perf_counter()
    result = calibrate(robot, joints, measured)
    assert result is not None
    return {
        "rows": len(result.rows),
        "mean tip error, mm": float(result.errors_mm.mean()),
        "largest tip error, mm": float(result.errors_mm.max()),
        "mean orientation error, °": float(result.errors_deg.mean()),
        "mean with nominal tubes, mm": float(result.nominal_errors_mm.mean()),
        "seconds": time.perf_counter() - start,
    }


def planner_figures(robot: Robot, kind: Kind, count: int) -> Figures:
    """One query at a time, on the true frames of random joints, judged by the mechanics at full accuracy."""
    planner, truth = Planner(robot), Mechanics(robot, FULL_ACCURACY_RAD)
    targets = _reachable(truth, kind, count)
    planner.solve(targets[0])
    answers, took = [], []
    for row in range(count):
        target, start = targets[row], time.perf_counter()
        answers.append(planner.solve(target).joints[0])
        took.append(time.perf_counter() - start)
    found = judge(truth, targets, np.array(answers))
    return {
        "targets": count,
        f"% within {GOAL_MM} mm, {GOAL_DEG}°": 100
        * ((found.error_mm <= GOAL_MM) & (found.error_deg <= GOAL_DEG)).mean(),
        "mean mm": found.error_mm.mean(),
        "mean °": found.error_deg.mean(),
        "% feasible": 100 * truth.limits.contains(found.joints).mean(),
        "median ms": 1000 * float(np.median(took)),
        "99th centile ms": 1000 * float(np.percentile(took, 99)),
    }


def coverage_figures(robot: Robot, count: int) -> Figures:
    """On tip poses with several solutions, how many of those from a dense search the planner finds too."""
    planner, rng = Planner(robot), np.random.default_rng(_SEED + 1)
    mechanics = Mechanics(robot, threads=1)
    targets = _reachable(mechanics, Kind.TIP, count)
    several = dense_total = found_total = exact_total = exact_found = 0
    took = []
    for row in range(count):
        ends = refine(mechanics, mechanics.limits.sample(DENSE_STARTS, rng), [Reach(targets[row])])
        dense = judge(mechanics, targets[row], ends.joints[ends.cost.argsort()][: (ends.cost < 0.2).sum()])
        dense = dense[dense.reached].distinct()
        if len(dense) > 1:
            start = time.perf_counter()
            ours = planner.solutions(targets[row])
            took.append(time.perf_counter() - start)
            several, dense_total = several + 1, dense_total + len(dense)
            found = (motion(dense.joints[:, None], ours.joints[ours.reached]) < 1).any(axis=1)
            exact = dense.miss_mm < EXACT_MM
            found_total += int(found.sum())
            exact_total, exact_found = exact_total + int(exact.sum()), exact_found + int((found & exact).sum())
    return {
        "targets": count,
        "with several": several,
        "solutions by dense search": dense_total,
        "found by the planner": found_total,
        "%": 100 * found_total / max(dense_total, 1),
        "exact ones": exact_total,
        "of those, found": exact_found,
        "median ms": 1000 * float(np.median(took or [np.nan])),
    }


def _reachable(mechanics: Mechanics, kind: Kind, count: int) -> Targets:
    return Targets(kind, mechanics.solve(mechanics.limits.sample(count, np.random.default_rng(_SEED))).frames)
