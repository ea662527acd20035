"""The encoder: a small CNN from the arm's coverage to its discs, good to a pixel or two before snapping."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shapepilot.models.shape.discs import DISCS, respace

INPUT_PX = 64
FILTERS = (16, 32, 48, 64)  # 3×3, each with a stride of 2
HIDDEN = 192
OUTPUT_SCALE = np.tile([16.0, 16.0, 1.0], DISCS)


def network_input(evidence: np.ndarray) -> np.ndarray:
    return cv2.resize(evidence, (INPUT_PX, INPUT_PX), interpolation=cv2.INTER_AREA)


def forward(weights: Mapping[str, Any], images: Any, convolve: Callable[[Any, Any, Any], Any]) -> Any:
    """Images (batch, 1, 64, 64) to scaled discs, on NumPy arrays or on torch's: running needs no torch."""
    for layer in range(len(FILTERS)):
        images = convolve(images, weights[f"filters{layer}"], weights[f"bias{layer}"]).clip(min=0)
    hidden = (images.reshape(len(images), -1) @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    return hidden @ weights["output"] + weights["output_bias"]


@dataclass(frozen=True)
class Encoder:
    weights: dict[str, np.ndarray]

    def __call__(self, evidence: np.ndarray) -> np.ndarray:
        scaled = forward(self.weights, network_input(evidence)[None, None], _convolve)[0]
        discs = (scaled * OUTPUT_SCALE).reshape(DISCS, 3)
        discs[:, 2] = discs[:, 2].clip(min=0.5)
        return respace(discs, DISCS)


def _convolve(images: np.ndarray, filters: np.ndarray, bias: np.ndarray) -> np.ndarray:
    padded = np.pad(images, ((0, 0), (0, 0), (1, 1), (1, 1)))
    patches = sliding_window_view(padded, (3, 3), axis=(2, 3))[:, :, ::2, ::2]
    return (np.tensordot(patches, filters, axes=((1, 4, 5), (1, 2, 3))) + bias).transpose(0, 3, 1, 2)
