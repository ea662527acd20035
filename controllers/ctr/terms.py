"""What refining minimises: the sum of squares of every term's residuals."""

from typing import Protocol

import numpy as np

from shapepilot.models.ctr.kinematics import Probe
from shapepilot.models.ctr.limits import joint_difference
from shapepilot.models.ctr.targets import Targets

REACHED_MM, REACHED_DEG = 0.1, 0.5
MM_A_RADIAN = REACHED_MM / np.radians(REACHED_DEG)  # weighs an error of orientation as the tolerances do
JOINT_STEP = (np.radians(10.0), 3.0)  # a turn and a slide (mm) that count as the same amount of motion


class Term(Protocol):
    def residuals(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        """(len(rows), 1 + joints, any), in mm or its like. `rows` says which of the starts are in the probe."""


class Reach:
    """The distance from one target for each start, or from one for all.

    Orientation enters as the difference of the rotation matrices, which has no false zero and no singularity.
    """

    def __init__(self, targets: Targets) -> None:
        weights = np.zeros(targets.frames.shape[1:])
        weights[: targets.positions, :3, 3] = 1.0
        weights[: targets.rotations, :3, :3] = MM_A_RADIAN / np.sqrt(2)
        self._entries = np.flatnonzero(weights)
        self._weights = weights.ravel()[self._entries]
        self._wanted = self._picked(targets.frames)[:, None]

    def residuals(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        return self._picked(probe.frames) - (self._wanted if len(self._wanted) == 1 else self._wanted[rows])

    def costs(self, frames: np.ndarray) -> np.ndarray:
        """(targets, candidates) for the frames of each target's candidates, or of candidates common to all."""
        found, wanted = self._picked(frames), self._wanted
        return (found * found).sum(-1) - 2 * (found @ wanted.swapaxes(1, 2))[..., 0] + (wanted * wanted).sum(-1)

    def _picked(self, frames: np.ndarray) -> np.ndarray:
        return frames.reshape(*frames.shape[:-3], -1)[..., self._entries] * self._weights


class StayNear:
    """Motion away from `joints` (one row, or one for each start), at `weight` mm for each `JOINT_STEP`."""

    def __init__(self, joints: np.ndarray, weight: float) -> None:
        self._joints = np.atleast_2d(joints)[:, None]
        self._weights = weight / np.tile(JOINT_STEP, self._joints.shape[-1] // 2)

    def residuals(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        joints = self._joints if len(self._joints) == 1 else self._joints[rows]
        return joint_difference(probe.joints, joints) * self._weights


def motion(joints: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far apart joints are, in `JOINT_STEP`s (Euclidean). Solutions under 1 apart count as the same."""
    return np.linalg.norm(joint_difference(joints, others) / np.tile(JOINT_STEP, joints.shape[-1] // 2), axis=-1)
