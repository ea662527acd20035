"""Running one trial on a rig: a fresh simulator each time, or a real arm that rests in between."""

import threading
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapepilot.controllers.jobs import Cancelled
from shapepilot.controllers.loop import Decision, Observation, Policy, run_loop
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.controllers.shape.reaching import ReachInTurn
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Plant, SimulatedPlant, open_simulator
from shapepilot.hardware.recording import Tick
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.view import to_view

POSE_S, REST_S = 4.0, 3.0
Disturbance = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Pose:
    """A shape that the arm has really taken."""

    view: np.ndarray
    second_view: np.ndarray  # a tick earlier: the two differ by noise alone
    line: np.ndarray | None  # the true centre line in the view's pixels, where the simulator gives it


@dataclass(frozen=True)
class Trace:
    ticks: list[Tick]  # with the views as they were before any disturbance
    lines: list[np.ndarray]  # the true centre line after each tick's command; empty without truth
    refusal: str = ""  # why the controller stopped early, if it did
    tick_s: float = 0.0  # the median time from a frame to a command: crop, encode, step and filter


class Stage:
    def __init__(self, rig: Rig, plant: Plant | None = None, stop: threading.Event | None = None) -> None:
        self.rig, self._stop = rig, stop or threading.Event()
        self._real = None if plant is None or plant.simulated else plant
        self._trials = 0

    def pose(self, command: np.ndarray, **options: Any) -> Pose:
        trace = self.run(_Hold(command, POSE_S), options)
        return Pose(trace.ticks[-1].view, trace.ticks[-2].view, trace.lines[-2] if trace.lines else None)

    def reach(
        self,
        controller: Controller,
        target: Target,
        seconds: float,
        disturbance: Disturbance | None = None,
        **options: Any,
    ) -> Trace:
        policy = _Disturbed(ReachInTurn(self.rig, controller, [target], seconds), disturbance)
        trace = self.run(policy, options)
        return replace(trace, refusal=policy.refusal, tick_s=trace.tick_s + float(np.median(policy.times_s)))

    def run(self, policy: Policy, options: dict[str, Any]) -> Trace:
        """From rest. Runs on a real arm are recorded, as all are; simulated trials can be made again from the seed."""
        plant = self._real or self._fresh(options)
        truth = getattr(getattr(plant, "simulator", None), "centre_line", None)
        scorable = truth is not None and self.rig.settings.view.crop is None and not self.rig.settings.view.rotation
        ticks: list[Tick] = []
        lines: list[np.ndarray] = []

        def watch(tick: Tick) -> None:
            ticks.append(tick)
            if truth and scorable:
                lines.append(np.array(truth(), float))

        if self._real:
            run_loop(self.rig, plant, _Hold(self.rig.limits.rest, REST_S), stop=self._stop, record=False)
        run_loop(self.rig, plant, policy, stop=self._stop, watch=watch, record=self._real is not None)
        if self._stop.is_set():
            raise Cancelled("The benchmark was stopped, and the arm is at rest.")
        frame = plant.observe().image
        crop_s = min(timeit.repeat(lambda: to_view(frame, self.rig.settings.view), number=1, repeat=3))
        scale = ticks[0].view.shape[1] / frame.shape[1]
        return Trace(ticks, [(line + 0.5) * scale - 0.5 for line in lines], tick_s=crop_s)

    def _fresh(self, options: dict[str, Any]) -> Plant:
        self._trials += 1
        simulator = self.rig.settings.simulator
        if simulator and "seed" in simulator.options:  # so that no two trials see the same noise
            options = {"seed": 10_000 + self._trials, **options}
        return SimulatedPlant(open_simulator(self.rig, **options), self.rig)


class _Hold:
    def __init__(self, command: np.ndarray, seconds: float) -> None:
        self.details, self._command, self._seconds = {"kind": "pose"}, command, seconds

    def decide(self, observation: Observation) -> Decision | None:
        return Decision(self._command) if observation.time_s < self._seconds else None


class _Disturbed:
    """Alters the views that a policy sees, as the paper does, and notes it if the policy then gives up."""

    def __init__(self, policy: Policy, disturbance: Disturbance | None) -> None:
        self.details, self._policy, self._disturbance = policy.details, policy, disturbance
        self.refusal = ""
        self.times_s: list[float] = []

    def decide(self, observation: Observation) -> Decision | None:
        if self._disturbance:
            observation = replace(observation, view=self._disturbance(observation.view))
        began = time.perf_counter()
        try:
            return self._policy.decide(observation)
        except RigError as error:
            if self._disturbance is None:
                raise
            self.refusal = str(error)
            return None
        finally:
            self.times_s.append(time.perf_counter() - began)
