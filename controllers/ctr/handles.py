"""The points of a scene that can be dragged, and the edit that each drag makes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from shapepilot.controllers.ctr.scene import Scene, make_obstacle
from shapepilot.models.ctr.obstacles import Capsule, Mesh
from shapepilot.models.ctr.targets import Targets

MOST_HANDLES = 40  # more waypoints or obstacles than this are edited as numbers
_AXES = ((2, 1.0), (0, 0.6))  # the tangent aims a frame, and the shorter x axis rolls it
Edit = dict[str, Any]


@dataclass(frozen=True)
class Handle:
    role: str  # "target", "tangent", "roll", "waypoint" or "obstacle"
    index: int  # of the tube, the waypoint or the obstacle
    position: np.ndarray
    moved: Callable[[np.ndarray], Edit]  # for `Session.change`
    anchor: np.ndarray | None = None  # what it swings round


def target_handles(target: Targets, arm_mm: float) -> Iterator[Handle]:
    def turned(tube: int, axis: int, to: np.ndarray) -> Edit:
        frames = target.frames.copy()
        turn, way = frames[0, tube, :3, :3], to - frames[0, tube, :3, 3]
        if axis == 0:
            way = way - (way @ turn[:, 2]) * turn[:, 2]
        if np.linalg.norm(way) > 1e-6:
            turn[:] = Rotation.align_vectors(way, turn[:, axis])[0].as_matrix() @ turn
        return {"target": Targets(target.kind, frames)}

    for tube, frame in enumerate(target.frames[0, : target.positions]):
        yield Handle("target", tube, frame[:3, 3], partial(_shifted, "target", target, 0, tube))
        for (axis, share), role in zip(_AXES, ("tangent", "roll"), strict=True) if tube < target.rotations else ():
            end = frame[:3, 3] + share * arm_mm * frame[:3, axis]
            yield Handle(role, tube, end, partial(turned, tube, axis), frame[:3, 3])


def waypoint_handles(path: Targets | None) -> Iterator[Handle]:
    for row in range(len(path) if path and len(path) <= MOST_HANDLES else 0):
        assert path
        yield Handle("waypoint", row, path.frames[row, 0, :3, 3], partial(_shifted, "path", path, row, 0))


def obstacle_handles(scene: Scene) -> Iterator[Handle]:
    def moved(index: int, keys: tuple[str, ...], start: np.ndarray, to: np.ndarray) -> Edit:
        obstacle = scene.obstacles[index]
        return edited(scene, index, **{key: tuple(getattr(obstacle, key) + (to - start)) for key in keys})

    for index, obstacle in enumerate(scene.obstacles if len(scene.obstacles) <= MOST_HANDLES else ()):
        if isinstance(obstacle, Mesh):
            places = {("position_mm",): obstacle.placed(obstacle.surface.bounds.mean(axis=0))}
        elif isinstance(obstacle, Capsule):
            ends = obstacle.ends
            places = {("from_mm", "to_mm"): ends.mean(axis=0), ("from_mm",): ends[0], ("to_mm",): ends[1]}  # type: ignore[dict-item]
        else:
            places = {("centre_mm",): obstacle.ends[0]}
        for keys, place in places.items():
            yield Handle("obstacle", index, place, partial(moved, index, keys, place))


def edited(scene: Scene, index: int, **fields: Any) -> Edit:
    obstacle = make_obstacle(dict(scene.obstacles[index]) | fields)
    return {"obstacles": (*scene.obstacles[:index], obstacle, *scene.obstacles[index + 1 :])}


def _shifted(name: str, targets: Targets, row: int, tube: int, to: np.ndarray) -> Edit:
    frames = targets.frames.copy()
    frames[row, tube, :3, 3] = to
    return {name: Targets(targets.kind, frames)}
