import threading
import time

import numpy as np
import pytest

from shapepilot.controllers import loop
from shapepilot.controllers.loop import Decision, Metronome, run_loop
from shapepilot.hardware.plant import Disarmed, SimulatedPlant
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import create_rig


class Bar:
    def __init__(self):
        self.commands = []

    def step(self, command, dt):
        self.commands.append(command.tolist())

    def frame(self):
        return np.full((32, 32, 3), len(self.commands), np.uint8)


class Script:
    def __init__(self, *steps):
        self.details, self.seen, self._steps = {"kind": "manual"}, [], iter(steps)

    def decide(self, observation):
        self.seen.append(observation)
        step = next(self._steps, None)
        if isinstance(step, BaseException):
            raise step
        return None if step is None else Decision(np.array([step], float))


@pytest.fixture
def rig(tmp_path):
    return create_rig(tmp_path, {"actuators": {"channels": 1, "minimum": -5, "maximum": 5, "rest": 1}})


@pytest.fixture
def plant(rig):
    return SimulatedPlant(Bar(), rig)


def test_every_tick_is_limited_and_recorded_on_simulated_time_and_rest_comes_at_once(rig, plant):
    run = run_loop(rig, plant, policy := Script(9, 9, 9, 4.5))
    assert plant.simulator.commands == [[3], [5], [5], [4.5], [1]]
    assert [each.command[0] for each in policy.seen] == [1, 3, 5, 5, 4.5]
    recording = Recording(run.recording)
    assert recording.commands[:, 0].tolist() == [3, 5, 5, 4.5]
    assert recording.times_s == pytest.approx([0, 0.1, 0.2, 0.3])
    assert (run.ticks, run.stopped, recording.outcome, plant.armed) == (4, False, "finished", True)


def test_a_stop_ends_at_rest(rig, plant):
    stop = threading.Event()
    run = run_loop(rig, plant, Script(2, 2, 2), stop=stop, watch=lambda tick: stop.set())
    assert (plant.simulator.commands, run.stopped, Recording(run.recording).outcome) == ([[2], [1]], True, "stopped")


@pytest.mark.parametrize("error", [ZeroDivisionError("a bug"), KeyboardInterrupt(), SystemExit()])
def test_any_exception_ends_at_rest_with_the_recording_whole_and_latches(rig, plant, error):
    with pytest.raises(type(error)):
        run_loop(rig, plant, Script(2, error))
    recording = Recording(next(rig.recordings.iterdir()))
    assert (plant.simulator.commands, len(recording)) == ([[2], [1]], 1)
    assert recording.outcome == (str(error) or type(error).__name__)
    with pytest.raises(Disarmed):
        run_loop(rig, plant, Script(2))
    plant.arm()
    assert run_loop(rig, plant, Script(2)).ticks == 1


def test_a_watcher_that_fails_ends_at_rest(rig, plant):
    with pytest.raises(ZeroDivisionError):
        run_loop(rig, plant, Script(2, 2), watch=lambda tick: 1 / 0)
    assert plant.simulator.commands == [[2], [1]]


def test_real_time_is_never_faster_than_the_rate(rig, plant):
    began_s = time.perf_counter()
    run_loop(rig, plant, Script(2, 2, 2), real_time=True, record=False)
    assert time.perf_counter() - began_s >= 0.3
    assert not rig.recordings.exists()


def test_deadlines_do_not_drift_and_lost_time_is_not_made_up(monkeypatch):
    class Clock:
        now = 0.0

        def perf_counter(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

        wait = sleep

    monkeypatch.setattr(loop, "time", clock := Clock())
    metronome, woke = Metronome(0.1), []
    for work_s in (0.03, 0.11, 0.01, 0.37, 0.01, 0):
        woke.append((metronome.wait(clock), clock.now))
        clock.sleep(work_s)
    assert np.allclose(woke, [(0, 0), (0, 0.1), (0.01, 0.21), (0, 0.3), (0.27, 0.67), (0, 0.77)])
