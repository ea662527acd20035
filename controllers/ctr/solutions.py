"""Joints that answer a target, and how well they do."""

from dataclasses import dataclass, fields

import numpy as np

from shapepilot.controllers.ctr.terms import MM_A_RADIAN, REACHED_DEG, REACHED_MM, motion
from shapepilot.models.ctr.kinematics import Kinematics, Shapes
from shapepilot.models.ctr.targets import Targets


@dataclass(frozen=True)
class Solutions:
    """Rows of joints, all within the limits. Errors are the largest among the frames that the target sets."""

    joints: np.ndarray
    error_mm: np.ndarray
    error_deg: np.ndarray
    limit_margin: np.ndarray  # 0 on a limit, 1 in the middle of every range
    shapes: Shapes

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Solutions":
        shapes = Shapes(*(getattr(self.shapes, field.name)[rows] for field in fields(Shapes)))
        return Solutions(self.joints[rows], self.error_mm[rows], self.error_deg[rows], self.limit_margin[rows], shapes)

    @property
    def reached(self) -> np.ndarray:
        """Within 0.1 mm and 0.5°. Where this is false, the row is the nearest that the robot comes."""
        return (self.error_mm <= REACHED_MM) & (self.error_deg <= REACHED_DEG) & self.shapes.converged

    @property
    def miss_mm(self) -> np.ndarray:
        """Both errors as one number, in which 0.5° weighs as much as 0.1 mm."""
        return np.where(self.shapes.converged, np.hypot(self.error_mm, MM_A_RADIAN * np.radians(self.error_deg)), 1e9)

    def distinct(self) -> "Solutions":
        """Without each row that is the same solution as an earlier one."""
        return self[distinct_rows(self.joints)]


def judge(
    kinematics: Kinematics, targets: Targets, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0
) -> Solutions:
    """Rows of joints against one target each, or one for all. With `windup`, on that branch."""
    joints = np.atleast_2d(joints)
    shapes = kinematics.solve(joints, windup, points)
    return Solutions(joints, *targets.errors(shapes.frames), kinematics.limits.margin(joints), shapes)


def distinct_rows(joints: np.ndarray) -> list[int]:
    kept, left = [], np.arange(len(joints))
    while len(left):
        kept.append(int(left[0]))
        left = left[motion(joints[left], joints[left[0]]) >= 1]
    return kept
