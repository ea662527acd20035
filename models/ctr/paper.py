"""The models of Gao, Song and Wu, "Shape-Guided Diffusion Model for Inverse Kinematics of Concentric Tube Robots"."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.ctr import network, poses
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

TRAINING_STEPS, SAMPLING_STEPS = 1000, 100


@dataclass(frozen=True)
class Recipe:
    """A row of Table I. The paper gives no size for its regressors; they have that of its ablations."""

    title: str
    kind: Kind
    width: int = 256
    depth: int = 4
    diffuses: bool = True
    with_twists: bool = False


RECIPES = {
    "se3-ddpm-frames": Recipe("SE(3)-DDPM Frames", Kind.FRAMES, 384, 5, with_twists=True),
    "se3-ddpm-shape": Recipe("SE(3)-DDPM Shape", Kind.SHAPE, 384, 5, with_twists=True),
    "se3-ddpm-points": Recipe("SE(3)-DDPM 3Pts", Kind.POINTS, 384, 5, with_twists=True),
    "se3-ddpm-tip": Recipe("SE(3)-DDPM Tip", Kind.TIP, 384, 5, with_twists=True),
    "ik-mse": Recipe("IK-MSE", Kind.TIP, diffuses=False),
    "ik-cycle": Recipe("IK-Cycle", Kind.TIP, diffuses=False),
    "ddpm-tip": Recipe("DDPM-Tip", Kind.TIP),
    "ddpm-points": Recipe("DDPM-3Pts", Kind.POINTS),
    "ddpm-shape": Recipe("DDPM-Shape", Kind.SHAPE),
}


def conditions(targets: Targets) -> np.ndarray:
    """Equations 4 and 5: the positions that are set, then the quaternions (7, 9, 13 or 21 numbers for three tubes)."""
    rows = poses.to_poses(targets.frames[:, : targets.positions])
    return np.hstack([rows[..., :3].reshape(len(rows), -1), rows[:, : targets.rotations, 3:].reshape(len(rows), -1)])


def signal_shares() -> np.ndarray:
    """ᾱ at each step of the squared-cosine schedule."""
    curve = np.cos((np.arange(TRAINING_STEPS + 1) / TRAINING_STEPS + 0.008) / 1.008 * np.pi / 2) ** 2
    return np.cumprod(np.maximum(curve[1:] / curve[:-1], 0.001))


def step_features() -> np.ndarray:
    """(steps, 16): the sinusoidal embedding of each step."""
    phases = np.arange(TRAINING_STEPS)[:, None] / TRAINING_STEPS * np.geomspace(np.pi / 2, 200, 8)
    return np.hstack([np.sin(phases), np.cos(phases)]).astype(np.float32)


class PaperModel:
    def __init__(self, recipe: Recipe, weights: network.Weights, limits: Limits) -> None:
        self.recipe = recipe
        self.weights = weights
        self.limits = limits

    def sample(self, targets: Targets, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """Joints (rows, draws, joints), which may break the limits, and the frames decoded from Ξ if there is one.

        A regressor has one draw, whatever `count` is.
        """
        if targets.kind != self.recipe.kind:
            raise DataError(f"{self.recipe.title} takes {self.recipe.kind} targets, not {targets.kind} targets.")
        given = network.standardized(self.weights, "condition", conditions(targets))
        if self.recipe.diffuses:
            drawn = self._denoise(np.repeat(given, count, axis=0), rng)
        else:
            drawn = network.apply(self.weights, given)
        values = network.restored(self.weights, "target", drawn).astype(float)
        tubes = self.limits.tubes
        joints = network.decode_joints(values[:, : 3 * tubes], self.limits).reshape(len(targets), -1, 2 * tubes)
        if not self.recipe.with_twists:
            return joints, None
        return joints, poses.from_twists(values[:, 3 * tubes :]).reshape(len(targets), -1, tubes, 4, 4)

    def _denoise(self, given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Ancestral sampling on every tenth step, with the estimate of y₀ clipped to the data's range."""
        low, high = self.weights["target.range"]
        steps = np.arange(0, TRAINING_STEPS, TRAINING_STEPS // SAMPLING_STEPS)[::-1]
        shares, features = [*signal_shares()[steps].tolist(), 1.0], step_features()
        noisy = rng.standard_normal((len(given), len(low)), dtype=np.float32)
        for step, share, following in zip(steps, shares, shares[1:], strict=False):
            clock = np.broadcast_to(features[step], (len(given), features.shape[1]))
            noise = network.apply(self.weights, np.hstack([noisy, clock, given]))
            clean = np.clip((noisy - (1 - share) ** 0.5 * noise) / share**0.5, low, high)
            kept = share / following
            noisy = (following**0.5 * (1 - kept) * clean + kept**0.5 * (1 - following) * noisy) / (1 - share)
            spread = ((1 - kept) * (1 - following) / (1 - share)) ** 0.5
            noisy += spread * rng.standard_normal(noisy.shape, dtype=np.float32)
        return noisy
