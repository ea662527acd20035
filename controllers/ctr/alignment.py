"""Carrying targets from a robot's frames to those that a model was trained in.

A calibrated robot stands in its tracker's frame and wears a sensor. Its tubes are still nearly those of the
nominal robot, so a model of that one proposes joints that are good enough to refine.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from shapepilot.models.ctr import poses
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.targets import Targets

_PROBES = 64
_ALIKE = 0.3  # the tips' mean distance once aligned, as a share of how widely they spread


@dataclass(frozen=True)
class Alignment:
    base: np.ndarray  # (4, 4), applied on the left
    mountings: np.ndarray  # (tubes, 4, 4), applied on the right

    def __call__(self, targets: Targets) -> Targets:
        return Targets(targets.kind, self.base @ targets.frames @ self.mountings)


def align(robot: Kinematics, model: Kinematics) -> Alignment | None:
    """The rigid moves that best lay `robot` on `model`, or None if they are different robots."""
    if robot.limits.tubes != model.limits.tubes:
        return None
    joints = robot.limits.sample(_PROBES, np.random.default_rng(0))
    if model.limits.contains(joints).mean() < 0.8:
        return None
    own, wanted = robot.frames(joints), model.frames(joints)
    base = poses.rigid_fit(own[..., :3, 3].reshape(-1, 3), wanted[..., :3, 3].reshape(-1, 3))
    placed = base @ own
    spread = np.linalg.norm(wanted[:, 0, :3, 3].std(axis=0))
    if poses.distance_mm(placed, wanted)[:, 0].mean() > _ALIKE * spread:
        return None
    turns = (poses.inverse(placed) @ wanted)[..., :3, :3].swapaxes(0, 1)
    mountings = np.array([Rotation.from_matrix(turn).mean().as_matrix() for turn in turns])
    return Alignment(base, poses.assemble(mountings, np.zeros((len(mountings), 3))))
