import cv2
import numpy as np
import pytest

from shapepilot.models.shape.scene import Scene

SIDE, WALL = 48, 170.0
NOWHERE = np.zeros((SIDE, SIDE), np.uint8)
BLACK_ARM = Scene(
    np.full((SIDE, SIDE, 3), WALL, np.float32), np.full(3, 15, np.float32), 1.0, 0.7, np.zeros(2), np.zeros(2), 4.0,
    NOWHERE, NOWHERE,
)  # fmt: skip


def edges(grey, light):
    """Of an upright bar, whose right side has that share of the light."""
    wall = np.where(np.arange(SIDE) < 24, WALL, light * WALL)
    bar = np.clip(4.5 - np.abs(np.arange(SIDE) - 23.7), 0, 1)
    row = cv2.GaussianBlur((wall + bar * (grey - wall))[None], (5, 1), 0.6)
    cover = BLACK_ARM.coverage(np.tile(row[..., None], (SIDE, 1, 3)).astype(np.float32))[0][20]
    return 23.5 - cover[:24].sum(), 23.5 + cover[24:].sum()


@pytest.mark.parametrize("grey", [15, 80], ids=["body", "grey tip"])
def test_a_shadow_beside_the_arm_does_not_move_its_edge(grey):
    assert edges(grey, 1.0) == pytest.approx((19.7, 27.7), abs=0.15)
    assert edges(grey, 0.78) == pytest.approx(edges(grey, 1.0), abs=0.03)
