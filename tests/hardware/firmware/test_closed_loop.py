"""Controller, driver, pseudo-terminal, compiled sketch, emulated DACs, simulated arm, camera, and round again."""

import shutil
from contextlib import closing
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np
import pytest

from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import ReachInTurn
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Frame, open_plant
from shapepilot.hardware.simulators.stiff_flop import StiffFlop


class Booth:
    """A camera on a simulated arm that only the DACs move. A tick passes with each frame, however busy the machine."""

    def __init__(self, mega, air=1.0):
        self.arm, self._mega, self._air = StiffFlop(seed=5), mega, air

    def newest(self):
        self._mega.run(0.09)
        self.arm.step(self._air * np.array(self._mega.outputs) / 4095 * 10.0, 0.1)
        return Frame(self.arm.frame())

    def close(self):
        pass


class OnBoothTime(ReachInTurn):
    ticks = 0

    def decide(self, observation):
        self.ticks += 1
        return super().decide(replace(observation, time_s=self.ticks / 10))


def evenly(line, count=32):
    along = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))])
    return np.stack([np.interp(np.linspace(0, along[-1], count), along, axis) for axis in line.T], axis=1)


@pytest.fixture
def reach_a_drawing(mega, real_rig):
    rig = real_rig(mega, control={"rate_hz": 10})
    shutil.copytree(str(files("shapepilot.assets") / "demo" / "models"), rig.models)
    controller, posed = load_controller(rig, "local-ik"), StiffFlop()
    for _ in range(40):
        posed.step(np.array([0.4, 2.2, 0.9, 2.0, 0.3, 0.8]), 0.1)
    stroke, drawing = posed.centre_line(), np.zeros((256, 256, 4), np.uint8)
    cv2.polylines(drawing, [np.rint(16 * stroke).astype(np.int32)], False, (0, 0, 0, 255), 12, cv2.LINE_AA, 4)

    def reach(booth, seconds):
        """The centre line's distance from the stroke on each tick, in pixels of the view."""
        errors_px = []

        def score(_tick):
            errors_px.append(np.linalg.norm(evenly(booth.arm.centre_line()) - evenly(stroke), axis=1).mean() / 2)

        with closing(open_plant(rig)) as plant:
            plant.camera.close()
            plant.camera, plant.shows_arm = booth, True
            plant.arm()
            policy = OnBoothTime(rig, controller, [controller.read_target(drawing)], seconds)
            run_loop(rig, plant, policy, watch=score)
        return errors_px

    return reach


def test_emulated_dacs_bring_the_simulated_arm_to_a_drawing(mega, reach_a_drawing):
    errors_px = reach_a_drawing(Booth(mega), seconds=5)
    assert errors_px[0] > 5
    assert errors_px[-1] < 1.5
    assert not any(mega.outputs)


def test_with_the_air_off_the_controller_is_stopped_and_the_dacs_zeroed(mega, reach_a_drawing):
    with pytest.raises(RigError, match="does not respond"):
        reach_a_drawing(Booth(mega, air=0.0), seconds=30)
    assert not any(mega.outputs)
