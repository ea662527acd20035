"""What the planner needs of a forward model, whether it is the mechanics or a network."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shapepilot.models.ctr.limits import Limits


@dataclass(frozen=True)
class Shapes:
    """Where the robot is, for each row of joints. Frames are 4×4 in mm, innermost tube first.

    A learned model knows the frames alone: its backbone is empty, and its margin to snapping is NaN.
    """

    frames: np.ndarray  # (rows, tubes, 4, 4) each tube's end, in its material frame
    backbone: np.ndarray  # (rows, points, 3) evenly spaced from the exit to the tip
    windup: np.ndarray  # (rows, tubes) rad that each tip lags its actuator: names the branch, and warm-starts
    snap_margin: np.ndarray  # (rows,) det ∂α/∂θ: 1 if the tubes did not interact, 0 at a snap
    equilibria: np.ndarray  # (rows,) how many stable shapes these joints have; 0 if the solver did not converge

    @property
    def tip(self) -> np.ndarray:
        return self.frames[:, 0]

    @property
    def converged(self) -> np.ndarray:
        return self.equilibria > 0


@dataclass(frozen=True)
class Probe:
    """Shapes at some joints (index 0 of the second axis) and with joint j moved by `nudges[j]` (index 1 + j).

    Any function of these, differenced along the second axis, gives its own Jacobian.
    """

    joints: np.ndarray  # (rows, 1 + joints, joints)
    frames: np.ndarray  # (rows, 1 + joints, tubes, 4, 4)
    backbone: np.ndarray  # (rows, 1 + joints, points, 3)
    windup: np.ndarray  # (rows, tubes)
    snap_margin: np.ndarray  # (rows,)
    nudges: np.ndarray  # (joints,)


class Kinematics(Protocol):
    limits: Limits

    def solve(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Shapes: ...

    def frames(self, joints: np.ndarray) -> np.ndarray:
        """`solve(joints).frames` for ranking guesses: unchecked, and on any stable branch."""

    def probe(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Probe: ...


def nudged(joints: np.ndarray, nudges: np.ndarray) -> np.ndarray:
    return joints[:, None] + np.eye(len(nudges) + 1, len(nudges), -1) * nudges
