"""The one control loop. Whatever moves the arm is a policy that it runs."""

import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from shapepilot.controllers.response import ResponseGuard
from shapepilot.hardware.files import dated_path
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.plant import Disarmed, Plant
from shapepilot.hardware.recording import Recorder, Tick
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.view import to_view

COARSE_WAIT_S = 0.02  # on Windows an event's wait is only good to 16 ms, so a plain sleep covers the last of it
THREAD_SWITCH_S = 0.0002  # by default a busy window may keep the interpreter from this thread for 5 ms at a time


@dataclass(frozen=True)
class Observation:
    time_s: float  # since the run began
    view: np.ndarray
    command: np.ndarray  # the last one sent, after the limits
    frame_age_s: float = 0.0


@dataclass(frozen=True)
class Decision:
    command: np.ndarray
    measures: dict[str, float] = field(default_factory=dict)
    status: str = ""
    target: np.ndarray | None = None  # the target's picture, at the view's size


class Policy(Protocol):
    @property
    def details(self) -> dict[str, Any]:
        """What the recording says of this run. It holds at least `kind`."""

    def decide(self, observation: Observation) -> Decision | None:
        """The next command, or None to end the run. A RigError stops the arm with that message."""


@dataclass(frozen=True)
class Run:
    recording: Path | None
    ticks: int
    stopped: bool  # by the operator, before the policy had finished


class Metronome:
    """Deadlines one period apart, on the wall clock."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._deadline: float | None = None
        sys.setswitchinterval(min(sys.getswitchinterval(), THREAD_SWITCH_S))

    def wait(self, stop: threading.Event) -> float:
        """Sleep until the next deadline, or until `stop` is set. Returns how late it woke."""
        if self._deadline is None:
            self._deadline = time.perf_counter()
        if not stop.wait(max(0.0, self._deadline - time.perf_counter() - COARSE_WAIT_S)):
            time.sleep(max(0.0, self._deadline - time.perf_counter()))
        late_s = max(0.0, time.perf_counter() - self._deadline)
        # Lost time is not made up: catching up would send commands faster than the rate limit allows.
        self._deadline += self._period_s + (late_s if late_s > self._period_s / 4 else 0.0)
        return late_s


def run_loop(
    rig: Rig,
    plant: Plant,
    policy: Policy,
    *,
    real_time: bool = False,
    record: bool = True,
    stop: threading.Event | None = None,
    watch: Callable[[Tick], None] | None = None,
) -> Run:
    """Run `policy` until it ends or `stop` is set. However this returns or raises, the arm is sent to rest.

    The plant must be armed, and any failure disarms it. A simulated plant runs as fast as it can unless
    `real_time` is set. `watch` is called from this thread after each command has gone out, and must return at once.
    """
    if not plant.armed:
        raise Disarmed
    paced = real_time or not plant.simulated
    with hold_rig(rig) if record or not plant.simulated else nullcontext():
        recorder = _open_recorder(rig, plant, policy, paced) if record else None
        stop = stop or threading.Event()
        count, outcome = 0, "finished"
        try:
            try:
                for tick in _ticks(rig, plant, policy, paced, stop):
                    count += 1
                    if recorder:
                        recorder.add(tick)
                    if watch:
                        watch(tick)
            except Disarmed:  # by the operator, from another thread
                outcome = "stopped"
            finally:
                plant.rest()
            outcome = "stopped" if stop.is_set() else outcome
        except BaseException as error:
            plant.disarm()
            outcome = str(error) or type(error).__name__
            raise
        finally:
            if recorder:
                recorder.close(outcome)
    return Run(recorder.path if recorder else None, count, outcome == "stopped")


def run_preview(rig: Rig, plant: Plant, stop: threading.Event, watch: Callable[[Tick], None]) -> None:
    """Show the arm at rest, in real time, until `stop` is set. Nothing is recorded, armed or sent."""
    metronome, began = Metronome(rig.period_s), time.perf_counter()
    while True:
        late_s = metronome.wait(stop)
        if stop.is_set():
            return
        frame = plant.observe()
        view = to_view(frame.image, rig.settings.view)
        plant.idle()
        watch(Tick(time.perf_counter() - began, view, rig.limits.rest, frame.age_s, late_s))


def _ticks(rig: Rig, plant: Plant, policy: Policy, paced: bool, stop: threading.Event) -> Iterator[Tick]:
    patience_s = rig.settings.safety.response_s
    guard = ResponseGuard(rig.limits, patience_s, plant.rested_s >= patience_s) if plant.shows_arm else None
    metronome, began = Metronome(rig.period_s) if paced else None, time.perf_counter()
    command = rig.limits.rest
    for count in itertools.count():
        late_s = metronome.wait(stop) if metronome else 0.0
        if stop.is_set():
            return
        time_s = count * rig.period_s if plant.simulated else time.perf_counter() - began
        frame = plant.observe()
        view = to_view(frame.image, rig.settings.view)
        decision = policy.decide(Observation(time_s, view, command, frame.age_s))
        if decision is None or stop.is_set():
            return
        command = rig.limits.apply(decision.command, command, rig.period_s)
        plant.send(command)
        tick = Tick(time_s, view, command, frame.age_s, late_s, decision.measures, decision.status, decision.target)
        yield tick
        if guard:
            guard.check(tick)


def _open_recorder(rig: Rig, plant: Plant, policy: Policy, paced: bool) -> Recorder:
    details = {**policy.details, "simulated": plant.simulated, "settings": rig.settings.model_dump(mode="json")}
    return Recorder(dated_path(rig.recordings, details["kind"], ".mcap"), details, paced=paced)
