"""Inverse kinematics: draw candidates, rank them, refine as many as it takes, and group what is found."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from shapepilot.controllers.ctr.alignment import align
from shapepilot.controllers.ctr.refine import refine
from shapepilot.controllers.ctr.shipped import benchmark_robot, shipped_model
from shapepilot.controllers.ctr.solutions import Solutions, judge
from shapepilot.controllers.ctr.terms import Reach, StayNear, Term, motion
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.limits import joint_difference
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import FLOW, TrainedModel
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

CANDIDATES = 32
_ROUNDS = (2, 8)  # the best two candidates are refined first, then up to the eighth, then the rest
_ATLAS_SIZE = 4096
_TARGETS_AT_ONCE = 512
_EXACT_MM = 0.01  # a miss under this ends the search
_LEARNED_MM = 0.3  # the same where a learned model has more to match than there are joints, and so never can
_NEAR_MISS_MM = 3.0  # a pose missed by less may yet be reachable from a far corner of the joints
_AMBIGUOUS_MM = 0.02  # counted against joints with several equilibria, so that a sure answer is looked for
_STAY_WEIGHT = 0.3


class Planner:
    """Plans through the mechanics of `robot`, or through `model`'s own robot or learned forward model if none is given.

    With neither it is the benchmark robot. With no model, the shipped one proposes candidates for robots like the
    benchmark; any other robot gets them from the nearest of a few thousand stored shapes, and needs no training.
    The same question always gets the same answer. Safe to share between threads.
    """

    def __init__(self, robot: Robot | None = None, model: TrainedModel | None = None) -> None:
        self.kinematics, self.model, self._to_model = resolve(robot, model)
        self.limits = self.kinematics.limits
        if self.model and self.model.method != FLOW:
            raise DataError(f"{self.model.title} is one of the paper's models: plan with PaperPlanner.")
        self._flow = self.model and self.model.flow()
        # Tubes that can never be half a turn apart stay on the branch of least energy, whatever others exist.
        apart = self.limits.upper[::2, None] - self.limits.lower[::2]
        self._ambiguous_mm = _AMBIGUOUS_MM * (apart[~np.eye(len(apart), dtype=bool)].max() >= np.pi)

    def draw(self, targets: Targets, count: int = CANDIDATES) -> np.ndarray:
        """(rows, count, joints): feasible candidates, neither ranked nor refined."""
        targets = complete(targets, self.limits.tubes)
        if not self._flow:
            return self._nearest(targets, count)
        drawn = self._flow.draw(self._to_model(targets), count, np.random.default_rng(0))
        return drawn if self._flow.limits is self.limits else self.limits.clipped(drawn)

    def solve(
        self,
        targets: Targets,
        near: np.ndarray | None = None,
        *,
        candidates: int = CANDIDATES,
        thorough: bool = True,
        points: int = 0,
    ) -> Solutions:
        """One row a target: the best joints, or the nearest pose where it is out of reach.

        With `near` (joints: one row, or one a target), the exact solution that needs the least motion from there.
        Without `thorough` it gives up after eight candidates, which keeps a target out of reach quick.
        """
        targets = complete(targets, self.limits.tubes)
        near = self._checked_near(near, len(targets))
        joints = np.empty((len(targets), 2 * self.limits.tubes))
        for start in range(0, len(targets), _TARGETS_AT_ONCE):
            part = slice(start, start + _TARGETS_AT_ONCE)
            joints[part] = self._best(targets[part], None if near is None else near[part], candidates, thorough)
        return judge(self.kinematics, targets, self._on_the_turn_of(near, joints), points=points)

    def solutions(
        self, target: Targets, near: np.ndarray | None = None, *, candidates: int = 4 * CANDIDATES, points: int = 0
    ) -> Solutions:
        """Every distinct solution found for one target, best or nearest first; if none, the nearest pose alone."""
        target = complete(target, self.limits.tubes)
        if len(target) != 1:
            raise DataError(f"Distinct solutions are found for one target at a time, not {len(target)}.")
        near = self._checked_near(near, 1)
        starts = np.vstack([self.draw(target, candidates)[0], self._explorers(target, candidates // 4)[0]])
        joints = refine(self.kinematics, starts, [Reach(target)]).joints
        joints = np.vstack([self._best(target, near, CANDIDATES, thorough=False), joints])
        found = judge(self.kinematics, target, self._on_the_turn_of(near, joints), points=points)
        found = found[np.argsort(self._scores(found, target, near), kind="stable")]
        return found[found.reached].distinct() if found.reached.any() else found[:1]

    def _best(self, targets: Targets, near: np.ndarray | None, candidates: int, thorough: bool) -> np.ndarray:
        best = np.tile(self.limits.middle, (len(targets), 1))
        scores = np.full(len(targets), np.inf)
        for rows, starts in self._rounds(targets, near, candidates, thorough, scores):
            count = starts.shape[1]
            owners = np.repeat(rows, count)
            joints, own = starts.reshape(len(owners), -1), targets[owners]
            stay = None if near is None else near[owners]
            terms: list[Term] = [Reach(own)]
            if stay is not None and own.constraints < joints.shape[1]:
                joints = refine(self.kinematics, joints, [*terms, StayNear(stay, _STAY_WEIGHT)]).joints
            joints = refine(self.kinematics, joints, terms, groups=owners if near is None else None).joints
            found = self._scores(judge(self.kinematics, own, joints), own, stay).reshape(len(rows), count)
            better = found.min(axis=1) < scores[rows]
            winners = (found.argmin(axis=1) + count * np.arange(len(rows)))[better]
            best[rows[better]], scores[rows[better]] = joints[winners], found.ravel()[winners]
        return best

    def _rounds(
        self, targets: Targets, near: np.ndarray | None, candidates: int, thorough: bool, scores: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Ever more costly starts, each with the rows that they are for: those whose `scores` are not yet exact."""

        def unsolved() -> np.ndarray:
            return np.flatnonzero(scores > 1.1 * self._enough_mm(targets))

        if self._flow and near is None and isinstance(self.kinematics, Mechanics):
            yield unsolved(), self.draw(targets, 1)  # which nearly always refines to an exact answer
        if not len(drawn_for := unsolved()):
            return
        ranked = self._ranked(targets[drawn_for], None if near is None else near[drawn_for], candidates)
        batches = np.split(ranked, _ROUNDS if near is None else _ROUNDS[1:], axis=1)
        for batch in batches if thorough else batches[:-1]:
            if batch.size and len(rows := unsolved()):
                yield rows, batch[drawn_for.searchsorted(rows)]
        if not thorough:
            return
        if len(rows := unsolved()):
            yield rows, self._explorers(targets[rows], CANDIDATES)
        if self.limits.free.any() and len(rows := unsolved()):  # a whole turn has many more local minima
            yield rows, self._nearest(targets[rows], 5 * CANDIDATES)[:, 2 * CANDIDATES :]
        rows = unsolved()
        if targets.kind is Kind.TIP and len(rows := rows[scores[rows] <= _NEAR_MISS_MM]):  # so has the workspace's edge
            edges = self.limits.sample(3 * CANDIDATES, np.random.default_rng(1), on_limits=0.6)
            yield rows, np.tile(edges, (len(rows), 1, 1))

    def _ranked(self, targets: Targets, near: np.ndarray | None, candidates: int) -> np.ndarray:
        """Draws, the most accurate first or, with `near`, that and then the nearest."""
        drawn = self.draw(targets, max(candidates, 1))
        if near is None:
            frames = self.kinematics.frames(drawn.reshape(-1, drawn.shape[-1]))
            order = Reach(targets).costs(frames.reshape(*drawn.shape[:2], *frames.shape[1:])).argsort(axis=1)
        else:
            drawn = np.concatenate([near[:, None], drawn], axis=1)
            order = motion(drawn, near[:, None]).argsort(axis=1)
        return drawn[np.arange(len(drawn))[:, None], order]

    def _scores(self, found: Solutions, targets: Targets, near: np.ndarray | None) -> np.ndarray:
        """Lower is better. Exact solutions tie on their miss, and then the least motion wins."""
        miss = found.miss_mm + self._ambiguous_mm * (found.shapes.equilibria > 1)
        if near is None:
            return miss
        return np.maximum(miss, self._enough_mm(targets)) + 1e-6 * motion(found.joints, near)

    def _on_the_turn_of(self, near: np.ndarray | None, joints: np.ndarray) -> np.ndarray:
        """A free rotation is given from -π to π, or within half a turn of `near`."""
        return joints if near is None else np.where(self.limits.free, near + joint_difference(joints, near), joints)

    def _enough_mm(self, targets: Targets) -> float:
        exact = isinstance(self.kinematics, Mechanics) or targets.constraints <= 2 * self.limits.tubes
        return _EXACT_MM if exact else _LEARNED_MM

    def _explorers(self, targets: Targets, count: int) -> np.ndarray:
        """Starts that owe nothing to the model: half near the target, and half anywhere."""
        skipped = 0 if self._flow else CANDIDATES
        nearest = self._nearest(targets, skipped + count - count // 2)[:, skipped:]
        anywhere = np.broadcast_to(self._atlas[0][: count // 2], (len(targets), count // 2, nearest.shape[-1]))
        return np.concatenate([nearest, anywhere], axis=1)

    def _nearest(self, targets: Targets, count: int) -> np.ndarray:
        joints, frames = self._atlas
        costs = Reach(targets).costs(frames)
        rows = costs.argpartition(min(count, _ATLAS_SIZE - 1), axis=1)[:, :count]
        return joints[np.take_along_axis(rows, np.take_along_axis(costs, rows, axis=1).argsort(axis=1), axis=1)]

    @cached_property
    def _atlas(self) -> tuple[np.ndarray, np.ndarray]:
        joints = self.limits.sample(_ATLAS_SIZE, np.random.default_rng(0), on_limits=0.25)
        return joints, self.kinematics.frames(joints)

    def _checked_near(self, near: np.ndarray | None, rows: int) -> np.ndarray | None:
        if near is None:
            return None
        near, size = np.atleast_2d(np.asarray(near, dtype=float)), 2 * self.limits.tubes
        if near.shape not in ((1, size), (rows, size)):
            raise DataError(f"The joints to stay near are {size} numbers, in one row or one for each target.")
        poses.check_finite(near)
        return np.broadcast_to(near, (rows, size))


def resolve(
    robot: Robot | None, model: TrainedModel | None
) -> tuple[Kinematics, TrainedModel | None, Callable[[Targets], Targets]]:
    """What to plan through, the model that suits it if any does, and how a target reaches that model's frames."""
    chosen = model or shipped_model()
    native = Mechanics(chosen.robot) if chosen.robot else chosen.learned_kinematics()
    if native and (robot is None or robot == chosen.robot):
        return native, chosen, lambda targets: targets
    mechanics = Mechanics(robot or benchmark_robot())
    if native is None:  # a model of the paper's that knows only data, in the frame of the robot's base
        native = Mechanics(mechanics.robot.model_copy(update={"base": None, "sensor": None, "residual": None}))
    alignment = align(mechanics, native) if chosen.limits.tubes == mechanics.limits.tubes else None
    if alignment:
        return mechanics, chosen, alignment
    if model:
        raise DataError("This model was trained for another robot: train one for this robot, or plan without it.")
    return mechanics, None, lambda targets: targets


def complete(targets: Targets, tubes: int) -> Targets:
    """The same targets with a frame for every tube."""
    given = targets.frames.shape[1]
    if given == tubes:
        return targets
    if targets.kind.positions(tubes) > 1:
        raise DataError(f"A {targets.kind} target needs a frame for each of the {tubes} tubes, not {given}.")
    return Targets(targets.kind, np.repeat(targets.frames[:, :1], tubes, axis=1))
