import numpy as np
import pytest

from shapepilot.controllers.ctr.experiments import calibration_figures
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.calibration import calibrate
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.robot import load_robot, make_robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

NOMINAL = benchmark_robot()


def real_tips(joints):
    """A robot that differs from its drawing, in a tracker's frame, with a sag that the mechanics cannot explain."""
    content = NOMINAL.model_dump(mode="json", exclude_none=True)
    content["tubes"][0] |= {"curvature_per_m": 24, "rotation_offset_deg": 6}
    content["tubes"][1] |= {"youngs_modulus_gpa": 40, "translation_offset_mm": -2}
    content["base"] = {"position_mm": [300, -40, 90], "quaternion": [0.1, 0.7, -0.7, 0.1]}
    content["sensor"] = {"position_mm": [0.5, 0, 3], "quaternion": [0, 0.6, 0.8, 0]}
    tips = Mechanics(make_robot(content)).solve(joints).frames[:, :1]
    tips[:, 0, 0, 3] += 1.5 * np.sin(2 * joints[:, 0])
    return tips


def measurements(count, kind=Kind.TIP, seed=0):
    rng = np.random.default_rng(seed)
    joints = NOMINAL.limits.sample(count, rng)
    noise = rng.normal(size=(count, 1, 6)) * np.repeat([0.2, 0.003], 3)
    return joints, Targets(kind, poses.displaced(real_tips(joints), noise))


@pytest.fixture(scope="module")
def calibrated():
    joints, tips = measurements(80)
    tips.frames[7, 0, 1, 3] += 40  # the tracker lost the sensor
    return calibrate(NOMINAL, joints, tips)


def test_the_saved_robot_predicts_unseen_tips_as_well_as_it_says(calibrated, tmp_path):
    (tmp_path / "robot.toml").write_text(calibrated.robot.to_toml())
    joints, tips = measurements(200, seed=1)
    mm, degrees = tips.errors(Mechanics(load_robot(tmp_path / "robot.toml")).solve(joints).frames)
    assert mm.mean() < 0.6 < calibrated.nominal_errors_mm.mean() / 2
    assert degrees.mean() < 0.5
    assert calibrated.errors_mm[~calibrated.outliers].mean() == pytest.approx(mm.mean(), rel=0.3)
    assert np.flatnonzero(calibrated.outliers).tolist() == [7]


def test_a_calibrated_robot_is_planned_in_the_trackers_frame(calibrated):
    planner = Planner(calibrated.robot)
    wanted = planner.kinematics.solve(NOMINAL.limits.sample(30, np.random.default_rng(2))).frames
    found = planner.solve(Targets(Kind.TIP, wanted))
    assert planner.model is not None
    assert found.reached.all()
    assert poses.distance_mm(real_tips(found.joints), wanted[:, :1]).mean() < 1


def test_positions_alone_are_enough():
    result = calibrate(NOMINAL, *measurements(50, Kind.POSITION))
    assert result.errors_mm.mean() < 0.9
    assert np.isnan(result.errors_deg).all()


def test_it_reports_progress_and_can_be_cancelled():
    shares = []
    assert calibrate(NOMINAL, *measurements(25), shares.append, lambda: len(shares) == 2) is None
    assert 0 < shares[0] < shares[1] < 1


def test_too_few_poses_or_unrelated_ones_are_refused():
    joints, tips = measurements(30)
    with pytest.raises(DataError, match="different poses"):
        calibrate(NOMINAL, joints[:5], tips[:5])
    with pytest.raises(DataError, match="No robot like this"):
        calibrate(NOMINAL, joints[::-1], tips)


def test_the_real_robot_is_predicted_within_its_goal(shared_data):
    assert calibration_figures(shared_data / "ctr" / "measured.csv")["mean tip error, mm"] <= 1.4
