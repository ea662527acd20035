import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.models.ctr.robot import load_robot, make_robot
from shapepilot.models.errors import DataError


def changed(tube, **keys):
    content = benchmark_robot().model_dump(exclude_none=True)
    content["tubes"][tube - 1].update(keys)
    return content


def test_a_robot_file_reads_back_even_from_notepad(tmp_path):
    path = tmp_path / "robot.toml"
    path.write_text(benchmark_robot().to_toml(), encoding="utf-8-sig", newline="\r\n")
    assert load_robot(path) == benchmark_robot()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(2, inner_diameter_mm=1.0), "tube 2: inner_diameter_mm"),
        (changed(1, outer_diameter_mm=0.8), "tube 1 is too wide"),
        (changed(3, curved_length_mm=120), "tube 3: curved_length_mm"),
        (changed(1, length_mm=-3), "tube 1, length_mm"),
        (changed(3, length_mm=0.11, curved_length_mm=0.1, outer_diameter_mm=2e-3, inner_diameter_mm=0), "not in mm"),
        ({"tubes": [tube | {"curvature_per_m": 0.028} for tube in changed(1)["tubes"]]}, "not in 1/m"),
        (changed(1, length_mm=100), "tube 1 is shorter"),
        (changed(1, curvature_per_m=float("nan")), "tube 1, curvature_per_m"),
        (changed(2, gap_limits_mm=[0, 70]), "tube 2 go past 55"),
        (changed(2, rotation_limits_deg=[60, -60]), "lower limit first"),
        (changed(3, lenght_mm=1), "tube 3, lenght_mm: there is no such key"),
        ({"tubes": changed(1)["tubes"][:1]}, "two to four"),
        (changed(1) | {"base": {"quaternion": [2, 0, 0, 0]}}, "base: quaternion"),
        (changed(1) | {"format": 2}, "format 2"),
    ],
)
def test_an_impossible_robot_is_refused_with_the_tube_and_the_cause(content, message):
    with pytest.raises(DataError, match=message):
        make_robot(content)


@given(st.lists(st.floats(-5, 5), min_size=6, max_size=6).map(np.array))
def test_any_point_maps_to_feasible_joints(unit):
    limits = benchmark_robot().limits
    joints = limits.to_joints(unit)
    gaps = np.diff([*joints[1::2], 0])
    assert (np.abs(joints[::2]) <= np.pi / 3 + 1e-9).all()
    assert ((gaps >= -1e-9) & (gaps <= np.array([35, 45, 50]) + 1e-9)).all()
    assert limits.to_unit(joints) == pytest.approx(np.clip(unit, -1, 1))


def test_rotation_limits_may_straddle_half_a_turn():
    limits = make_robot(changed(1, rotation_limits_deg=[120, 240])).limits
    assert limits.contains(np.array([[-3.0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0]])).tolist() == [True, False]
