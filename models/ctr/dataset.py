"""Joints with measured frames, and the layout of the public CRL-Dataset-CTCR-Pose.

A row of that layout is the joints, their change from the row before, and then the poses of the base and of each
tube's end from the outermost in: 40 columns for three tubes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapepilot.models.ctr import poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.errors import DataError

NOISE_MM, NOISE_DEG = 0.7, 0.2  # the public data set's sensors, RMS over the three axes together
FEWEST_ROWS = 100
_ROWS_AT_ONCE = 16_384  # bounds the temporary arrays


@dataclass(frozen=True)
class Dataset:
    joints: np.ndarray  # (rows, 2 × tubes)
    frames: np.ndarray  # (rows, tubes, 4, 4) relative to the base, innermost first

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: slice | np.ndarray) -> "Dataset":
        return Dataset(self.joints[rows], self.frames[rows])

    def split(self) -> tuple["Dataset", "Dataset", "Dataset"]:
        train, validation, test = split_rows(len(self))
        return self[train], self[validation], self[test]


def split_rows(count: int) -> list[np.ndarray]:
    """Training, validation and test rows, 80:10:10. Rows follow the robot's motion, so they are shuffled first.

    The shuffle depends on the number of rows alone, so that scoring never meets a row that training used.
    """
    if count < FEWEST_ROWS:
        raise DataError(f"{count} rows are too few to learn from: give at least {FEWEST_ROWS}, or calibrate.")
    order = np.random.RandomState(0).permutation(count)  # unlike Generator, the same in every numpy
    return np.split(order, [count * 8 // 10, count * 9 // 10])


def tubes_in_layout(columns: int) -> int:
    tubes, left = divmod(columns - 7, 11)
    if left or not 2 <= tubes <= 4:
        raise DataError(f"A data set has 40 columns (29 for two tubes, 51 for four), and this one has {columns}.")
    return tubes


def poses_in_layout(rows: np.ndarray) -> np.ndarray:
    """(rows, 1 + tubes, 7): the base, then each tube's end from the outermost in."""
    tubes = tubes_in_layout(rows.shape[1])
    return rows[:, 4 * tubes :].reshape(len(rows), tubes + 1, 7)


def from_layout(rows: np.ndarray) -> Dataset:
    tubes = tubes_in_layout(rows.shape[1])
    frames = np.empty((len(rows), tubes, 4, 4))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        measured = poses.to_frames(poses_in_layout(rows[part]))
        frames[part] = poses.inverse(measured[:, :1]) @ measured[:, :0:-1]
    return Dataset(rows[:, : 2 * tubes].copy(), frames)


def simulate(
    mechanics: Mechanics, count: int, seed: int = 0, noise_mm: float = NOISE_MM, noise_deg: float = NOISE_DEG
) -> Iterator[np.ndarray]:
    """Blocks of rows in the public layout, at joints spread evenly within the limits, with noise on every sensor."""
    rng = np.random.default_rng(seed)
    joints = mechanics.limits.sample(count, rng)
    spread = np.repeat([noise_mm, np.radians(noise_deg)], 3) / np.sqrt(3)
    for start in range(0, count, _ROWS_AT_ONCE):
        part = joints[start : start + _ROWS_AT_ONCE]
        ends = mechanics.solve(part).frames[:, ::-1]
        frames = np.concatenate([np.broadcast_to(mechanics.base, (len(ends), 1, 4, 4)), ends], axis=1)
        noisy = poses.displaced(frames, rng.normal(size=(*frames.shape[:2], 6)) * spread)
        changes = np.diff(part, axis=0, prepend=joints[None, max(start - 1, 0)])
        yield np.hstack([part, changes, poses.to_poses(noisy).reshape(len(part), -1)])
