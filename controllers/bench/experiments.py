"""The paper's eight experiments, and a few more, on one rig."""

import itertools
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from shapepilot.controllers.bench import disturbances
from shapepilot.controllers.bench.scores import Score, score, summarise
from shapepilot.controllers.bench.stage import Disturbance, Pose, Stage
from shapepilot.controllers.jobs import Cancelled
from shapepilot.controllers.shape.controller import Controller
from shapepilot.controllers.shape.watching import HIDDEN
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import simulator_class
from shapepilot.hardware.settings import View
from shapepilot.hardware.simulators.arm import SimulatedArm
from shapepilot.hardware.view import to_view
from shapepilot.models.errors import DataError
from shapepilot.models.shape.discs import centre_line_error

TARGET_SEED = 1  # used for nothing else, tuning included
PHOTOGRAPHS, DRAWINGS = "photographs", "drawings"
Spoiler = Callable[[int, np.ndarray], Disturbance]  # from a trial's number and its target's centre line


@dataclass(frozen=True)
class Size:
    targets: int
    few: int  # targets for the points that only fill in a sweep; 0 leaves those out
    seconds: float
    repeated: int  # targets, each reached ten times
    hold_s: float


FULL, QUICK = Size(25, 6, 8.0, 3, 600.0), Size(6, 0, 5.0, 1, 30.0)
ON_HARDWARE, QUICK_ON_HARDWARE = Size(6, 2, 8.0, 1, 600.0), Size(2, 0, 4.0, 0, 0.0)


@dataclass(frozen=True)
class Condition:
    name: str
    spoiler: Spoiler | None = None
    options: dict[str, Any] = field(default_factory=dict)  # the simulator's
    own_targets: bool = False  # photographed on the changed arm, which cannot take every shape of the sound one
    filler: bool = False


@dataclass
class Results:
    pale_arm: bool
    period_s: float
    scores: dict[str, dict[str, list[Score]]] = field(default_factory=dict)  # by condition, then method
    figures: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)  # the same, and other experiments
    cut_short: bool = False

    def add(self, experiment: str, method: str, figures: dict[str, float]) -> None:
        self.figures.setdefault(experiment, {})[method] = figures


def run_experiments(
    stage: Stage, controllers: list[Controller], size: Size, progress: Callable[[float, str], None]
) -> Results:
    """Every method on the same targets. If it is cancelled, the experiments that were finished are kept."""
    results = Results(controllers[0].pale_arm, stage.rig.period_s)
    try:
        _run_all(stage, controllers, size, progress, results)
    except Cancelled:
        if not results.figures:
            raise
        results.cut_short = True
    return results


def _run_all(
    stage: Stage, controllers: list[Controller], size: Size, progress: Callable[[float, str], None], results: Results
) -> None:
    """The first controller's template and reading of targets set the trials up."""
    first, limits = controllers[0], stage.rig.limits
    conditions = list(_conditions(stage, first, size))
    commands = np.random.default_rng(TARGET_SEED).uniform(
        limits.minimum, limits.maximum, (size.targets, len(limits.span))
    )
    progress(0.0, "Photographing targets")
    poses = [stage.pose(command) for command in commands]
    lines = [pose.line if pose.line is not None else first.read_target(pose.view).discs for pose in poses]
    for number, condition in enumerate(conditions):
        progress((number + 1) / (len(conditions) + 3), condition.name.capitalize())
        if any(line is None for line in lines) and (condition.name == DRAWINGS or "hidden" in condition.name):
            continue
        shapes = [np.empty(0) if line is None else line for line in lines]
        targets = poses[: size.few] if condition.filler else poses
        if condition.name == DRAWINGS:
            targets = [_drawing(first, index, line, poses[index]) for index, line in enumerate(shapes)]
        elif condition.own_targets:
            targets = [stage.pose(command, **condition.options) for command in commands]
        for controller in controllers:
            if controller.method != "broyden" or condition.name in (PHOTOGRAPHS, DRAWINGS):
                scores = [
                    _trial(stage, controller, condition, index, pose, shapes[index], size.seconds)
                    for index, pose in enumerate(targets)
                ]
                results.scores.setdefault(condition.name, {})[controller.method] = scores
                results.add(condition.name, controller.method, summarise(scores))

    progress((len(conditions) + 1) / (len(conditions) + 3), "Repeating and holding")
    for controller in controllers if size.repeated else []:
        results.add("ten repeats", controller.method, _repeats(stage, controller, poses[: size.repeated], size.seconds))
    if size.hold_s:
        results.add(f"holding for {size.hold_s:g} s", first.method, _hold(stage, first, poses[0], size))
    results.add("from a 1080p camera", first.method, _full_hd(stage, first, poses[0], size.seconds))
    if first.method != "paper":
        results.add("all hidden", first.method, _hidden(stage, first, poses[0], size.seconds))


