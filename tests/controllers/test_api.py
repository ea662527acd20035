import re
import time
from pathlib import Path

import numpy as np
import pytest

from shapepilot.controllers.api import Goal, RigError, Zone, connect
from shapepilot.hardware.plant import SimulatedPlant
from shapepilot.hardware.recording import Recording, read_summary
from shapepilot.hardware.rig import open_rig

EXAMPLES = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/python-api.md").read_text(), re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_example_runs_and_its_assertions_hold(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert " in example
    exec(example, {})


def test_a_simulators_time_stands_still_between_calls():
    with connect() as arm:
        first = arm.reach(Goal(tip=(80, 85)), seconds=1)
        time.sleep(0.2)
        assert (first.time_s, arm.hold(0.5).time_s) == pytest.approx((0.9, 1.4))
    assert len(Recording(arm.recording)) == 15


def test_an_arm_on_the_wall_clock_goes_on_holding_between_calls(monkeypatch):
    monkeypatch.setattr(SimulatedPlant, "simulated", False)
    with connect() as arm:
        first = arm.reach(Goal(tip=(80, 85)), seconds=0.2)
        while read_summary(next(open_rig().recordings.glob("*"))).ticks < 8:
            time.sleep(0.05)
        assert arm.hold(0.1).time_s > first.time_s + 0.3


def test_an_error_in_the_script_ends_the_run_round_the_zones_and_frees_the_rig():
    with pytest.raises(ZeroDivisionError), connect() as arm:
        arm.keep_out(Zone(points=[(80, 84)], radius=4))
        there = arm.reach(Goal(tip=(100, 75)))
        raise ZeroDivisionError
    run = Recording(arm.recording)
    assert run.times_s[-1] > there.time_s
    assert np.nanmin(run.measures["clearance_px"]) > 0
    with connect() as again:
        assert again.hold(0.1).error_px is None


def test_a_stopped_arm_refuses_further_targets():
    with connect() as arm:
        arm.reach(Goal(tip=(80, 85)), seconds=0.3)
        arm.stop()
        with pytest.raises(RigError, match="stopped"):
            arm.reach(Goal(tip=(50, 85)))


def test_a_fault_in_the_loop_reaches_the_script(monkeypatch):
    def send(*_):
        raise RigError("unplugged")

    monkeypatch.setattr(SimulatedPlant, "send", send)
    with pytest.raises(RigError, match="unplugged"), connect() as arm:
        arm.reach(Goal(tip=(80, 85)))
