"""A slow, plain check of the planner's claims, for benchmarks. It shares no geometry with the planner."""

from collections.abc import Sequence

import numpy as np
import trimesh

from shapepilot.controllers.ctr.evaluation import FULL_ACCURACY_RAD
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Mesh, Obstacle
from shapepilot.models.ctr.robot import Robot

POINTS = 2000
SUBSTEPS = 10
_RUN = 40
_RADII_MM = 0.5  # how much the tubes' radii differ
SNAP_RAD = 0.3  # a change of windup in one substep


def dense_clearance_mm(robot: Robot, obstacles: Sequence[Obstacle], joints: np.ndarray) -> float:
    """The least over the rows of `joints`, at `POINTS` of each backbone by the mechanics at full accuracy."""
    joints = np.atleast_2d(joints)
    backbone = Mechanics(robot, FULL_ACCURACY_RAD).solve(joints, points=POINTS).backbone
    arcs = (robot.tubes[0].length_mm + joints[:, 1:2]) * np.linspace(0, 1, POINTS)
    covering = [
        (arcs <= tube.length_mm + slide[:, None] + 1e-9) * tube.outer_diameter_mm / 2
        for tube, slide in zip(robot.tubes, joints[:, 1::2].T, strict=True)
    ]
    radii = np.max(covering, axis=0).ravel()
    return min(float((_gaps_mm(obstacle, backbone.reshape(-1, 3)) - radii).min()) for obstacle in obstacles)


def _gaps_mm(obstacle: Obstacle, points: np.ndarray) -> np.ndarray:
    if isinstance(obstacle, Mesh):
        return _mesh_gaps_mm(obstacle, points)
    start, end = obstacle.ends
    share = np.clip((points - start) @ (end - start) / max((end - start) @ (end - start), 1e-12), 0, 1)
    return obstacle.side * (
        np.linalg.norm(points - start - share[:, None] * (end - start), axis=1) - obstacle.radius_mm
    )


def substeps(joints: np.ndarray, count: int = SUBSTEPS) -> np.ndarray:
    places = np.arange(count * (len(joints) - 1) + 1) / count
    return np.column_stack([np.interp(places, np.arange(len(joints)), column) for column in joints.T])


def snaps(mechanics: Mechanics, joints: np.ndarray) -> bool:
    """Drives the robot through the rows in small steps, each from the equilibrium before."""
    windup = None
    for row in substeps(joints):
        before, windup = windup, mechanics.solve(row, windup).windup
        if before is not None and np.abs(windup - before).max() > SNAP_RAD:
            return True
    return False


def _mesh_gaps_mm(mesh: Mesh, points: np.ndarray) -> np.ndarray:
    """By trimesh, which is slow, so runs of points whose middle proves them far from the least gap are bounded."""
    loaded = trimesh.load_mesh(trimesh.util.wrap_as_stream(mesh.surface.content), file_type="stl")
    turn = trimesh.transformations.euler_matrix(*np.radians(mesh.rotation_deg))
    loaded.apply_scale(mesh.scale).apply_transform(turn).apply_translation(mesh.position_mm)
    runs = points.reshape(-1, _RUN, 3)
    middles = -mesh.side * trimesh.proximity.signed_distance(loaded, runs[:, _RUN // 2])
    found = middles[:, None] - np.linalg.norm(runs - runs[:, _RUN // 2, None], axis=2)
    near = found < middles.min() + _RADII_MM
    found[near] = -mesh.side * trimesh.proximity.signed_distance(loaded, runs[near])
    return found.ravel()