def _conditions(stage: Stage, controller: Controller, size: Size) -> Iterator[Condition]:
    def shifted(px: float) -> Spoiler:
        return lambda trial, _: disturbances.moved_camera(px, 2.4 * trial, 0)  # the golden angle spreads the directions

    def turned(degrees: float) -> Spoiler:
        return lambda trial, _: disturbances.moved_camera(0, 0, degrees * (-1) ** trial)

    def quarter(trial: int, line: np.ndarray) -> Disturbance:
        return disturbances.boxed(line, 0.75 * (trial % 5) / 4, 0.25, controller.arm_width_px)

    conditions = [Condition(PHOTOGRAPHS), Condition(DRAWINGS)]
    conditions += [Condition(f"shifted {px} px", shifted(px), filler=px != 15) for px in (5, 15, 30, 50)]
    conditions += [Condition(f"turned {deg}°", turned(deg), filler=deg != 6) for deg in (3, 6)]
    conditions += [Condition("a quarter hidden", quarter), Condition("light 60%", lambda *_: disturbances.dimmed(0.6))]
    simulator = stage.rig.settings.simulator
    factory = simulator_class(simulator.name) if simulator else None
    if isinstance(factory, type) and issubclass(factory, SimulatedArm):
        conditions += [Condition(f"stiffness {k}%", None, {"stiffness": k / 100}, filler=k != 70) for k in (90, 80, 70)]
        strength = [1.0, 0.7] + [1.0] * (stage.rig.settings.actuators.channels - 2)
        conditions.append(Condition("tip load 30%", None, {"tip_load": 0.3}, own_targets=True))
        conditions.append(Condition("one channel at 70%", None, {"strength": strength}, own_targets=True))
    return (each for each in conditions if size.few or not each.filler)


def _drawing(controller: Controller, index: int, line: np.ndarray, pose: Pose) -> Pose:
    random = np.random.default_rng([TARGET_SEED, index])
    picture, stroke = disturbances.drawn(controller, line, random)
    return Pose(picture, picture, None if pose.line is None else stroke)


def _trial(
    stage: Stage, controller: Controller, condition: Condition, index: int, pose: Pose, line: np.ndarray, seconds: float
) -> Score:
    disturbance = condition.spoiler(index, line) if condition.spoiler else None
    try:
        target = controller.read_target(pose.view)
    except DataError as error:
        raise RigError(f"A target of the experiment '{condition.name}' could not be read. {error}") from None
    trace = stage.reach(controller, target, seconds, disturbance, **condition.options)
    return score(trace, pose, controller.template, stage.rig.period_s)


def _repeats(stage: Stage, controller: Controller, poses: list[Pose], seconds: float) -> dict[str, float]:
    spreads = []
    for pose in poses:
        target = controller.read_target(pose.view)
        ends = [controller.scale.share(stage.reach(controller, target, seconds).ticks[-1].command) for _ in range(10)]
        spreads.append(np.std(ends, axis=0, ddof=1).max())
    return {"worst_channel_sigma": float(max(spreads))}


def _hold(stage: Stage, controller: Controller, pose: Pose, size: Size) -> dict[str, float]:
    trace = stage.reach(controller, controller.read_target(pose.view), size.seconds + size.hold_s)
    settled = round(size.seconds / stage.rig.period_s)
    commands = controller.scale.share(np.array([tick.command for tick in trace.ticks[settled:]]))
    late = commands[len(commands) // 2 :]  # by then creep has ended, so any change is drift or hunting
    figures = {"late_command_range": float(np.ptp(late, axis=0).max())}
    if pose.line is not None:
        errors = [centre_line_error(line, pose.line) for line in trace.lines[settled:]]
        figures |= {"centre_line_px": float(np.mean(errors)), "worst_px": max(errors)}
    return figures


def _full_hd(stage: Stage, controller: Controller, pose: Pose, seconds: float) -> dict[str, float]:
    """Each tick also scales a whole frame of that size, which is the dearest crop."""
    scaling_s = []

    def scale_a_frame(view: np.ndarray) -> np.ndarray:
        frame = cv2.resize(view, (1920, 1080))
        scaling_s.append(timeit.timeit(lambda: to_view(frame, View()), number=1))
        return view

    trace = stage.reach(controller, controller.read_target(pose.view), seconds, scale_a_frame)
    return {"tick_ms": 1e3 * (float(np.median(scaling_s)) + trace.tick_s)}


def _hidden(stage: Stage, controller: Controller, pose: Pose, seconds: float) -> dict[str, float]:
    """Half way through, a box covers everything but the picture's rim."""
    calls, height, width = itertools.count(), *pose.view.shape[:2]
    half = round(seconds / 2 / stage.rig.period_s)
    box = disturbances.boxed(np.array([[8.0, 8.0], [width - 9, height - 9]]), 0, 1, 0)
    trace = stage.reach(
        controller, controller.read_target(pose.view), seconds, lambda view: box(view) if next(calls) >= half else view
    )
    covered = trace.ticks[half:]
    commands = controller.scale.share(np.array([tick.command for tick in covered]))
    said = np.mean([tick.status == HIDDEN for tick in covered])
    return {
        "said_so": float(said),
        "command_range": float(np.ptp(commands, axis=0).max()),
        "refused": bool(trace.refusal),
    }
