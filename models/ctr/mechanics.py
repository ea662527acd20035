"""Forward kinematics of a robot file: the torsionally compliant Cosserat model, and its calibration on top."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

from shapepilot.models.ctr import bending, poses, residual
from shapepilot.models.ctr.kinematics import Probe, Shapes, nudged
from shapepilot.models.ctr.limits import with_gaps
from shapepilot.models.ctr.poses import RowError
from shapepilot.models.ctr.robot import Placement, Robot
from shapepilot.models.errors import DataError

STEP_RAD = 0.45  # how far the most curved tube turns in one step; the tip is then within a few µm
NESTING_SLACK_MM = 2e-3  # joints typed to three decimals still nest
_ROWS_A_TASK = 256
_ROWS_A_RESIDUAL = 4096  # bounds the kernel matrix
_NUDGE = 1e-5


class Mechanics:
    """Joints are (rows, 2 × tubes) or one row: α1, β1, α2, β2, … in rad and mm, innermost tube first.

    Results are in the robot's own frame (z out of the exit) or, if it is calibrated, in the tracker's, where the
    tip's frame is the sensor's. Large batches use `threads` cores, by default all. Safe to share between threads.
    """

    def __init__(self, robot: Robot, step_rad: float = STEP_RAD, threads: int | None = None) -> None:
        self.robot = robot
        self.limits = robot.limits
        self.base, self.sensor = _frame(robot.base), _frame(robot.sensor)
        self._threads = threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        self._tubes = np.array(
            [
                (
                    tube.length_mm,
                    tube.curved_length_mm,
                    tube.curvature_per_m / 1000,
                    tube.bending_stiffness,
                    tube.torsional_stiffness,
                )
                for tube in robot.tubes
            ]
        )
        self._step_mm = step_rad / max(self._tubes[:, 2].max(), 1 / self._tubes[0, 0])
        self._offsets = np.ravel([(np.radians(t.rotation_offset_deg), t.translation_offset_mm) for t in robot.tubes])
        self._widest_gaps = robot.widest_gaps_mm
        self._nudges = np.full(len(self._offsets), _NUDGE)
        self._residual = {name: np.array(values) for name, values in robot.residual or ()}

    def solve(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Shapes:
        """The shapes, with `points` along each backbone. Any rotation is allowed, but the tubes must nest.

        Of several equilibria this gives the one of least energy. Given the `windup` of a nearby shape, it stays
        on that branch for as long as the branch exists, as the robot would.
        """
        joints = self.checked(joints)
        out, windup, margin, equilibria = self._solve(joints, windup, points, count=True)
        return Shapes(*self._placed(joints, out[:, 0]), windup, margin, equilibria)

    def frames(self, joints: np.ndarray, windup: np.ndarray | None = None) -> np.ndarray:
        return self._placed(joints, self._solve(joints, windup, 0)[0][:, 0])[0]

    def snap_margins(self, joints: np.ndarray, windup: np.ndarray) -> np.ndarray:
        """On the branch of `windup`, without the costly look for other equilibria."""
        return self._solve(joints, windup, 0)[2]

    def probe(self, joints: np.ndarray, windup: np.ndarray | None = None, points: int = 0) -> Probe:
        out, windup, margin, _ = self._solve(joints, windup, points, layers=1 + joints.shape[1])
        out[:, 1:] *= _NUDGE
        out[:, 1:] += out[:, :1]
        around = nudged(joints, self._nudges)
        return Probe(around, *self._placed(around, out), windup, margin, self._nudges)

    def jacobian(self, joints: np.ndarray, windup: np.ndarray | None = None) -> np.ndarray:
        """(rows, tubes, 6, joints): each end frame's velocity (mm) and angular velocity (rad), along the fixed axes."""
        frames = self.probe(self.checked(joints), self.solve(joints, windup).windup).frames
        return np.moveaxis(poses.displacement(frames[:, 1:], frames[:, :1]), 1, -1) / _NUDGE

    def tube_ends_mm(self, joints: np.ndarray) -> np.ndarray:
        """(…, tubes): how far along the backbone each tube ends."""
        return np.maximum(self._tubes[:, 0] + (joints + self._offsets)[..., 1::2], 0)

    def checked(self, joints: np.ndarray) -> np.ndarray:
        """Joints as rows of floats, or a `RowError` for the first that does not nest."""
        joints = np.atleast_2d(np.asarray(joints, dtype=float))
        tubes = len(self._tubes)
        if joints.ndim != 2 or joints.shape[1] != 2 * tubes:
            raise DataError(f"A robot of {tubes} tubes has {2 * tubes} joints a row, not the shape {joints.shape}.")
        poses.check_finite(joints)
        gaps = with_gaps(joints)[:, 1::2]
        wrong = (gaps < -NESTING_SLACK_MM) | (gaps > self._widest_gaps + NESTING_SLACK_MM)
        if wrong.any():
            row, tube = np.argwhere(wrong)[0]
            beta = joints[row, 2 * tube + 1]
            ahead = beta + gaps[row, tube]
            around = f"beta{tube + 2}" if tube + 1 < tubes else "the exit"
            raise RowError(
                row,
                f"has joints that do not nest: beta{tube + 1} is {beta:g} mm, and with {around} at {ahead:g} "
                f"it must be from {ahead - self._widest_gaps[tube]:g} to {ahead:g}.",
            )
        return joints

    def _solve(
        self, joints: np.ndarray, windup: np.ndarray | None, points: int, layers: int = 1, count: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows, tubes = len(joints), len(self._tubes)
        settings = (self._tubes, self._step_mm, windup is not None, count)
        results = (
            np.zeros((rows, tubes)) + (0.0 if windup is None else windup),
            np.zeros((rows, layers, 16 * tubes + 3 * points)),
            np.empty(rows),
            np.empty(rows, dtype=np.int64),
        )
        arrays = (np.ascontiguousarray(joints + self._offsets), *results)

        def solve_from(start: int) -> None:
            bending.solve_rows(*settings, *(array[start : start + _ROWS_A_TASK] for array in arrays))

        if rows <= _ROWS_A_TASK or self._threads == 1:
            bending.solve_rows(*settings, *arrays)
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(solve_from, range(0, rows, _ROWS_A_TASK)))
        return results[1], results[0], results[2], results[3]

    def _placed(self, joints: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The solver's output as frames and a backbone, with the calibration applied."""
        tubes, lead = len(self._tubes), out.shape[:-1]
        frames = out[..., : 16 * tubes].reshape(*lead, tubes, 4, 4)
        backbone = out[..., 16 * tubes :].reshape(*lead, (out.shape[-1] - 16 * tubes) // 3, 3)
        if self.robot.base:
            frames = self.base @ frames
            backbone = backbone @ self.base[:3, :3].T + self.base[:3, 3]
        if self.robot.sensor:
            frames[..., 0, :, :] = frames[..., 0, :, :] @ self.sensor
        if self._residual and len(joints):
            parts = np.split(joints, range(_ROWS_A_RESIDUAL, len(joints), _ROWS_A_RESIDUAL))
            offsets = np.concatenate([residual.offsets(part, **self._residual) for part in parts])
            frames[..., 0, :, :] = poses.displaced(frames[..., 0, :, :], offsets)
            # Only the tip was measured. Its shift fades towards the exit as an error of curvature would.
            ends = self.tube_ends_mm(joints) + 1e-9
            frames[..., 1:, :3, 3] += (ends[..., 1:, None] / ends[..., :1, None]) ** 2 * offsets[..., None, :3]
            backbone = backbone + np.linspace(0, 1, backbone.shape[-2])[:, None] ** 2 * offsets[..., None, :3]
        return frames, backbone


def _frame(placement: Placement | None) -> np.ndarray:
    return poses.to_frames(np.array(placement.position_mm + placement.quaternion)) if placement else np.eye(4)
