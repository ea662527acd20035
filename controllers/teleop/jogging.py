"""Moving the tip and the bend at a speed, as keys and a gamepad's sticks do."""

from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.teleop.goals import Goal

TIP_PX_S, BEND_DEG_S = 20.0, 45.0
# The goal stays this near to what the arm can do, or a key held at the edge of its reach would wind up.
SLACK_PX, SLACK_DEG = 1.0, 6.0
MAX_STEP_S = 0.1  # a window that has stalled must not leap


@dataclass(frozen=True)
class Jog:
    """Shares of the full speed, -1 to 1: to the right, downwards, and the tip turning clockwise."""

    x: float = 0.0
    y: float = 0.0
    bend: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.x or self.y or self.bend)


def jogged(goal: Goal | None, discs: np.ndarray, jog: Jog, dt: float) -> Goal:
    """The next goal. `discs` is the nearest shape to the last one. The direction is free until it is first bent."""
    dt, tip = min(dt, MAX_STEP_S), discs[-1, :2]
    if goal and goal.tip:
        lead = np.subtract(goal.tip, tip)
        tip = tip + lead / max(1.0, float(np.linalg.norm(lead)) / SLACK_PX)
    tip = tip + TIP_PX_S * dt * np.array([jog.x, jog.y]) / max(1.0, float(np.hypot(jog.x, jog.y)))
    asked = goal.direction_deg if goal else None
    if asked is None and not jog.bend:
        return Goal(tip=tip)
    now = heading_deg(discs)
    turn = 0.0 if asked is None else np.clip((asked - now + 180) % 360 - 180, -SLACK_DEG, SLACK_DEG)
    return Goal(tip=tip, direction_deg=now + turn + BEND_DEG_S * dt * jog.bend)


def heading_deg(line: np.ndarray) -> float:
    from shapepilot.models.shape.terms import tip_direction  # the window must open before numba has loaded

    x, y = tip_direction(line)
    return float(np.degrees(np.arctan2(y, x)))
