"""Poses as 4×4 frames (mm), and as the x, y, z, qw, qx, qy, qz of tables."""

import numpy as np
from scipy.spatial.transform import RigidTransform, Rotation

from shapepilot.models.errors import DataError

POSE_NAMES = ["x", "y", "z", "qw", "qx", "qy", "qz"]
QUATERNION_SLACK = 0.02  # a unit quaternion typed to two decimals is still within this of length 1


class RowError(DataError):
    """A fault in one row of an array, so that a table's reader can name the line instead."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"Row {row + 1} {cause}")
        self.row, self.cause = int(row), cause


def check_finite(rows: np.ndarray) -> None:
    if not np.isfinite(rows).all():
        raise RowError(np.argwhere(~np.isfinite(rows))[0, 0], "holds a value that is not a number: correct it.")


def check_quaternions(poses: np.ndarray) -> None:
    quaternions = poses[..., 3:]
    lengths = np.atleast_1d(np.sqrt(np.einsum("...i,...i", quaternions, quaternions)))
    if len(wrong := np.argwhere(~(np.abs(lengths - 1) <= QUATERNION_SLACK))):
        length = lengths[tuple(wrong[0])]
        raise RowError(wrong[0, 0], f"has a quaternion of length {length:.3g}: give qw, qx, qy, qz of length 1.")


def to_frames(poses: np.ndarray) -> np.ndarray:
    """(…, 7) → (…, 4, 4)."""
    poses = np.atleast_1d(np.asarray(poses, dtype=float))
    check_quaternions(poses)
    turns = Rotation.from_quat(poses[..., 3:].reshape(-1, 4), scalar_first=True)
    return assemble(turns.as_matrix().reshape(*poses.shape[:-1], 3, 3), poses[..., :3])


def to_poses(frames: np.ndarray) -> np.ndarray:
    """(…, 4, 4) → (…, 7), with qw ≥ 0."""
    quaternions = _rotations(frames).as_quat(canonical=True, scalar_first=True)
    return np.concatenate([frames[..., :3, 3], quaternions.reshape(*frames.shape[:-2], 4)], axis=-1)


def assemble(rotations: np.ndarray, positions: np.ndarray) -> np.ndarray:
    frames = np.zeros((*positions.shape[:-1], 4, 4))
    frames[..., :3, :3], frames[..., :3, 3], frames[..., 3, 3] = rotations, positions, 1.0
    return frames


def inverse(frames: np.ndarray) -> np.ndarray:
    back = frames[..., :3, :3].swapaxes(-1, -2)
    return assemble(back, -(back @ frames[..., :3, 3:])[..., 0])


def displaced(frames: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Frames moved by (…, 6) offsets: a shift in mm and a rotation vector in rad, both along the fixed axes."""
    turns = Rotation.from_rotvec(offsets[..., 3:].reshape(-1, 3)).as_matrix().reshape(*offsets.shape[:-1], 3, 3)
    return assemble(turns @ frames[..., :3, :3], frames[..., :3, 3] + offsets[..., :3])


def displacement(frames: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """The offsets that `displaced` needs to take `origins` to `frames`."""
    turns = frames[..., :3, :3] @ origins[..., :3, :3].swapaxes(-1, -2)
    vectors = _rotations(turns).as_rotvec().reshape(turns.shape[:-1])
    return np.concatenate([frames[..., :3, 3] - origins[..., :3, 3], vectors], axis=-1)


def distance_mm(frames: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(frames[..., :3, 3] - others[..., :3, 3], axis=-1)


def angle_deg(frames: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The geodesic angle between orientations, from their chord, which stays exact near zero."""
    chord = np.linalg.norm(frames[..., :3, :3] - others[..., :3, :3], axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chord / np.sqrt(8), 1)))


def rigid_fit(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """The frame that best moves `points` onto the others (Kabsch)."""
    left, _, right = np.linalg.svd((onto - onto.mean(axis=0)).T @ (points - points.mean(axis=0)))
    turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return assemble(turn, onto.mean(axis=0) - turn @ points.mean(axis=0))


def to_twists(frames: np.ndarray) -> np.ndarray:
    """The paper's Ξ: the SE(3) logarithm from the base to the outermost tube's end, and on from end to end.

    (rows, tubes, 4, 4), innermost first → (rows, 6 × tubes), outermost first, each a rotation and then a translation.
    """
    steps = frames[:, ::-1].copy()
    steps[:, 1:] = inverse(steps[:, :-1]) @ steps[:, 1:]
    transforms = RigidTransform.from_components(steps[..., :3, 3].reshape(-1, 3), _rotations(steps))
    return transforms.as_exp_coords().reshape(len(frames), -1)


def from_twists(twists: np.ndarray) -> np.ndarray:
    frames = RigidTransform.from_exp_coords(twists.reshape(-1, 6)).as_matrix().reshape(len(twists), -1, 4, 4)
    for tube in range(1, frames.shape[1]):
        frames[:, tube] = frames[:, tube - 1] @ frames[:, tube]
    return frames[:, ::-1]


def _rotations(frames: np.ndarray) -> Rotation:
    return Rotation.from_matrix(frames[..., :3, :3].reshape(-1, 3, 3), assume_valid=True)
