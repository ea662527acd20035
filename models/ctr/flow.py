"""Our sampler: one flow-matching model that draws joints for every kind of target in a few steps.

It works in the limits' unit box, so a clipped draw is always feasible. What a kind of target leaves free is
masked out of the condition.
"""

from functools import cache
from typing import Any

import numpy as np

from shapepilot.models.ctr import network
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.targets import Kind, Targets

STEPS = 4
NOISE_SCALE = 0.6  # the spread of a uniform draw from the box, so that the flow has little to stretch


@cache
def masks(tubes: int) -> np.ndarray:
    """(kinds, 9 × tubes): which of `network.frame_features` each kind of target sets."""
    result = np.zeros((len(Kind), tubes, 9), dtype=np.float32)
    for mask, kind in zip(result, Kind, strict=True):
        mask[: kind.rotations(tubes), :6] = mask[: kind.positions(tubes), 6:] = 1
    return result.reshape(len(Kind), -1)


def input_size(tubes: int) -> int:
    """The point in the box, the time, the masked features, and the kind."""
    return 2 * tubes + 1 + 9 * tubes + len(Kind)


class Flow:
    def __init__(self, weights: network.Weights, limits: Limits) -> None:
        self.weights = weights
        self.limits = limits

    def draw(self, targets: Targets, count: int, rng: np.random.Generator) -> np.ndarray:
        """(rows, count, joints). Every row starts from the same noise, so its draws do not depend on the others."""
        tubes, kind = self.limits.tubes, list(Kind).index(targets.kind)
        size = 2 * tubes
        frames = np.broadcast_to(targets.frames, (len(targets), tubes, 4, 4))
        features = network.standardized(self.weights, "features", network.frame_features(frames))
        inputs: np.ndarray = np.zeros((len(targets), count, input_size(tubes)), dtype=np.float32)
        inputs[..., :size] = rng.normal(0, NOISE_SCALE, (count, size))
        inputs[..., size + 1 : -len(Kind)] = (np.clip(features, -10, 10) * masks(tubes)[kind])[:, None]
        inputs[..., kind - len(Kind)] = 1
        inputs = inputs.reshape(-1, inputs.shape[-1])
        for step in range(STEPS):
            inputs[:, size] = time_feature(step / STEPS)
            inputs[:, :size] += network.apply(self.weights, inputs) / STEPS
        return self.limits.to_joints(inputs[:, :size].astype(float)).reshape(len(targets), count, size)


def time_feature(time: Any) -> Any:
    """The time, a number or a tensor, at about the spread of the other inputs."""
    return 4 * time - 1.5
