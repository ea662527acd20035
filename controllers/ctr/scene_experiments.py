"""The measurements behind the figures for obstacles and paths. Every case is made from a known answer.

Times are the processor's, on one core, so other programs do not disturb them.
"""

import tempfile
import time
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import trimesh

from shapepilot.controllers.ctr import dense_check
from shapepilot.controllers.ctr.choices import choose
from shapepilot.controllers.ctr.evaluation import FULL_ACCURACY_RAD
from shapepilot.controllers.ctr.experiments import Figures
from shapepilot.controllers.ctr.paths import follow
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.sweep import step_sizes
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Capsule, Mesh, Obstacle, Sphere
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.surface import Surface, read_surface
from shapepilot.models.ctr.targets import Kind, Targets

SCENE_SEED, PATH_SEED = 606, 607  # the planner was tuned on other cases
WAYPOINTS = 200
MARGIN_MM = 1.0
_SPARE_MM = (0.05, 1.5)  # how far the known answer is from each obstacle, beyond the margin


def scene_figures(robot: Robot, kind: Kind, count: int, seed: int = SCENE_SEED) -> Figures:
    planner, fine = Planner(robot), Mechanics(robot, FULL_ACCURACY_RAD)
    solved, spare, seconds = 0, [], []
    for clearance, target in islice(blocked_scenes(planner, kind, np.random.default_rng(seed)), count):
        start = time.process_time()
        found = choose(planner, clearance, target)
        seconds.append(time.process_time() - start)
        mm, degrees = target.errors(fine.solve(found.solutions.joints[0]).frames)
        solved += bool(found.good[0] and mm[0] <= 0.1 and degrees[0] <= 0.5)
        called_clear = np.flatnonzero(found.clear)
        if len(called_clear):
            rows = np.unique([called_clear[0], called_clear[found.clearance_mm[called_clear].argmin()]])
            spare.append(
                dense_check.dense_clearance_mm(robot, clearance.obstacles, found.solutions.joints[rows]) - MARGIN_MM
            )
    return {
        "scenes": count,
        "solved": solved,
        "called clear, but within the margin": int((np.array(spare) < 0).sum()),
        "ms, median": 1e3 * float(np.median(seconds)),
        "ms, worst": 1e3 * max(seconds),
    }


def path_figures(robot: Robot, kind: Kind, count: int, obstacles: int = 0, seed: int = PATH_SEED) -> Figures:
    """Motions that snap are left out. Steps are compared as a whole, for turns alone and for slides alone."""
    planner, fine, rng = Planner(robot), Mechanics(robot, FULL_ACCURACY_RAD), np.random.default_rng(seed)
    errors, ratios, seconds, unsafe = [], [], [], 0
    for original in islice(_motions(fine, rng, snapping=False), count):
        shapes = fine.solve(original, points=100)
        around = _obstacles_round(fine, dense_check.substeps(original, 3), obstacles, rng) if obstacles else []
        clearance, waypoints = Clearance(Mechanics(robot), around, MARGIN_MM), Targets(kind, shapes.frames)
        start = time.process_time()
        found = follow(planner, clearance, waypoints)
        seconds.append(time.process_time() - start)
        if not found.fault:
            errors.append(waypoints.errors(fine.solve(found.joints).frames)[0].max())
            ratios.append(_largest_steps(found.joints) / _largest_steps(original))
            unsafe += bool(robot.limits.free.any() and dense_check.snaps(fine, found.joints))
            unsafe += bool(
                around
                and dense_check.dense_clearance_mm(robot, around, dense_check.substeps(found.joints, 4)) < MARGIN_MM
            )
    return {
        "paths": count,
        "followed": int((np.array(errors) <= 0.1).sum()),
        "worst mm": max(errors, default=np.nan),
        "worst step ratio": max((ratio[0] for ratio in ratios), default=np.nan),
        "for turns or slides alone": max((ratio[1:].max() for ratio in ratios), default=np.nan),
        "unsafe": unsafe,
        "s, median": float(np.median(seconds)),
        "s, worst": max(seconds),
    }


def snap_figures(robot: Robot, kind: Kind, count: int, seed: int = PATH_SEED) -> Figures:
    """Tip paths of joint motions that pass through a snap, with a straight line across the tip's jump."""
    planner, fine = Planner(robot), Mechanics(robot, FULL_ACCURACY_RAD)
    clearance, routed, snapped = Clearance(Mechanics(robot), []), 0, 0
    for original in islice(_motions(fine, np.random.default_rng(seed), snapping=True), count):
        found = follow(planner, clearance, Targets(kind, fine.solve(original).frames), step_mm=3.0)
        routed += not found.fault
        snapped += dense_check.snaps(fine, found.joints)
    return {"paths": count, "routed round": routed, "refused": count - routed, "trajectories that snap": snapped}


