"""Keep-out zones as a map of signed distance, and the term that holds the arm's whole width clear of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import cv2
import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.discs import DISCS
from shapepilot.models.shape.terms import Smooth

MARGIN_PX = 1.5  # kept between the arm's outline and a zone, for what the camera and the model get wrong
INSIDE_PX = 0.5  # an overlap smaller than this may be the model's own error
WEIGHT = 25.0  # so that a target deep in a zone takes little of the margin
_FINE, _BORDER_PX = 4, 32  # the map's cells to a pixel, and how far it goes past the view
_NEAR_PX = 12.0  # further than this, a link's ends speak for it


class Painted(Protocol):
    """All within `radius` of the line through `points` and, if `filled`, all that the line encloses."""

    @property
    def points(self) -> tuple[tuple[float, float], ...]: ...

    @property
    def radius(self) -> float: ...

    @property
    def filled(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class AvoidZones(Smooth):
    distances: np.ndarray  # to the nearest zone in pixels, negative inside one

    @classmethod
    def painted(cls, zones: Iterable[Painted], size: tuple[int, ...]) -> "AvoidZones":
        """For a view of `size`, height first."""
        mask = np.zeros([_FINE * (side + 2 * _BORDER_PX) for side in size[:2]], np.uint8)
        for zone in zones:
            points = np.rint((np.array([zone.points[0], *zone.points]) + _BORDER_PX) * _FINE * 16).astype(np.int32)
            cv2.polylines(mask, [points], zone.filled, (1,), max(1, round(2 * zone.radius * _FINE)), shift=4)
            if zone.filled:
                cv2.fillPoly(mask, [points], (1,), shift=4)
        outside, inside = (cv2.distanceTransform(each, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for each in (1 - mask, mask))
        return cls(np.clip((outside - inside) / _FINE, -500, 500))

    @cached_property
    def cover(self) -> np.ndarray:
        """Which of the view's pixels lie in a zone."""
        return self.distances[::_FINE, ::_FINE][_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX] < 0

    def clearances(self, discs: np.ndarray) -> np.ndarray:
        """From each link's outline to the nearest zone: (..., DISCS - 1) for discs (..., DISCS, 3)."""
        shapes = np.ascontiguousarray(discs).reshape(-1, DISCS, 3)
        return _clearances(self.distances, shapes).reshape(*discs.shape[:-2], DISCS - 1)

    def clearance(self, discs: np.ndarray) -> np.ndarray:
        return self.clearances(discs).min(axis=-1)

    def residuals(self, discs: np.ndarray) -> np.ndarray:
        return WEIGHT * np.maximum(MARGIN_PX - self.clearances(discs), 0)


@kernel(fastmath=True, inline="always")
def _distance(distances: np.ndarray, x: float, y: float) -> float:
    x = min(max((x + _BORDER_PX) * _FINE, 0.0), distances.shape[1] - 1.001)
    y = min(max((y + _BORDER_PX) * _FINE, 0.0), distances.shape[0] - 1.001)
    column, row = int(x), int(y)
    upper = distances[row, column] + (x - column) * (distances[row, column + 1] - distances[row, column])
    lower = distances[row + 1, column] + (x - column) * (distances[row + 1, column + 1] - distances[row + 1, column])
    return upper + (y - row) * (lower - upper)


@kernel(fastmath=True)
def _clearances(distances: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    clearances = np.empty((len(shapes), DISCS - 1))
    for row in range(len(shapes)):
        end = _distance(distances, shapes[row, 0, 0], shapes[row, 0, 1]) - shapes[row, 0, 2]
        for link in range(DISCS - 1):
            x, y, radius = shapes[row, link, 0], shapes[row, link, 1], shapes[row, link, 2]
            dx, dy = shapes[row, link + 1, 0] - x, shapes[row, link + 1, 1] - y
            growth = shapes[row, link + 1, 2] - radius
            start, end = end, _distance(distances, x + dx, y + dy) - radius - growth
            least = min(start, end)
            if least < _NEAR_PX:
                for share in (0.25, 0.5, 0.75):
                    least = min(least, _distance(distances, x + share * dx, y + share * dy) - radius - share * growth)
            clearances[row, link] = least
    return clearances
