"""What may be asked of the arm besides a whole shape. Each is a term for `ik.solve`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.discs import DISCS

POINT_WEIGHT = DISCS**0.5  # one point counts as much as a whole shape does
DEGREES_PER_PX = 4.0  # a tip that points this far off counts as a pixel
_STEP = 1e-4


class Smooth(ABC):
    """A term whose slopes come from its residuals, by differences."""

    @abstractmethod
    def residuals(self, discs: np.ndarray) -> np.ndarray: ...

    def slopes(self, discs: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        moved = self.residuals(np.concatenate([discs[None], discs + _STEP * jacobian.T.reshape(-1, DISCS, 3)]))
        return (moved[1:] - moved[0]).T / _STEP


@dataclass(frozen=True)
class PinPoint(Smooth):
    """The point `along` the arm, from 0 at its base to 1 at its tip, is at `place`."""

    along: float
    place: np.ndarray

    def residuals(self, discs: np.ndarray) -> np.ndarray:
        return POINT_WEIGHT * (point_along(discs, self.along) - self.place)


@dataclass(frozen=True)
class PointTip(Smooth):
    """The tip points along the unit vector `direction`, as the camera sees it."""

    direction: np.ndarray

    def residuals(self, discs: np.ndarray) -> np.ndarray:
        return POINT_WEIGHT / math.radians(DEGREES_PER_PX) * (tip_direction(discs) - self.direction)


@dataclass(frozen=True)
class PassThrough(Smooth):
    """The centre line passes through `points` (count, 2), with whichever part of the arm suits."""

    points: np.ndarray

    def residuals(self, discs: np.ndarray) -> np.ndarray:
        offsets = _offsets(np.ascontiguousarray(discs).reshape(-1, DISCS, 3), self.points)
        return POINT_WEIGHT / len(self.points) ** 0.5 * offsets.reshape(*discs.shape[:-2], -1)


def point_along(discs: np.ndarray, along: float) -> np.ndarray:
    link = min(int(along * (DISCS - 1)), DISCS - 2)
    share = along * (DISCS - 1) - link
    return (1 - share) * discs[..., link, :2] + share * discs[..., link + 1, :2]


def tip_direction(discs: np.ndarray) -> np.ndarray:
    """Of the parabola through the last three discs: the last link alone lags a bend by half its turn."""
    tangent = 3 * discs[..., -1, :2] - 4 * discs[..., -2, :2] + discs[..., -3, :2]
    return tangent / (np.linalg.norm(tangent, axis=-1, keepdims=True) + 1e-9)


@kernel(fastmath=True)
def _offsets(shapes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each point to the nearest place on each shape's centre line."""
    offsets = np.empty((len(shapes), len(points), 2))
    for row in range(len(shapes)):
        for k in range(len(points)):
            least = 1e18
            for link in range(DISCS - 1):
                x, y = shapes[row, link, 0] - points[k, 0], shapes[row, link, 1] - points[k, 1]
                dx, dy = (
                    shapes[row, link + 1, 0] - shapes[row, link, 0],
                    shapes[row, link + 1, 1] - shapes[row, link, 1],
                )
                share = min(1.0, max(0.0, -(x * dx + y * dy) / (dx * dx + dy * dy + 1e-12)))
                x, y = x + share * dx, y + share * dy
                if x * x + y * y < least:
                    least, offsets[row, k, 0], offsets[row, k, 1] = x * x + y * y, x, y
    return offsets
