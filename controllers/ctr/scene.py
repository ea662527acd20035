"""A planning problem as one value: the robot, its obstacles, and what it is asked for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from shapepilot.controllers.ctr.choices import Rank
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import TrainedModel
from shapepilot.models.ctr.obstacles import Obstacle, carried
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.ctr.toml_files import refusal
from shapepilot.models.errors import DataError

MARGIN_MM = 1.0
MAX_OBSTACLES = 200
_OBSTACLE: TypeAdapter[Obstacle] = TypeAdapter(Obstacle)


@dataclass(frozen=True, eq=False)
class Scene:
    """Positions are in the robot's frame, or in the tracker's if the robot is calibrated."""

    robot: Robot = field(default_factory=benchmark_robot)
    model: TrainedModel | None = None
    obstacles: tuple[Obstacle, ...] = ()
    margin_mm: float = MARGIN_MM
    rank: Rank = Rank.ACCURACY
    joints: np.ndarray | None = None  # where the robot is
    target: Targets | None = None
    path: Targets | None = None
    step_mm: float | None = None  # the tip goes straight from waypoint to waypoint, in steps of this

    def refitted(self, robot: Robot, model: TrainedModel | None = None) -> "Scene":
        """With another robot. Between a robot's own frame and a tracker's, everything keeps its place by the robot."""
        scene = replace(self, robot=robot, model=model)
        if len(robot.tubes) != len(self.robot.tubes):
            path = Targets(self.path.kind, self.path.frames[:, :1]) if self.path and self.path.positions == 1 else None
            scene = replace(scene, joints=None, target=None, path=path)
        if bool(robot.base) == bool(self.robot.base):
            return scene
        before, after = Mechanics(self.robot), Mechanics(robot)
        move = after.base @ poses.inverse(before.base)

        def moved(targets: Targets | None) -> Targets | None:
            if not targets:
                return None
            frames = move @ targets.frames
            frames[:, 0, :3, :3] @= before.sensor[:3, :3].T @ after.sensor[:3, :3]
            return Targets(targets.kind, frames)

        obstacles = tuple(carried(obstacle, move) for obstacle in self.obstacles)
        return replace(scene, obstacles=obstacles, target=moved(scene.target), path=moved(scene.path))

    def own_targets(self, path: bool, kind: Kind | None = None) -> Targets:
        """Its path or its target, or only the part of it that `kind` sets."""
        if not (targets := self.path if path else self.target):
            raise DataError(f"The scene has no {'path' if path else 'target'}: give a table of targets.")
        less = Targets(kind or targets.kind, targets.frames)
        if less.positions > targets.positions or less.rotations > targets.rotations:
            raise DataError(f'The scene\'s targets are of the kind "{targets.kind}", which sets less than "{kind}".')
        return less


def make_obstacle(content: dict[str, Any], source: str = "The obstacle") -> Obstacle:
    try:
        return _OBSTACLE.validate_python(content)
    except ValidationError as error:
        raise refusal(error, source, skip=1) from None
