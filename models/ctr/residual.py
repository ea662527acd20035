"""What the mechanics miss at the tip, as a Gaussian process over the joints."""

import numpy as np


def offsets(joints: np.ndarray, centres: np.ndarray, length_scales: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(…, 6): the tip's shift (mm) and turn (rad), along the tracker's axes."""
    return similarity(joints, centres, length_scales) @ weights


def similarity(joints: np.ndarray, centres: np.ndarray, length_scales: np.ndarray) -> np.ndarray:
    """The squared-exponential kernel, (…, centres). Rotations enter as points on a circle, so that it is periodic."""
    here, there = _embedded(joints, length_scales), _embedded(centres, length_scales)
    return np.exp(here @ there.T - (here * here).sum(-1, keepdims=True) / 2 - (there * there).sum(-1) / 2)


def _embedded(joints: np.ndarray, length_scales: np.ndarray) -> np.ndarray:
    alpha, around = joints[..., ::2], length_scales[::2]
    return np.concatenate([np.cos(alpha) / around, np.sin(alpha) / around, (joints / length_scales)[..., 1::2]], -1)
