"""`format2` is a rig with a model of each method, as they were first written. Never remake it: it must always open."""

from pathlib import Path

import numpy as np
import pytest

from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.hardware.rig import open_rig
from shapepilot.models.shape.discs import centre_line_error

STORED = Path(__file__).with_name("format2")


@pytest.mark.parametrize(("method", "within_px"), [("local-ik", 0.2), ("paper", 2.0)])
def test_a_stored_model_still_steers_its_arm(method, within_px):
    rig = open_rig(STORED)
    controller, stage = load_controller(rig, method), Stage(rig)
    pose = stage.pose(np.array([0.6, 0.4]))
    trace = stage.reach(controller, controller.read_target(pose.view), 4)
    assert centre_line_error(trace.lines[-1], pose.line) < within_px


def test_a_stored_model_predicts_what_it_did():
    """Feedback would hide numbers that have come to mean something else."""
    model, times_s = load_controller(open_rig(STORED), "local-ik").model, np.arange(30) / 10
    commands = np.array([[0.5, 0.5]] + [[0.9, 0.2]] * 15 + [[0.6, 0.8]] * 14)
    discs = model.self_model.shapes(model.dynamics.states(times_s, commands, times_s[-1:]))[0][0]
    np.testing.assert_allclose(discs[[7, 15]], [[80.024, 76.056, 3.646], [104.98, 51.39, 3.611]], atol=0.05)
