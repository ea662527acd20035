"""Joint limits, and the unit box that they map to.

Joints are α1, β1, α2, β2, … (rad, mm), innermost tube first. A tube's gap is how far its actuator sits behind the
next tube's, or behind the exit for the outermost. Limits bound each α and each gap, so scaling those to [-1, 1]
gives a box in which every point is feasible.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SLACK = 1e-5  # rad or mm: joints that were rounded for a file still count as inside


def joint_names(tubes: int) -> list[str]:
    return [f"{joint}{tube}" for tube in range(1, tubes + 1) for joint in ("alpha", "beta")]


def wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def with_gaps(joints: np.ndarray) -> np.ndarray:
    """α1, gap1, α2, gap2, …"""
    result = np.array(joints, dtype=float)
    result[..., 1::2] = np.diff(result[..., 1::2], append=0.0)
    return result


def joint_difference(joints: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`joints - others`, with each rotation taken the short way round."""
    difference = joints - others
    difference[..., ::2] = wrapped(difference[..., ::2])
    return difference


@dataclass(frozen=True, eq=False)
class Limits:
    """`lower` and `upper` bound α1, gap1, α2, gap2, …; a tube that turns freely has -π and π."""

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def spanning(cls, joints: np.ndarray) -> "Limits":
        """The range of a data set. Rotations that come within a few degrees of a whole turn are taken as free."""
        values = with_gaps(joints)
        lower, upper = values.min(axis=0), values.max(axis=0)
        free = upper[::2] - lower[::2] > 2 * np.pi - 0.05
        lower[::2][free], upper[::2][free] = -np.pi, np.pi
        return cls(lower, upper)

    @property
    def tubes(self) -> int:
        return len(self.lower) // 2

    @cached_property
    def free(self) -> np.ndarray:
        """Which joints wrap round and have no limit."""
        return (np.arange(len(self.lower)) % 2 == 0) & (self.upper - self.lower > 2 * np.pi - SLACK)

    @cached_property
    def middle(self) -> np.ndarray:
        """The joints at the centre of the box."""
        return (self.lower + self.upper) / 2 @ self._gaps_to_joints

    @cached_property
    def scale(self) -> np.ndarray:
        """The matrix in `joints = middle + unit @ scale`."""
        return (self.upper - self.lower)[:, None] / 2 * self._gaps_to_joints

    def to_joints(self, unit: np.ndarray) -> np.ndarray:
        """Feasible joints for any point: free rotations wrap, and the rest is clipped into the box."""
        return self.middle + np.where(self.free, (unit + 1) % 2 - 1, np.clip(unit, -1, 1)) @ self.scale

    def to_unit(self, joints: np.ndarray) -> np.ndarray:
        return self._from_centre(joints) / np.maximum((self.upper - self.lower) / 2, SLACK)

    def clipped(self, joints: np.ndarray) -> np.ndarray:
        return self.to_joints(self.to_unit(joints))

    def contains(self, joints: np.ndarray) -> np.ndarray:
        return (np.abs(self._from_centre(joints)) <= (self.upper - self.lower) / 2 + SLACK).all(axis=-1)

    def margin(self, joints: np.ndarray) -> np.ndarray:
        """How far the nearest limit is: 0 on it, 1 in the middle of every range."""
        return np.where(self.free, 1.0, 1 - np.abs(self.to_unit(joints))).min(axis=-1)

    def sample(self, count: int, rng: np.random.Generator, on_limits: float = 0.0) -> np.ndarray:
        """Evenly spread joints, except that each is put on one of its limits with the chance `on_limits`."""
        return self.to_joints(rng.uniform(-1, 1, (count, len(self.lower))) / np.where(self.free, 1, 1 - on_limits))

    def _from_centre(self, joints: np.ndarray) -> np.ndarray:
        return joint_difference(with_gaps(joints), (self.lower + self.upper) / 2)

    @cached_property
    def _gaps_to_joints(self) -> np.ndarray:
        matrix = np.eye(len(self.lower))
        matrix[1::2, 1::2] = -np.tri(self.tubes)
        return matrix
