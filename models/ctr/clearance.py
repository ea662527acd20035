"""How far the tubes' outer surface is from the obstacles, along the whole backbone and not only at sampled points."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import Obstacle, gaps, title

_SAG_MM = 0.004  # how far the backbone may stray from the chords between its points
_TOLERANCE_MM = 0.004
_SPLITS = np.linspace(0, 1, 5)
_ROUNDS = 4
_SCOUT_REACHES_MM = (6.0, 20.0, np.inf)  # a wide search of a large mesh is slow
_NEARBY_MM = 10.0
_ROWS_AT_ONCE = 1024
_SCOUTS = 12  # every so many points are measured first, to cap the search for the rest


def least_between(gap: np.ndarray, length: np.ndarray) -> np.ndarray:
    """A lower bound on the gap along a straight line whose ends both have at least `gap`.

    Nothing forbidden lies within the balls round the ends, and their union is narrowest half way.
    """
    return np.minimum(gap, np.sqrt(np.maximum(gap * gap - length * length / 4, 0)))


class Clearance:
    """Obstacles as one robot meets them. A shape is clear if its clearance is at least `margin_mm`."""

    def __init__(self, mechanics: Mechanics, obstacles: Sequence[Obstacle], margin_mm: float = 0.0) -> None:
        self.mechanics, self.obstacles, self.margin_mm = mechanics, tuple(obstacles), margin_mm
        tubes = mechanics.robot.tubes
        self.radii_mm = np.array([tube.outer_diameter_mm / 2 for tube in tubes])
        curvature = max(tube.curvature_per_m for tube in tubes) / 1000
        self.points = max(int(tubes[0].length_mm * np.sqrt(curvature / (8 * _SAG_MM))) + 2, 100)

    def radius_mm(self, ends_mm: np.ndarray, arcs_mm: np.ndarray) -> np.ndarray:
        """(rows, points): the outermost tube's radius that far along, given (rows, tubes) where the tubes end."""
        radius = np.full(arcs_mm.shape, self.radii_mm[0])
        for tube in range(1, len(self.radii_mm)):
            radius[arcs_mm <= ends_mm[:, tube, None]] = self.radii_mm[tube]
        return radius

    def of(self, joints: np.ndarray, backbone: np.ndarray, cap_mm: float = np.inf) -> np.ndarray:
        """(rows,) for backbones of `self.points`: up to `cap_mm`. If above zero, it is a bound within about 0.01 mm."""
        if not self.obstacles or not len(joints):
            return np.full(len(joints), np.inf)
        ends = self.mechanics.tube_ends_mm(joints)
        owners, arcs, chains = np.arange(len(joints)), ends[:, :1] * np.linspace(0, 1, backbone.shape[1]), backbone
        spare = self.radii_mm[-1] + ends[:, 0].max() / (backbone.shape[1] - 1)
        least, far = np.empty(len(joints)), owners
        for reach in np.minimum(_SCOUT_REACHES_MM, cap_mm):
            least[far] = gaps(self.obstacles, backbone[far, ::-_SCOUTS], reach)[..., 0].min(axis=1)
            if not len(far := far[least[far] >= reach]):
                break
        for _ in range(_ROUNDS):
            gap = gaps(self.obstacles, chains, least[owners, None] + spare)[..., 0]
            radius = self.radius_mm(ends[owners], arcs)
            np.minimum.at(least, owners, (gap - radius).min(axis=1))
            bounds = least_between(np.minimum(gap[:, 1:], gap[:, :-1]), np.diff(arcs)) - radius[:, :-1]
            rows, pieces = np.nonzero((bounds < least[owners, None] - _TOLERANCE_MM) & (least[owners, None] > -spare))
            owners, bounds = owners[rows], bounds[rows, pieces]
            if not len(rows):
                break
            arcs = arcs[rows, pieces, None] * (1 - _SPLITS) + arcs[rows, pieces + 1, None] * _SPLITS
            starts, stops = chains[rows, pieces, None], chains[rows, pieces + 1, None]
            chains = starts + (stops - starts) * _SPLITS[:, None]
        np.minimum.at(least, owners, bounds)
        return least - _TOLERANCE_MM - _SAG_MM

    def at(self, joints: np.ndarray) -> np.ndarray:
        """The clearance of each row of joints."""
        if not self.obstacles or not len(joints):
            return np.full(len(joints), np.inf)
        parts = np.split(joints, range(_ROWS_AT_ONCE, len(joints), _ROWS_AT_ONCE))
        return np.concatenate(
            [self.of(part, self.mechanics.solve(part, points=self.points).backbone) for part in parts]
        )

    def culprit(self, points: np.ndarray) -> str:
        """The name of the obstacle that one of these points is in or near."""
        return title(self.obstacles, self._nearest(points))

    @cached_property
    def at_the_exit(self) -> str:
        """An `objection` to the one point that every shape has."""
        return self.objection(self.mechanics.base[None, :3, 3])

    def objection(self, points: np.ndarray, touching: bool = False) -> str:
        """Why no tube can end at one of these points, as in 'is inside "liver"', or nothing.

        With `touching`, a point that is only within the margin passes.
        """
        if not self.obstacles:
            return ""
        needed = 0.0 if touching else self.margin_mm + self.radii_mm[0]
        if (gap := gaps(self.obstacles, points, needed + 1)[..., 0].min()) >= needed:
            return ""
        name = self.culprit(points)
        if gap >= 0:
            return f"is too near {name} for the tube and the {self.margin_mm:g} mm margin"
        inside = self.obstacles[self._nearest(points)].inside
        return f"is outside {name}, which the robot must stay inside" if inside else f"is inside {name}"

    def _nearest(self, points: np.ndarray) -> int:
        cap = self.margin_mm + _NEARBY_MM
        return int(np.argmin([gaps([obstacle], points, cap)[..., 0].min() for obstacle in self.obstacles]))
