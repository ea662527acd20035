"""The guard against an arm that does not respond, with default settings, on arms that are nothing like ours."""

import cv2
import numpy as np
import pytest

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.loop import Decision, run_loop
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import SimulatedPlant
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import create_rig


class Stick:
    """Two channels bend it to either side and a third stretches it. It has no noise unless asked."""

    def __init__(self, size=60, lag_s=0.3, contrast=150, noise=0, flicker=0, slack=0, strength=(1, 1, 1)):
        self.size, self.lag_s, self.contrast, self.noise, self.flicker = size, lag_s, contrast, noise, flicker
        self.slack, self.strength = slack, np.array(strength, float)
        self.state, self.time_s, self.last = np.zeros(3), 0.0, None
        self.air_until_s = self.seen_until_s = np.inf
        self.residue = 0  # what friction keeps once the air is gone
        self._random = np.random.default_rng(0)

    def step(self, command, dt):
        self.time_s, self.last = self.time_s + dt, command
        wanted = np.maximum(command - self.slack, 0) * self.strength if self.time_s < self.air_until_s else self.residue
        self.state += (wanted - self.state) * (1 - np.exp(-dt / self.lag_s))

    def frame(self):
        image = np.full((128, 128, 3), 200, np.uint8)
        image[:20] = 250
        if self.time_s < self.seen_until_s:
            angle, length = self.state[0] - self.state[1], self.size * (1 + 0.3 * self.state[2])
            tip = np.rint(16 * np.array([64 + length * np.sin(angle), 20 + length * np.cos(angle)])).astype(int)
            cv2.line(image, (1024, 320), tip, [200 - self.contrast] * 3, max(1, self.size // 10), cv2.LINE_AA, 4)
        if not self.noise:
            return image
        light = 1 + self.flicker * np.sin(8 * self.time_s)
        return np.clip(image * light + self._random.normal(0, self.noise, image.shape), 0, 255).astype(np.uint8)


class Steer:
    """Commands given as a function of time, towards a target that is never quite reached."""

    def __init__(self, seconds, command, **measures):
        self.details, self._seconds, self._command, self._measures = {"kind": "reach"}, seconds, command, measures
        self.target = np.zeros((128, 128, 3), np.uint8)
        self.target[::2, :64] = 255

    def decide(self, observation):
        command = np.array(self._command(observation.time_s), float)
        return Decision(command, self._measures, target=self.target) if observation.time_s < self._seconds else None


@pytest.fixture
def rig(tmp_path):
    return create_rig(tmp_path, {"actuators": {"channels": 3, "minimum": 0, "maximum": 1}})


def run(rig, arm, policy):
    return run_loop(rig, SimulatedPlant(arm, rig), policy, record=False)


def stopped_at_s(rig, arm, policy):
    with pytest.raises(RigError, match=r"does not respond.*check the air") as caught:
        run_loop(rig, SimulatedPlant(arm, rig), policy)
    assert not arm.last.any()
    assert Recording(next(rig.recordings.iterdir())).outcome == str(caught.value)
    return arm.time_s


@pytest.mark.parametrize("plan", [{}, {"gentle": True}, {"paper": True}, {"amplitude": 0.3, "dwell_s": 20}], ids=str)
@pytest.mark.parametrize(
    "arm",
    [
        {},
        {"lag_s": 8},
        {"size": 10},
        {"contrast": 35},
        {"slack": 0.1},
        {"strength": (1, 0, 1)},
        {"strength": (0, 0, 1)},
    ],
    ids=str,
)
def test_a_healthy_arm_babbles_undisturbed(rig, arm, plan):
    assert run(rig, Stick(**arm), Babble(rig.limits, BabblePlan(minutes=3, **plan))).ticks == 1800


@pytest.mark.parametrize("camera", [{}, {"noise": 8, "flicker": 0.06}], ids=str)
@pytest.mark.parametrize(("plan", "within_s"), [({}, 10), ({"gentle": True}, 25), ({"amplitude": 0.3}, 25)], ids=str)
def test_babbling_with_the_air_off_is_stopped(rig, camera, plan, within_s):
    arm = Stick(strength=(0, 0, 0), **camera)
    assert stopped_at_s(rig, arm, Babble(rig.limits, BabblePlan(minutes=1, **plan))) < within_s


def test_babbling_is_stopped_when_the_air_fails_on_the_way(rig):
    arm = Stick(noise=3)
    arm.air_until_s = 20
    assert 20 < stopped_at_s(rig, arm, Babble(rig.limits, BabblePlan(minutes=1))) < 35


def test_a_long_hold_delays_that_by_no_more_than_its_length(rig):
    arm = Stick(noise=3)
    arm.air_until_s = 35
    assert 35 < stopped_at_s(rig, arm, Babble(rig.limits, BabblePlan(minutes=2))) < 35 + 15 + 6


def test_a_controller_that_winds_up_one_channel_with_the_air_off_is_stopped(rig):
    assert stopped_at_s(rig, Stick(strength=(0, 0, 0)), Steer(60, lambda t: [t / 4, 0, 0], shape_error_px=9)) < 7


@pytest.mark.parametrize("sticks", [0, 0.01])
def test_a_controller_left_wound_up_after_the_air_has_failed_is_stopped(rig, sticks):
    arm = Stick()
    arm.residue = np.array([sticks, 0, 0])
    arm.air_until_s = 5
    assert 5 < stopped_at_s(rig, arm, Steer(60, lambda t: [0.8 if t < 5 else 1, 0, 0], shape_error_px=9)) < 13


def test_holding_still_against_the_limits_is_no_fault(rig):
    assert run(rig, Stick(), Steer(60, lambda t: [1, 0, 1], shape_error_px=30)).ticks == 600


def test_holding_still_behind_a_box_is_no_fault(rig):
    arm = Stick()
    arm.seen_until_s = 5
    assert run(rig, arm, Steer(60, lambda t: [0.9, 0, 0.5])).ticks == 600


def test_opposed_channels_may_pull_together_while_the_arm_is_on_target(rig):
    assert run(rig, Stick(), Steer(30, lambda t: [0.9, 0.9, 0], shape_error_px=0.2)).ticks == 300
    silent = Steer(30, lambda t: [0.9, 0.9, 0])
    silent.target = Stick().frame()
    assert run(rig, Stick(), silent).ticks == 300


def test_a_run_that_begins_where_the_last_one_ended_is_no_fault(rig):
    plant = SimulatedPlant(Stick(lag_s=1), rig)
    for _ in range(3):
        assert run_loop(rig, plant, Steer(30, lambda t: [1, 0, 0], shape_error_px=30), record=False).ticks == 300
