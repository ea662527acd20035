"""The network of Almanzor et al.: six 2×2 convolutions and a linear layer, on the target, command and frame.

The paper gives no stride. With 2, a convolution sees each block of four pixels once, so with the pixels in Z-order
every layer is one matrix product.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from shapepilot.models.shape.measures import MEASURE_SIDE_PX as SIDE

FILTERS = (16, 32, 64, 64, 128, 128)
RECTIFIED = (True, True, False, True, False, True)
Z_ORDER = np.arange(SIDE * SIDE).reshape([2] * 14).transpose([k + half for k in range(7) for half in (0, 7)]).ravel()


@cache
def command_layout(channels: int) -> np.ndarray:
    """Which channel each pixel of the command plane shows, in Z-order: rows q1 q1 q2 q2, q3 q3 q4 q4 and so on."""
    y, x = np.divmod(Z_ORDER, SIDE)
    return (2 * (y % -(-channels // 2)) + x % 4 // 2) % channels


def forward(weights: Mapping[str, Any], blocks: Any, rectify: Callable[[Any], Any]) -> Any:
    """The next command from inputs (batch, blocks of 2×2, 12), on NumPy arrays or on torch's."""
    values = blocks
    for layer, rectified in enumerate(RECTIFIED):
        filters = weights[f"filters{layer}"]
        values = values.reshape(-1, len(filters)) @ filters + weights[f"bias{layer}"]
        values = rectify(values) if rectified else values
    return values.reshape(len(blocks), -1) @ weights["output"] + weights["output_bias"]


def input_blocks(targets: np.ndarray, commands: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Grey pictures (batch, pixels in Z-order) and command shares, as float32 about 0: (batch, blocks, 12)."""
    planes = np.empty((len(targets), 3, SIDE * SIDE), np.float32)
    planes[:, 0], planes[:, 2] = targets, frames
    planes[:, 1] = (255 * commands.astype(np.float32))[:, command_layout(commands.shape[1])]
    planes -= 127.5
    planes *= 1 / 64
    # Four floats move as one complex number, which is several times faster.
    return np.ascontiguousarray(planes.view(np.complex128).transpose(0, 2, 1)).view(np.float32)


@dataclass(frozen=True)
class PaperNetwork:
    weights: dict[str, np.ndarray]

    def __call__(self, target: np.ndarray, command: np.ndarray, frame: np.ndarray) -> np.ndarray:
        blocks = input_blocks(target.ravel()[None, Z_ORDER], command[None], frame.ravel()[None, Z_ORDER])
        return forward(self.weights, blocks, lambda values: np.maximum(values, 0))[0].astype(float)
