"""Terms for refining that keep the robot off obstacles and away from snapping."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.kinematics import Probe
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.obstacles import gaps

PROBE_POINTS = 25  # along the backbone; a spline through them is within a few hundredths of a mm
_STRETCHES, _POINTS_A_STRETCH = 16, 12
SAFE_SNAP_MARGIN = 0.25
_SNAP_WEIGHT_MM = 3.0


class KeepClear:
    """How far each stretch of the backbone is short of the margin plus `slack_mm`. Refine with `PROBE_POINTS`."""

    def __init__(self, clearance: Clearance, slack_mm: float, weight: float = 1.0) -> None:
        self._clearance, self._weight = clearance, weight
        self._wanted_mm = clearance.margin_mm + slack_mm

    def residuals(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        clearance, (shares, spline) = self._clearance, _spline()
        ends = clearance.mechanics.tube_ends_mm(probe.joints[:, 0])
        wanted = self._wanted_mm + clearance.radius_mm(ends, ends[:, :1] * (shares - shares[1]))
        field = gaps(clearance.obstacles, spline @ probe.backbone[:, 0], wanted + 1.0)
        short = wanted - field[..., 0]
        worst = short.reshape(len(rows), _STRETCHES, -1).argmax(axis=2) + _POINTS_A_STRETCH * np.arange(_STRETCHES)
        picked = np.arange(len(rows))[:, None], worst
        moved = spline[worst][:, None] @ (probe.backbone - probe.backbone[:, :1])
        gained = np.einsum("rlsk,rsk->rls", moved, field[picked][..., 1:])
        return self._weight * (short[picked][:, None] - gained) * (short[picked][:, None] > 0)


class KeepStable:
    """How far the margin to snapping is below a safe one."""

    def __init__(self, mechanics: Mechanics, weight: float = 1.0) -> None:
        self._mechanics, self._weight = mechanics, weight * _SNAP_WEIGHT_MM

    def residuals(self, probe: Probe, rows: np.ndarray) -> np.ndarray:
        short = np.zeros((*probe.joints.shape[:2], 1))
        low = probe.snap_margin < SAFE_SNAP_MARGIN
        if low.any():
            around = probe.joints[low]
            windup = probe.windup[low].repeat(around.shape[1], axis=0)
            margins = self._mechanics.snap_margins(around.reshape(len(windup), -1), windup)
            short[low] = self._weight * (SAFE_SNAP_MARGIN - margins.reshape(len(around), -1, 1))
        return short


@cache
def _spline() -> tuple[np.ndarray, np.ndarray]:
    """Shares of the backbone's length, and the matrix that takes the probe's points to them."""
    shares = np.linspace(0, 1, _STRETCHES * _POINTS_A_STRETCH)
    return shares, CubicSpline(np.linspace(0, 1, PROBE_POINTS), np.eye(PROBE_POINTS))(shares)
