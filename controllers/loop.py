"""The one control loop. Whatever moves the arm is a policy that it runs."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from shapepilot.hardware.files import dated_path
from shapepilot.hardware.plant import Plant
from shapepilot.hardware.recording import Recorder, Tick
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.view import to_view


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

    A simulated plant runs as fast as it can unless `real_time` is set. `watch` is called from this thread
    after each command has gone out, and must return at once.
    """
    stop = stop or threading.Event()
    paced = real_time or not plant.simulated
    recorder = _open_recorder(rig, plant, policy) if record else None
    command, ticks, outcome = rig.limits.rest, 0, "finished"
    began = deadline = time.perf_counter()
    try:
        while not stop.wait(max(0.0, deadline - time.perf_counter()) if paced else 0.0):
            now = time.perf_counter()
            time_s = ticks * rig.period_s if plant.simulated else now - began
            frame = plant.observe()
            view = to_view(frame.image, rig.settings.view)
            decision = policy.decide(Observation(time_s, view, command, frame.age_s))
            if decision is None:
                break
            command = rig.limits.apply(decision.command, command, rig.period_s)
            plant.send(command)
            late_s = now - deadline if paced else 0.0
            tick = Tick(time_s, view, command, frame.age_s, late_s, decision.measures, decision.status, decision.target)
            if recorder:
                recorder.add(tick)
            if watch:
                watch(tick)
            ticks += 1
            # A missed deadline is dropped: catching up would send commands faster than the rate limit allows.
            deadline = (deadline if late_s < rig.period_s else now) + rig.period_s
        else:
            outcome = "stopped"
    except BaseException as error:
        outcome = str(error) or type(error).__name__
        raise
    finally:
        try:
            plant.rest()
        finally:
            if recorder:
                recorder.close(outcome)
    return Run(recorder.path if recorder else None, ticks, outcome == "stopped")


def _open_recorder(rig: Rig, plant: Plant, policy: Policy) -> Recorder:
    details = {**policy.details, "simulated": plant.simulated, "settings": rig.settings.model_dump(mode="json")}
    return Recorder(dated_path(rig.recordings, details["kind"], ".mcap"), details)
