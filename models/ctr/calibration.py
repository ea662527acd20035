"""Fitting a robot file to measured tips: its base, its sensor, its tubes, and a residual for what is left."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize
from scipy.spatial.transform import Rotation

from shapepilot.models.ctr import poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.residual_fit import fit_process
from shapepilot.models.ctr.robot import Placement, Residual, Robot, Tube
from shapepilot.models.ctr.targets import Targets
from shapepilot.models.errors import DataError

FOLDS = 10
FEWEST_ROWS = 20
MOST_ROWS = 20_000  # an even spread of a longer table is used
_CENTRES = 300  # rows that fit the tubes and carry the residual's bumps; the rest only weigh the bumps
_FIRST_NOISE = np.repeat([1.0, np.radians(2.0)], 3)  # mm and rad, until the residual has measured it
_OUTLIER = 6.0  # times the median miss
_WORST_FIT = 0.5  # the median miss as a share of the tips' spread, beyond which this is not the robot

# How far each parameter is expected to be from the robot file: one standard deviation.
_BASE_DOUBT = np.repeat([100.0, 1.0], 3)  # mm, rad
_SENSOR_DOUBT = np.repeat([10.0, 1.0], 3)
_TUBE_DOUBT = np.array([0.3, 0.5, 0.5, 0.15, 15.0, 4.0])  # logs of κ, E, GJ and the curved length; degrees; mm


@dataclass(frozen=True)
class Calibration:
    """The robot fitted to every row. Each row's error is cross-validated: it comes from a fit that never saw it."""

    robot: Robot
    rows: np.ndarray  # which measurements the arrays below are about: all, up to `MOST_ROWS`
    offsets_mm: np.ndarray  # (rows, 3) measured less predicted
    errors_deg: np.ndarray  # NaN where only positions were measured
    nominal_errors_mm: np.ndarray  # with the base and the sensor fitted, and the tubes as they were
    outliers: np.ndarray  # true for a row so far off that it was left out of the fit

    @property
    def errors_mm(self) -> np.ndarray:
        return np.linalg.norm(self.offsets_mm, axis=1)


