"""The solutions for one target among obstacles: finding clear ones, and ranking them."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from shapepilot.controllers.ctr.paper_planner import PaperPlanner
from shapepilot.controllers.ctr.planner import Planner, complete
from shapepilot.controllers.ctr.refine import refine
from shapepilot.controllers.ctr.safety_terms import PROBE_POINTS, KeepClear
from shapepilot.controllers.ctr.solutions import Solutions, distinct_rows, judge
from shapepilot.controllers.ctr.terms import Reach, StayNear, Term, motion
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.limits import joint_difference
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.targets import Targets

JOINT_ERROR = (np.radians(0.5), 0.1)  # one standard deviation of each turn and slide (mm), for the tip's scatter
_SLACKS_MM = (0.5, 0.15, 0.05, 0.05)  # beyond the margin, for each round of the search
_ROOMY_MM = 5.0  # what ranking by clearance pushes for
_EXACT_MM = 0.001  # misses under this count as equal
_STAY_WEIGHT = 0.3
_RETREAT_WEIGHTS = (1.0, 15.0, 200.0)  # in the end the obstacles outweigh even a distant target


class Rank(StrEnum):
    ACCURACY = "accuracy"
    MOTION = "motion"
    CLEARANCE = "clearance"
    STABILITY = "stability"


@dataclass(frozen=True)
class Choices:
    """Distinct solutions. Those that reach the target and are clear come first, in the order of the rank."""

    solutions: Solutions
    clearance_mm: np.ndarray  # infinite without obstacles
    clear: np.ndarray
    samples: np.ndarray  # (any, joints) what the model drew, unrefined

    def __len__(self) -> int:
        return len(self.solutions)

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Choices":
        return Choices(self.solutions[rows], self.clearance_mm[rows], self.clear[rows], self.samples)

    @property
    def good(self) -> np.ndarray:
        return self.solutions.reached & self.clear

    def ranked(self, rank: Rank, near: np.ndarray) -> "Choices":
        """Ties go to the least motion from `near`."""
        found = self.solutions
        miss, moved = np.maximum(found.miss_mm, _EXACT_MM), motion(found.joints, near)
        merit = {Rank.MOTION: moved, Rank.CLEARANCE: -self.clearance_mm, Rank.STABILITY: -found.shapes.snap_margin}
        doubtful = self.good & (found.shapes.equilibria > 1)
        return self[
            np.lexsort((moved, np.where(self.good, merit.get(rank, miss), miss), doubtful, ~self.clear, ~self.good))
        ]


def choose(
    planner: Planner | PaperPlanner,
    clearance: Clearance,
    target: Targets,
    rank: Rank = Rank.ACCURACY,
    near: np.ndarray | None = None,
    *,
    candidates: int = 64,
    thorough: bool = True,
) -> Choices:
    """Every distinct solution found for one target, then those that obstacles block.

    If none is good, the first row is the nearest clear pose found. Without `thorough` there is one short round,
    which suits a target that is being dragged. The paper's models are only judged, since they do not refine.
    """
    target = complete(target, planner.limits.tubes)
    near = planner.limits.middle if near is None else near
    search = _Search(planner, clearance, target, near, planner.draw(target, candidates)[0])
    if isinstance(planner, PaperPlanner):
        found = search.judged(search.samples).ranked(rank, near)
        return found[distinct_rows(found.solutions.joints)]
    search.run(rank, thorough)
    found = search.judged(search.joints).ranked(rank, near)
    shown = found.solutions.reached
    shown[0] = True
    return found[shown][distinct_rows(found.solutions.joints[shown])]


def scatter_mm(mechanics: Mechanics, found: Solutions) -> np.ndarray:
    """The tip's RMS displacement under independent errors of `JOINT_ERROR` in each joint, to first order."""
    probe = mechanics.probe(found.joints, found.shapes.windup)
    tips = probe.frames[:, :, 0, :3, 3]
    errors = np.tile(JOINT_ERROR, mechanics.limits.tubes) / probe.nudges
    return np.linalg.norm((tips[:, 1:] - tips[:, :1]) * errors[:, None], axis=(1, 2))


