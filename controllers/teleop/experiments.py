"""The experiments behind the figures in docs/teleoperation.md, on the simulated STIFF-FLOP."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation, run_loop
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import OUT_OF_REACH, STALLED, STOPPED_SHORT, Reach
from shapepilot.controllers.teleop import scenes
from shapepilot.controllers.teleop.goals import Goal
from shapepilot.controllers.teleop.jogging import heading_deg
from shapepilot.controllers.teleop.resolving import Resolver
from shapepilot.controllers.teleop.scenes import Filmed, Scene, true_line
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import SimulatedPlant
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape.discs import centre_line_error

SWEEP_S, TIP_SPEED_PX_S = 15.0, 10.0
REACH_S, DETOUR_S = 4.0, 20.0
REACHED_PX, TRESPASS_PX = 1.0, 1.0
Script = Callable[[Reach, Filmed], Iterator[None]]


@dataclass(frozen=True)
class Passage:
    """One keep-out scene."""

    refused: bool  # as too near the resting arm; it is run all the same, but not counted reached
    error_px: float
    seconds: float
    depth_px: float  # the deepest that the true arm went into the zone; negative if it stayed clear
    homeward_depth_px: float
    said_so: bool
    slowest_tick_s: float


class _Scripted:
    """A reach that a generator steers, one tick a `yield`."""

    def __init__(self, reach: Reach, script: Iterator[None]) -> None:
        self.details, self._reach, self._script = reach.details, reach, script
        self.slowest_s = 0.0

    def decide(self, observation: Observation) -> Decision | None:
        if next(self._script, True):
            self._reach.come_home()
        began = time.thread_time()
        decision = self._reach.decide(observation)
        self.slowest_s = max(self.slowest_s, time.thread_time() - began)
        return decision


class Experiments:
    """`seed` picks the trials, and each has its own camera noise. `options` alter the arm, but not its model."""

    def __init__(self, rig: Rig, seed: int, **options: Any) -> None:
        view, simulator = rig.settings.view, rig.settings.simulator
        if simulator is None or simulator.name != "stiff-flop" or view.crop or view.rotation:
            raise RigError(
                "This benchmark needs the true arm: give it a stiff-flop rig with no crop, or leave out --rig."
            )
        self.rig, self._seed, self._options = rig, seed, options
        self.resolver = Resolver(load_controller(rig, "local-ik"))

    def tracking(self, trial: int, lead: bool = True, speed_px_s: float = TIP_SPEED_PX_S) -> np.ndarray:
        """The centre-line error at each tick, against that tick's target, from when the sweep begins."""
        lines = scenes.sweep_of_lines(self.rig, self._random(1, trial), SWEEP_S, speed_px_s)
        errors = []

        def script(reach: Reach, arm: Filmed) -> Iterator[None]:
            reach.aim(target := self.resolver.target(Goal(line=lines[0])))
            yield from self.wait(REACH_S)
            for line in lines:
                errors.append(centre_line_error(true_line(arm), line))
                reach.aim(target := self.resolver.target(Goal(line=line), near=target.state, moving=lead))
                yield

        self.run(script, trial)
        return np.array(errors)

    def tip(self, trial: int, directed: bool) -> tuple[float, float]:
        """How far the tip ends from its target, in pixels, and from its direction, in degrees."""
        line = scenes.posed_line(self.rig, scenes.random_command(self.rig, self._random(2, trial)))
        misses = []

        def script(reach: Reach, arm: Filmed) -> Iterator[None]:
            reach.aim(self.resolver.target(Goal(tip=line[-1], direction_deg=heading_deg(line) if directed else None)))
            yield from self.wait(REACH_S)
            end = true_line(arm)
            turn = (heading_deg(end) - heading_deg(line) + 180) % 360 - 180
            misses.extend([float(np.linalg.norm(end[-1] - line[-1])), abs(turn)])

        self.run(script, trial)
        return misses[0], misses[1]

    def ghost_times_s(self, trial: int) -> list[float]:
        """Processor time from a goal to its nearest shape: for a growing stroke, then for each kind of target."""
        line = scenes.posed_line(self.rig, scenes.random_command(self.rig, self._random(3, trial)))
        goals = [Goal(part=line[:end]) for end in range(2, len(line), 3)]
        goals += [Goal(line=line), Goal(tip=line[-1]), Goal(tip=line[-1], direction_deg=heading_deg(line))]
        wall = scenes.wall_before(line, self._random(3, trial)) if trial % 2 else None
        keep_out, near, times_s = self.resolver.keep_out([wall] if wall else []), None, []
        self.resolver.target(goals[0], keep_out)
        for goal in goals:
            began = time.thread_time()
            near = self.resolver.target(goal, keep_out, near, moving=True).state
            times_s.append(time.thread_time() - began)
        return times_s

    def scene(self, trial: int, way_round: bool) -> Scene:
        """Odd trials start from a random shape. A way round is one that the true arm has taken, by another shape."""
        random = self._random(4 + way_round, trial)
        while True:
            start, via, goal = (scenes.random_command(self.rig, random) for _ in range(3))
            if way_round:
                lines, spared = scenes.witness(self.rig, [start, via, goal][1 - trial % 2 :])
                first = lines[0] if trial % 2 else None
                direct = self._direct_sweep(first, lines[-1], trial)
                if zone := scenes.zone_across(direct, spared, random):
                    return Scene(first, lines[-1], zone, True)
            elif zone := scenes.wall_before(line := scenes.posed_line(self.rig, goal), random):
                return Scene(None, line, zone, False)

    def passage(self, scene: Scene, trial: int) -> Passage:
        """From rest to the start, on to the goal and home again, with the zone in force throughout."""
        keep_out, found = self.resolver.keep_out([scene.zone]), {}

        def script(reach: Reach, arm: Filmed) -> Iterator[None]:
            arm.filming, reach.keep_out = True, keep_out
            for line in [scene.goal] if scene.start is None else [scene.start, scene.goal]:
                reach.aim(self.resolver.target(Goal(line=line), keep_out))
                for tick, _ in enumerate(self.wait(DETOUR_S)):
                    yield
                    found["seconds"] = tick * self.rig.period_s
                    if tick > 3 and reach.arrived:
                        break
                yield from self.wait(1.0)
            found["error_px"] = centre_line_error(true_line(arm), scene.goal)
            found["depth_px"] = scenes.depth_px(arm.swept, scene.zone)
            found["ticks"] = len(statuses)
            arm.swept[:] = 0

        statuses: list[str] = []
        arm, slowest_s = self.run(script, trial, statuses)
        arm.step(self.rig.limits.rest, 2.0)
        said_so = statuses[int(found.pop("ticks")) - 1] in (STOPPED_SHORT, STALLED, OUT_OF_REACH)
        homeward = scenes.depth_px(arm.swept, scene.zone)
        return Passage(
            not self.resolver.rests_clear(keep_out),
            **found,
            homeward_depth_px=homeward,
            said_so=said_so,
            slowest_tick_s=slowest_s,
        )

    def _direct_sweep(self, start: np.ndarray | None, goal: np.ndarray, trial: int) -> np.ndarray:
        """What the arm sweeps when this controller knows of no zone."""
        sweeps = []

        def script(reach: Reach, arm: Filmed) -> Iterator[None]:
            if start is not None:
                reach.aim(self.resolver.target(Goal(line=start)))
                yield from self.wait(2.0)
            arm.filming = True
            reach.aim(self.resolver.target(Goal(line=goal)))
            yield from self.wait(1.5)
            sweeps.append(arm.swept.copy())

        self.run(script, trial)
        return sweeps[0]

    def run(self, script: Script, trial: int, statuses: list[str] | None = None) -> tuple[Filmed, float]:
        arm, reach = (
            Filmed(seed=1000 * self._seed + trial + 1, **self._options),
            Reach(self.rig, self.resolver.controller),
        )
        arm.filming, told = False, [] if statuses is None else statuses
        policy = _Scripted(reach, script(reach, arm))
        run_loop(
            self.rig, SimulatedPlant(arm, self.rig), policy, record=False, watch=lambda tick: told.append(tick.status)
        )
        return arm, policy.slowest_s

    def wait(self, seconds: float) -> list[None]:
        return [None] * round(seconds / self.rig.period_s)

    def _random(self, experiment: int, trial: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, experiment, trial])
