"""Forward kinematics learned from measurements, for a robot that has data and no robot file."""

import math

import numpy as np

from shapepilot.models.ctr import network, poses
from shapepilot.models.ctr.compiling import compiled
from shapepilot.models.ctr.kinematics import Probe, Shapes, nudged
from shapepilot.models.ctr.limits import Limits

_NUDGES = (1e-3, 3e-2)  # rad and mm: well above the network's single-precision rounding
_ROWS_AT_ONCE = 8192


class LearnedKinematics:
    def __init__(self, weights: network.Weights, limits: Limits) -> None:
        self.weights = weights
        self.limits = limits
        self._nudges = np.tile(_NUDGES, limits.tubes)

    def frames(self, joints: np.ndarray) -> np.ndarray:
        rows = joints.reshape(-1, joints.shape[-1])
        frames = np.zeros((len(rows), self.limits.tubes, 4, 4))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            inputs = network.standardized(self.weights, "joints", network.encode_joints(rows[part], self.limits))
            features = network.restored(self.weights, "features", network.apply(self.weights, inputs).astype(float))
            filled = frames[part].reshape(-1, 4, 4)
            _fill_frames(features.reshape(len(filled), 3, 3), filled)  # a kernel checks no bounds, so this must
        return frames.reshape(*joints.shape[:-1], self.limits.tubes, 4, 4)

    def solve(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Shapes:
        joints = np.atleast_2d(np.asarray(joints, dtype=float))
        poses.check_finite(joints)
        rows = len(joints)
        unknown = (np.empty((rows, 0, 3)), np.zeros((rows, self.limits.tubes)), np.full(rows, np.nan))
        return Shapes(self.frames(joints), *unknown, np.ones(rows, dtype=np.int64))

    def probe(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Probe:
        around = nudged(joints, self._nudges)
        backbone, windup = np.empty((*around.shape[:2], 0, 3)), np.zeros((len(joints), self.limits.tubes))
        return Probe(around, self.frames(around), backbone, windup, np.full(len(joints), np.nan), self._nudges)


@compiled
def _fill_frames(features: np.ndarray, frames: np.ndarray) -> None:
    """Undo `network.frame_features`, making the axes orthonormal (Gram-Schmidt)."""
    for row in range(len(frames)):
        y, z, position = features[row, 0], features[row, 1], features[row, 2]
        z_length = math.sqrt(z[0] ** 2 + z[1] ** 2 + z[2] ** 2)
        along = (y[0] * z[0] + y[1] * z[1] + y[2] * z[2]) / z_length
        y_length = math.sqrt(y[0] ** 2 + y[1] ** 2 + y[2] ** 2 - along**2)
        frame = frames[row]
        for i in range(3):
            frame[i, 2] = z[i] / z_length
            frame[i, 1] = (y[i] - along * frame[i, 2]) / y_length
            frame[i, 3] = position[i]
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            frame[i, 0] = frame[j, 1] * frame[k, 2] - frame[k, 1] * frame[j, 2]
        frame[3, 3] = 1.0