class _Search:
    """Gathers `joints`: refined starts, and the same pushed off the obstacles."""

    def __init__(
        self,
        planner: Planner | PaperPlanner,
        clearance: Clearance,
        target: Targets,
        near: np.ndarray,
        samples: np.ndarray,
    ) -> None:
        self._planner, self._clearance, self._target, self._near = planner, clearance, target, near
        self._reach = Reach(target)
        self.samples, self.joints = samples, samples[:0]

    def run(self, rank: Rank, thorough: bool) -> None:
        self._steps = 40 if thorough else 10
        limits, rng = self._planner.limits, np.random.default_rng(0)
        stayed = self._refined(self._near[None], StayNear(self._near, _STAY_WEIGHT))
        starts = np.vstack([stayed, self.samples])
        if self._clearance.at_the_exit:  # nothing can be clear
            self._keep(self._refined(starts[:8]))
            return
        if self._clearance.objection(self._target.frames[0, : self._target.positions, :3, 3]):
            thorough = False
        for attempt, slack in enumerate(_SLACKS_MM if thorough else _SLACKS_MM[1:2]):
            if attempt:
                drawn = self._planner.draw(self._target, 48 * attempt + len(self.samples))[0, -48:]
                starts = np.vstack([drawn, limits.sample(32 * attempt, rng), self._least_blocked(16)])
            found = self.judged(self._refined(starts))
            self._keep(found.solutions.joints)
            if self._clearance.obstacles and rank == Rank.CLEARANCE and thorough:
                roomy = KeepClear(self._clearance, max(found.clearance_mm.max(), 0) + _ROOMY_MM, 0.1)
                self._keep(self._refined(self._refined(found.solutions.joints[found.good][:16], roomy)))
            if len(blocked := found.solutions.joints[found.solutions.reached & ~found.clear]):
                self._keep(self._refined(self._refined(blocked, KeepClear(self._clearance, slack))))
            if self.judged(self.joints).good.any():
                return
            if attempt == 0 and thorough and not found.solutions.reached.any():
                nearest = self._planner.solve(self._target)
                self._keep(nearest.joints)
                if not nearest.reached[0]:
                    break
        if self._clearance.obstacles:
            starts = np.vstack([self._near, self._least_blocked(8 if thorough else 2)])
            for weight in _RETREAT_WEIGHTS:
                starts = self._refined(starts, KeepClear(self._clearance, _SLACKS_MM[1], weight))
                self._keep(starts)
            self._keep(self._near[None])

    def judged(self, joints: np.ndarray) -> Choices:
        clearance, limits = self._clearance, self._planner.limits
        joints = np.where(limits.free, self._near + joint_difference(joints, self._near), joints)
        found = judge(clearance.mechanics, self._target, joints, points=clearance.points)
        room = clearance.of(joints, found.shapes.backbone)
        return Choices(found, room, room >= clearance.margin_mm, self.samples)

    def _keep(self, joints: np.ndarray) -> None:
        self.joints = np.vstack([self.joints, joints[self._planner.limits.contains(joints)]])

    def _least_blocked(self, count: int) -> np.ndarray:
        found = self.judged(self.joints)
        short = np.maximum(self._clearance.margin_mm - found.clearance_mm, 0)
        return self.joints[np.argsort(short + found.solutions.miss_mm)[:count]]

    def _refined(self, starts: np.ndarray, *terms: Term) -> np.ndarray:
        if not len(starts):
            return starts
        points = PROBE_POINTS * any(isinstance(term, KeepClear) for term in terms)
        mechanics = self._clearance.mechanics
        return refine(mechanics, starts, [self._reach, *terms], points=points, steps=self._steps).joints
