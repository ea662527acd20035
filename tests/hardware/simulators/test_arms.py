import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapepilot.hardware.images import write_picture
from shapepilot.hardware.plant import actuators_of, simulator_class
from shapepilot.hardware.simulators.spring_mass import SpringMass
from shapepilot.hardware.simulators.stiff_flop import StiffFlop


def hold(arm, command, seconds, dt=0.1):
    """The tip's path."""
    tips = []
    for _ in range(round(seconds / dt)):
        arm.step(np.array(command, float), dt)
        tips.append(arm.centre_line()[-1])
    return np.array(tips)


def length(arm):
    return np.linalg.norm(np.diff(arm.centre_line(), axis=0), axis=1).sum()


@pytest.mark.parametrize(("command", "segment"), [([3, 0, 0, 0, 0, 0], slice(6)), ([0, 0, 0, 3, 0, 0], slice(6, 12))])
def test_a_stiff_flop_segment_bends_as_far_as_a_real_one(command, segment):
    arm = StiffFlop()
    hold(arm, command, 8)
    assert 85 < np.degrees(np.linalg.norm(arm._rod.deflection[segment, :2].sum(axis=0))) < 125


def test_the_stiff_flop_stretches_under_even_pressure():
    arm = StiffFlop()
    at_rest = length(arm)
    hold(arm, [3] * 6, 8)
    assert 1.2 < length(arm) / at_rest < 1.45


def test_the_stiff_flop_fills_slower_than_it_vents():
    arm = StiffFlop()
    rising, falling = hold(arm, [0, 0, 0, 1.5, 0, 0], 4), hold(arm, [0] * 6, 4)
    left = [np.linalg.norm(path[4] - path[-1]) / np.linalg.norm(rising[-1] - falling[-1]) for path in (rising, falling)]
    assert left[0] > 1.3 * left[1]


def test_the_stiff_flop_has_hysteresis():
    arm = StiffFlop()
    going_up = hold(arm, [0, 0, 0, 1.5, 0, 0], 12)[-1]
    hold(arm, [0, 0, 0, 3, 0, 0], 4)
    assert np.linalg.norm(hold(arm, [0, 0, 0, 1.5, 0, 0], 12)[-1] - going_up) > 6


def test_the_stiff_flop_rings_at_a_few_hertz():
    arm = StiffFlop()
    arm._rod._data.qvel[1::3] = 1.0
    sway = hold(arm, [0] * 6, 1, dt=0.01)[:, 0]
    assert 4 <= np.abs(np.fft.rfft(sway - sway.mean())).argmax() <= 7


def test_the_spring_mass_arm_stretches_by_hookes_law():
    arm = SpringMass()
    hold(arm, [0] * 6, 1)
    before = arm._rod.deflection[:, 2].copy()
    hold(arm, [150] * 6, 2)
    np.testing.assert_allclose(arm._rod.deflection[:, 2] - before, 150 / 10_000, rtol=1e-3)


def test_the_picture_lags_the_arm():
    moved, still = StiffFlop(), StiffFlop()
    moved.step(np.array([3.0, 0, 0, 3, 0, 0]), 0.08)
    still.step(np.zeros(6), 0.08)
    assert np.abs(moved.centre_line() - still.centre_line()).max() > 1
    np.testing.assert_array_equal(moved.frame(), still.frame())


def test_a_picture_can_be_the_background(tmp_path):
    write_picture(tmp_path / "wall.png", np.full((40, 40, 3), (200, 120, 40), np.uint8))
    corner = StiffFlop(background="wall.png", folder=tmp_path).frame()[-20:, :20].mean(axis=(0, 1))
    np.testing.assert_allclose(corner, (200, 120, 40), rtol=0.06)


@pytest.mark.parametrize("name", ["stiff-flop", "spring-mass", "tendon"])
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), stiffness=st.floats(0.3, 1.5), dt=st.sampled_from([0.02, 0.1, 1.0]))
def test_any_jumps_leave_an_arm_whole_and_near_the_picture(name, seed, stiffness, dt):
    arm, random = simulator_class(name)(seed=seed, stiffness=stiffness), np.random.default_rng(seed)
    actuators = actuators_of(arm)
    for _ in range(6):
        arm.step(actuators["maximum"] * random.integers(2, size=actuators["channels"]), dt)
        assert np.abs(arm.centre_line() - 128).max() < 1000
    assert not any(warning.number for warning in arm._rod._data.warning)
    assert arm.frame().shape == (256, 256, 3)
