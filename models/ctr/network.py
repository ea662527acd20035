"""The one network that every learned model here is: a residual MLP whose input also enters each block.

Weights are a plain dict of arrays and the code uses operators alone, so torch trains it and numpy runs it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from shapepilot.models.ctr.limits import Limits

Weights = dict[str, Any]


def silu(values: np.ndarray) -> np.ndarray:
    half = 0.5 * values
    result = np.tanh(half)
    result += 1
    result *= half
    return result


def apply(weights: Weights, inputs: Any, activation: Callable[[Any], Any] = silu) -> Any:
    hidden = inputs @ weights["in.matrix"] + weights["in.bias"]
    for widen, inject, bias, narrow in zip(*(weights[f"blocks.{name}"] for name in _BLOCK_PARTS), strict=True):
        hidden = hidden + activation(hidden @ widen + inputs @ inject + bias) @ narrow
    return hidden @ weights["out.matrix"] + weights["out.bias"]


_BLOCK_PARTS = ("widen", "inject", "bias", "narrow")


def untrained(inputs: int, outputs: int, width: int, depth: int, rng: np.random.Generator) -> Weights:
    def matrix(*shape: int, gain: float = 1.0) -> np.ndarray:
        return rng.normal(0, gain / np.sqrt(shape[-2]), shape)

    weights = {
        "in.matrix": matrix(inputs, width),
        "in.bias": np.zeros(width),
        "blocks.widen": matrix(depth, width, width, gain=0.7),
        "blocks.inject": matrix(depth, inputs, width, gain=0.7),
        "blocks.bias": rng.normal(0, 0.5, (depth, width)),
        "blocks.narrow": matrix(depth, width, width, gain=0.3),
        "out.matrix": np.zeros((width, outputs)),
        "out.bias": np.zeros(outputs),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def is_trained(name: str) -> bool:
    """Whether this entry is a parameter, and not a statistic of the data that is kept beside them."""
    return name.startswith(("in.", "blocks.", "out."))


def statistics(name: str, values: np.ndarray) -> Weights:
    """What `standardized` and `restored` need under this name. A column that never varies keeps a small scale."""
    mean, scale = values.mean(axis=0, dtype=float), np.maximum(values.std(axis=0, dtype=float), 1e-3)
    return {f"{name}.mean": mean.astype(np.float32), f"{name}.scale": scale.astype(np.float32)}


def standardized(weights: Weights, name: str, values: np.ndarray) -> np.ndarray:
    return ((values - weights[f"{name}.mean"]) / weights[f"{name}.scale"]).astype(np.float32)


def restored(weights: Weights, name: str, values: Any) -> Any:
    return values * weights[f"{name}.scale"] + weights[f"{name}.mean"]


def encode_joints(joints: np.ndarray, limits: Limits) -> np.ndarray:
    """The paper's q: each cos α, each sin α, and each gap scaled to [-1, 1]."""
    alpha = joints[..., ::2]
    return np.concatenate([np.cos(alpha), np.sin(alpha), limits.to_unit(joints)[..., 1::2]], axis=-1)


def decode_joints(code: np.ndarray, limits: Limits) -> np.ndarray:
    """The joints that a q stands for, as they are: they may be outside the limits."""
    cosine, sine, gaps = np.split(code.astype(float), 3, axis=-1)
    joints = limits.middle + gaps @ limits.scale[1::2]
    joints[..., ::2] = np.arctan2(sine, cosine)
    return joints


def frame_features(frames: np.ndarray) -> np.ndarray:
    """(…, tubes, 4, 4) → (…, 9 × tubes): the y axis, the z axis and the position. Unlike quaternions, never a jump."""
    return frames[..., :3, 1:].swapaxes(-1, -2).reshape(*frames.shape[:-3], -1)