def calibrate(
    robot: Robot,
    joints: np.ndarray,
    measured: Targets,
    on_progress: Callable[[float], None] = lambda share: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Calibration | None:
    """Fit `robot` to tip positions or poses in any tracker's frame. None if it was cancelled.

    Folds are runs of neighbouring rows, since a robot's next pose is often much like its last.
    """
    robot = robot.model_copy(update={"base": None, "sensor": None, "residual": None})
    joints = Mechanics(robot).checked(joints)
    if len(joints) != len(measured):
        raise DataError(f"There are {len(joints)} rows of joints and {len(measured)} tips: give one tip a row.")
    if (different := len(np.unique(joints, axis=0))) < FEWEST_ROWS:
        raise DataError(f"Calibration needs {FEWEST_ROWS} different poses, not {different}: measure about a hundred.")
    rows = _spread(len(joints), MOST_ROWS)
    joints, measured = joints[rows], measured[rows]
    tips = measured.frames[:, 0]
    whole = _Fit(robot, joints, measured)
    if whole.median_miss_mm > _WORST_FIT * np.linalg.norm(tips[:, :3, 3].std(axis=0)):
        raise DataError(
            f"No robot like this one comes within {whole.median_miss_mm:.3g} mm of these tips: check the robot file, "
            "the units (rad, mm), and that joint 1 is the innermost tube."
        )
    predicted, nominal = np.empty_like(tips), np.empty_like(tips)
    for done, held in enumerate(np.array_split(np.arange(len(joints)), FOLDS), 1):
        on_progress(done / (FOLDS + 1))
        if cancelled():
            return None
        kept = np.delete(np.arange(len(joints)), held)
        fold = _Fit(robot, joints[kept], measured[kept])
        predicted[held] = Mechanics(fold.robot).solve(joints[held]).tip
        nominal[held] = Mechanics(fold.nominal).solve(joints[held]).tip
    on_progress(1.0)
    degrees = poses.angle_deg(predicted, tips) if measured.rotations else np.full(len(tips), np.nan)
    offsets = (tips - predicted)[:, :3, 3]
    return Calibration(whole.robot, rows, offsets, degrees, poses.distance_mm(nominal, tips), whole.outliers)


class _Fit:
    """One calibration, in three passes that each start from the last. Parameters are in units of their doubt."""

    def __init__(self, robot: Robot, joints: np.ndarray, measured: Targets) -> None:
        self._start, self._width = robot, 6 if measured.rotations else 3
        tips = measured.frames[:, 0]
        self._use(joints, tips, robot)
        own = self._bare_tips(())
        self._base, self._sensor = poses.rigid_fit(own[:, :3, 3], self._tips[:, :3, 3]), np.eye(4)
        if measured.rotations:
            turns = (poses.inverse(self._base @ own) @ self._tips)[:, :3, :3]
            self._sensor[:3, :3] = Rotation.from_matrix(turns).mean().as_matrix()

        def plainly(misses: np.ndarray) -> np.ndarray:
            return misses / _FIRST_NOISE[: self._width]

        values = self._solve(np.zeros(12), plainly, "soft_l1")
        self.nominal = self._robot(values)
        values = self._solve(np.r_[values, np.zeros(6 * len(robot.tubes))], plainly, "soft_l1")

        misses = self._misses_of(values, joints, tips)
        sizes = np.linalg.norm(plainly(misses).reshape(len(misses), -1, 3), axis=-1)
        self.median_miss_mm = float(np.median(np.linalg.norm(misses[:, :3], axis=1)))
        self.outliers = (sizes > _OUTLIER * np.maximum(np.median(sizes, axis=0), 0.5)).any(axis=1)
        joints, tips = joints[~self.outliers], tips[~self.outliers]
        self._use(joints, tips, self._robot(values))

        # The misses are correlated, so the tubes are fitted again under the residual's own covariance.
        whiteners = fit_process(self._joints, self._misses(values)).whiteners(self._joints)

        def whitened(misses: np.ndarray) -> np.ndarray:
            return np.hstack([matrix @ misses[:, 3 * i : 3 * i + 3] for i, matrix in enumerate(whiteners)])

        values = self._solve(values, whitened, "linear")
        process = fit_process(self._joints, self._misses(values))
        weights = process.weights(self._joints, joints, self._misses_of(values, joints, tips))
        residual = Residual(
            length_scales=process.length_scales.tolist(), centres=self._joints.tolist(), weights=weights.tolist()
        )
        self.robot = self._robot(values).model_copy(update={"residual": residual})

    def _use(self, joints: np.ndarray, tips: np.ndarray, robot: Robot) -> None:
        """Fit to these rows from now on, each on the branch that `robot` takes there."""
        rows = _spread(len(joints), _CENTRES)
        self._joints, self._tips = joints[rows], tips[rows]
        windup = Mechanics(robot).solve(self._joints).windup

        @lru_cache(maxsize=1)  # moving the base or the sensor needs no new solve
        def bare_tips(tube_values: tuple[float, ...]) -> np.ndarray:
            return Mechanics(self._with_tubes(np.array(tube_values)), threads=1).frames(self._joints, windup)[:, 0]

        self._bare_tips = bare_tips

    def _solve(self, values: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray], loss: str) -> np.ndarray:
        def residuals(values: np.ndarray) -> np.ndarray:
            return np.r_[weigh(self._misses(values)).ravel(), values]

        return optimize.least_squares(residuals, values, loss=loss, f_scale=2.0, ftol=1e-4, max_nfev=30).x

    def _misses(self, values: np.ndarray) -> np.ndarray:
        base, sensor = self._placements(values)
        return poses.displacement(self._tips, base @ self._bare_tips(tuple(values[12:])) @ sensor)[:, : self._width]

    def _misses_of(self, values: np.ndarray, joints: np.ndarray, tips: np.ndarray) -> np.ndarray:
        return poses.displacement(tips, Mechanics(self._robot(values)).solve(joints).tip)[:, : self._width]

    def _placements(self, values: np.ndarray) -> np.ndarray:
        offsets = values[:12].reshape(2, 6) * [_BASE_DOUBT, _SENSOR_DOUBT]
        return poses.displaced(np.stack([self._base, self._sensor]), offsets)

    def _with_tubes(self, tube_values: np.ndarray) -> Robot:
        changes = tube_values.reshape(-1, 6) * _TUBE_DOUBT
        tubes = tuple(map(_changed, self._start.tubes, changes)) or self._start.tubes
        return self._start.model_copy(update={"tubes": tubes})

    def _robot(self, values: np.ndarray) -> Robot:
        rows = poses.to_poses(self._placements(values)).tolist()
        base, sensor = (Placement(position_mm=row[:3], quaternion=row[3:]) for row in rows)
        return self._with_tubes(values[12:]).model_copy(update={"base": base, "sensor": sensor})


def _changed(tube: Tube, change: np.ndarray) -> Tube:
    curvature, modulus, torsion, curved = np.exp(np.clip(change[:4], -3, 3)).tolist()
    return tube.model_copy(
        update={
            "curvature_per_m": tube.curvature_per_m * curvature,
            "youngs_modulus_gpa": tube.youngs_modulus_gpa * modulus,
            "torsion_factor": tube.torsion_factor * torsion,
            "curved_length_mm": min(tube.curved_length_mm * curved, tube.length_mm),
            "rotation_offset_deg": tube.rotation_offset_deg + float(change[4]),
            "translation_offset_mm": tube.translation_offset_mm + float(change[5]),
        }
    )


def _spread(rows: int, most: int) -> np.ndarray:
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(int)
