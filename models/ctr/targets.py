"""What a robot can be asked for: a tip position, or one of the paper's four conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from shapepilot.models.ctr import poses
from shapepilot.models.errors import DataError


class Kind(StrEnum):
    POSITION = "position"  # the tip's position
    TIP = "tip"  # the tip's pose
    POINTS = "points"  # where every tube ends
    SHAPE = "shape"  # those points, and the tip's orientation
    FRAMES = "frames"  # every tube's end pose

    def positions(self, tubes: int) -> int:
        """How many tubes, from the innermost, have their position set."""
        return 1 if self in (Kind.POSITION, Kind.TIP) else tubes

    def rotations(self, tubes: int) -> int:
        return {Kind.TIP: 1, Kind.SHAPE: 1, Kind.FRAMES: tubes}.get(self, 0)


@dataclass(frozen=True)
class Targets:
    """Rows of one kind of target. `frames` is (rows, tubes, 4, 4), innermost first; what `kind` leaves free is ignored.

    For a tip position or pose, one frame a row is enough.
    """

    kind: Kind
    frames: np.ndarray

    def __post_init__(self) -> None:
        if self.frames.ndim != 4 or self.frames.shape[2:] != (4, 4):
            raise DataError(f"Target frames have the shape (rows, tubes, 4, 4), not {self.frames.shape}.")
        poses.check_finite(self.frames)

    @classmethod
    def tip(cls, values: np.ndarray | Sequence[float]) -> "Targets":
        """From one row, or rows, of x, y, z or of x, y, z, qw, qx, qy, qz."""
        rows = np.atleast_2d(np.asarray(values, dtype=float))
        if rows.ndim != 2 or rows.shape[1] not in (3, 7):
            raise DataError(f"A tip target is x, y, z and perhaps qw, qx, qy, qz, not the shape {rows.shape}.")
        if rows.shape[1] == 3:
            return cls(Kind.POSITION, poses.assemble(np.eye(3), rows[:, None]))
        return cls(Kind.TIP, poses.to_frames(rows[:, None]))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: int | slice | np.ndarray) -> "Targets":
        return Targets(self.kind, self.frames[[rows] if isinstance(rows, int | np.integer) else rows])

    @property
    def positions(self) -> int:
        return self.kind.positions(self.frames.shape[1])

    @property
    def rotations(self) -> int:
        return self.kind.rotations(self.frames.shape[1])

    @property
    def constraints(self) -> int:
        """How many degrees of freedom a row sets."""
        return 3 * (self.positions + self.rotations)

    def errors(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The largest error in mm, and in degrees, among what each row sets."""
        mm = poses.distance_mm(frames[:, : self.positions], self.frames[:, : self.positions])
        degrees = poses.angle_deg(frames[:, : self.rotations], self.frames[:, : self.rotations])
        return mm.max(axis=1), degrees.max(axis=1, initial=0.0)