def blocked_scenes(planner: Planner, kind: Kind, rng: np.random.Generator) -> Iterator[tuple[Clearance, Targets]]:
    """Scenes with a known clear answer, in which one obstacle is centred on the planner's answer without any."""
    mechanics = planner.kinematics
    assert isinstance(mechanics, Mechanics)
    while True:
        known = mechanics.limits.sample(1, rng)
        shapes = mechanics.solve(known, points=200)
        target = Targets(kind, shapes.frames)
        best = planner.solve(target, points=200).shapes.backbone[0]
        apart = np.linalg.norm(best[:, None] - shapes.backbone[0], axis=2).min(axis=1)
        if blocker := _grown(mechanics, known, best[apart.argmax()], int(rng.integers(3)), rng):
            yield Clearance(mechanics, [blocker, *_obstacles_round(mechanics, known, 4, rng)], MARGIN_MM), target


def smooth_motion(limits: Limits, rng: np.random.Generator, rows: int = WAYPOINTS) -> np.ndarray:
    """Three sine waves a joint, of up to two cycles, anywhere in its range."""
    size, times = len(limits.lower), np.linspace(0, 2 * np.pi, rows)[:, None, None]
    waves = (np.sin(rng.uniform(0.2, 2, (3, size)) * times + rng.uniform(0, 7, (3, size))) * [[3], [2], [1]]).sum(
        axis=1
    )
    swing = rng.uniform(0.2, 1, size)
    unit = (1 - swing) * rng.uniform(-1, 1, size) + swing * waves / np.abs(waves).max(axis=0)
    return limits.middle + unit @ limits.scale


def _motions(mechanics: Mechanics, rng: np.random.Generator, snapping: bool) -> Iterator[np.ndarray]:
    while True:
        joints = smooth_motion(mechanics.limits, rng)
        if (np.abs(np.diff(mechanics.solve(joints).windup, axis=0)).max() > dense_check.SNAP_RAD) == snapping:
            yield joints


def _largest_steps(joints: np.ndarray) -> np.ndarray:
    steps = np.abs(np.diff(joints, axis=0))
    return np.array([step_sizes(joints).max(), steps[:, ::2].max(), steps[:, 1::2].max()])


def _obstacles_round(mechanics: Mechanics, joints: np.ndarray, count: int, rng: np.random.Generator) -> list[Obstacle]:
    """Meshes go only round a single shape, since the dense check of a whole motion would take minutes for each."""
    places, found = mechanics.solve(joints, points=50).backbone.reshape(-1, 3), list[Obstacle]()
    while len(found) < count:
        shape = int(rng.integers(3 if len(joints) == 1 else 2))
        found += filter(None, [_grown(mechanics, joints, rng.choice(places) + rng.normal(0, 10, 3), shape, rng)])
    return found


def _grown(
    mechanics: Mechanics, joints: np.ndarray, centre: np.ndarray, shape: int, rng: np.random.Generator
) -> Obstacle | None:
    """A sphere, capsule or mesh at `centre`, as large as leaves `joints` just clear. None if there is no room."""
    way, turn = rng.normal(0, 8, 3), tuple(rng.uniform(-180, 180, 3))

    def sized(size: float) -> Obstacle:
        if shape == 2:
            return Mesh(file="lump.stl", surface=lump(), scale=size, rotation_deg=turn, position_mm=tuple(centre))
        if shape == 1:
            return Capsule(from_mm=tuple(centre - way), to_mm=tuple(centre + way), radius_mm=size)
        return Sphere(centre_mm=tuple(centre), radius_mm=size)

    backbone = mechanics.solve(joints, points=Clearance(mechanics, []).points).backbone
    size, wanted = 0.1, MARGIN_MM + rng.uniform(*_SPARE_MM)
    for _ in range(12 if shape == 2 else 1):
        spare = Clearance(mechanics, [sized(size)]).of(joints, backbone).min() - wanted
        if spare < 0 and size == 0.1:
            return None
        size += max(spare, 0)
    return sized(size)


@cache
def lump() -> Surface:
    """A bumpy ball of 1,280 triangles, which just fits in the unit sphere."""
    ball = trimesh.creation.icosphere(3)
    ball.vertices *= 0.8 + 0.2 * np.sin(5 * ball.vertices[:, :1]) * np.cos(4 * ball.vertices[:, 1:2])
    with tempfile.TemporaryDirectory() as folder:
        ball.export(Path(folder, "lump.stl"))
        return read_surface(Path(folder, "lump.stl"))
