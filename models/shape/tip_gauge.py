"""How far the tip faces the camera, read from its look.

An outline hardly shows this, yet it decides where a flat tip's centre lies and tells towards from away. So it is
learned from the picture round the tip, by kernel regression, with the self-model's own prediction as the label.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from shapepilot.models.shape.snapping import Sight

CENTRES, RIDGE = 400, 0.05
REPEATABILITY = 0.5  # much of the measured error is the labels' own, or is the same for the target and the arm
# In radii from the arm's visible end: along it, and imaginary across it.
_PATCH = (np.linspace(-3.0, 0.4, 14) + 1j * np.linspace(-1.2, 1.2, 7)[:, None]).astype(np.complex64)


@dataclass(frozen=True)
class TipGauge:
    centres: np.ndarray  # (centres, features)
    weights: np.ndarray
    width: float  # of the kernel, squared
    familiar: float  # the squared distance to the nearest centre that few tips exceed
    errors: np.ndarray  # of the facing and of its size, on tips that it was not fitted to; 1 if it tells nothing

    @cached_property
    def _centres_squared(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.centres, self.centres)

    def read(self, sight: Sight, discs: np.ndarray, cap: float, expected: float) -> tuple[float, float]:
        """The cosine between the tip's direction and the line to the camera, and that reading's error.

        Its size often shows better than its sign, which then stays as `expected`.
        """
        look = tip_look(sight, discs, cap)
        squares = self._centres_squared + look @ look - 2 * (self.centres @ look)
        strangeness = max(1.0, float(squares.min()) / self.familiar)
        facing, size = np.exp(-squares / self.width) @ self.weights
        errors = REPEATABILITY * self.errors * strangeness**2
        if self.errors[0] < 1.2 * self.errors[1]:
            return facing, errors[0]
        sign = facing if abs(facing) > self.errors[0] else expected
        return np.copysign(max(size, 0), sign), errors[1]


def tip_look(sight: Sight, discs: np.ndarray, cap: float) -> np.ndarray:
    """Coverage and shade round the tip, in its own frame and folded left on right."""
    assert sight.shade is not None
    tip, link = complex(*discs[-1, :2]), complex(*(discs[-1, :2] - discs[-2, :2]))
    ahead = link * sum(discs[-3:, 2].tolist()) / 3 / (abs(link) + 1e-9)
    points = (tip + float(cap) * ahead + ahead * _PATCH).view(np.float32).reshape(*_PATCH.shape, 2)
    cover, shade = (cv2.remap(each, points, None, cv2.INTER_LINEAR) for each in (sight.evidence, sight.shade))
    look = np.array([cover, cover * cover * shade])
    return (look[:, :4] + look[:, :2:-1]).ravel() / 2


def fit_tip_gauge(looks: np.ndarray, facings: np.ndarray) -> TipGauge:
    """From looks in the order that they were seen."""
    facings = np.column_stack([facings, np.abs(facings)])
    unseen = np.arange(len(looks)) * 30 // len(looks) % 5 == 2
    trial = _regress(looks[~unseen], facings[~unseen])
    squares = _squared_distances(looks[unseen], trial[0])
    misses = np.exp(-squares / trial[2]) @ trial[1] - facings[unseen]
    errors = np.maximum(0.02, np.percentile(np.abs(misses), 80, axis=0))
    errors[errors > 0.7 * facings.std(axis=0)] = 1
    return TipGauge(*_regress(looks, facings), float(np.percentile(squares.min(axis=1), 90)) + 1e-6, errors)


def _regress(looks: np.ndarray, facings: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    centres = np.ascontiguousarray(looks[:: 1 + len(looks) // CENTRES])
    squares = _squared_distances(looks, centres).astype(float)
    width = 2 * float(np.median(squares)) + 1e-6
    kernel, among = np.exp(-squares / width), np.exp(-_squared_distances(centres, centres).astype(float) / width)
    normal = kernel.T @ kernel + RIDGE * among + 1e-3 * np.eye(len(centres))
    return centres, np.linalg.solve(normal, kernel.T @ facings), width


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, first)[:, None] + np.einsum("ij,ij->i", second, second) - 2 * first @ second.T
