"""Planning as the paper does: draw K candidates and keep the best, with no refinement."""

from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.ctr.planner import CANDIDATES, Planner, complete, resolve
from shapepilot.controllers.ctr.shipped import shipped_model
from shapepilot.controllers.ctr.solutions import Solutions, judge
from shapepilot.controllers.ctr.terms import motion
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.model_file import FLOW, TrainedModel
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.targets import Targets
from shapepilot.models.errors import DataError

ROTATION_WEIGHT = 1.0  # λ_R, in mm a degree; the paper gives none
_TARGETS_AT_ONCE = 32


@dataclass(frozen=True)
class Candidates:
    raw: np.ndarray  # (rows, K, joints) as the model gave them
    joints: np.ndarray  # (rows, K, joints) clipped into the limits, as a robot would be driven
    believed: np.ndarray  # (rows, K, tubes, 4, 4) decoded from Ξ or, without Ξ, from the forward model


def scores(believed: np.ndarray, wanted: np.ndarray, positions: int, rotations: int) -> np.ndarray:
    """The paper's S = e_tip + e_shape + λ_R e_R, over the first `positions` and `rotations` frames."""
    mm = poses.distance_mm(believed, wanted[:, None])
    degrees = poses.angle_deg(believed[:, :, :rotations], wanted[:, None, :rotations])
    return mm[..., 0] + mm[..., :positions].mean(axis=-1) + ROTATION_WEIGHT * degrees.sum(axis=-1) / max(rotations, 1)


class PaperPlanner:
    """One of the paper's models, by default the shipped tip-pose SE(3)-DDPM. It takes its own kind of target only.

    Errors in what it returns are by the robot's mechanics, or by the model's forward model if it has no robot.
    """

    def __init__(self, robot: Robot | None = None, model: TrainedModel | None = None) -> None:
        self.model = model or shipped_model("se3-ddpm-tip")
        self.kinematics, _, self._to_model = resolve(robot, self.model)
        self.limits = self.kinematics.limits
        self._network, self._learned = self.model.paper_model(), self.model.learned_kinematics()
        self.kind, self.decodes_shape = self._network.recipe.kind, self._network.recipe.with_twists

    def candidates(self, targets: Targets, count: int = CANDIDATES) -> Candidates:
        targets, rng = self._to_model(complete(targets, self.limits.tubes)), np.random.default_rng(0)
        parts = [
            self._network.sample(targets[start : start + _TARGETS_AT_ONCE], count, rng)
            for start in range(0, len(targets), _TARGETS_AT_ONCE)
        ]
        raw = np.concatenate([joints for joints, _ in parts])
        joints = self.limits.clipped(raw)
        if self.decodes_shape:
            return Candidates(raw, joints, np.concatenate([frames for _, frames in parts]))
        frames = (self._learned or self.kinematics).frames(joints.reshape(-1, joints.shape[-1]))
        frames = frames if self._learned else self._to_model(Targets(targets.kind, frames)).frames
        return Candidates(raw, joints, frames.reshape(*joints.shape[:2], *frames.shape[1:]))

    def draw(self, targets: Targets, count: int = CANDIDATES) -> np.ndarray:
        return self.candidates(targets, count).joints

    def ranked(self, targets: Targets, count: int = CANDIDATES) -> np.ndarray:
        """(rows, K, joints), best first by what the model believes of the parts of the shape that the target sets."""
        drawn, own = self.candidates(targets, count), self._to_model(complete(targets, self.limits.tubes))
        order = scores(drawn.believed, own.frames, own.positions, own.rotations).argsort(axis=1)
        return np.take_along_axis(drawn.joints, order[..., None], axis=1)

    def solve(
        self, targets: Targets, near: np.ndarray | None = None, *, candidates: int = CANDIDATES, points: int = 0
    ) -> Solutions:
        if near is not None:
            raise DataError("The paper's models cannot stay near given joints: use our planner for that.")
        joints = self.ranked(targets, candidates)[:, 0] if len(targets) else np.empty((0, 2 * self.limits.tubes))
        return judge(self.kinematics, targets, joints, points=points)

    def solutions(
        self, target: Targets, near: np.ndarray | None = None, *, candidates: int = CANDIDATES, points: int = 0
    ) -> Solutions:
        """The distinct candidates for one target, whether or not they reach it: best first, or nearest first."""
        joints = self.ranked(target, candidates)[0]
        joints = joints if near is None else joints[motion(joints, near).argsort()]
        return judge(self.kinematics, target, joints, points=points).distinct()


def planner_for(robot: Robot | None, model: TrainedModel | None) -> Planner | PaperPlanner:
    return PaperPlanner(robot, model) if model and model.method != FLOW else Planner(robot, model)
