"""For a lab's own scripts: open a rig, reach a target, read the result, stream targets. See docs/python-api.md."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from shapepilot.controllers.driving import drive
from shapepilot.controllers.loop import Decision, Observation, run_loop
from shapepilot.controllers.shape.controller import REACHABLE_PX, Target
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import check_seconds
from shapepilot.controllers.teleop.files import read_programme, write_programme
from shapepilot.controllers.teleop.goals import Goal, Pin, Programme, Step, Zone
from shapepilot.controllers.teleop.playing import BLIND_TRAVEL_S, MAX_TRAVEL_S, Player
from shapepilot.controllers.teleop.resolving import RESTS_IN_A_ZONE, Resolver
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Plant
from shapepilot.hardware.recording import Tick
from shapepilot.hardware.rig import Rig, open_rig
from shapepilot.models.errors import DataError

__all__ = ["Arm", "DataError", "Goal", "Pin", "Programme", "Result", "RigError", "Step", "Zone", "connect"]

SETTLE_S = 1.0  # after arriving, for the last few tenths of a pixel


@dataclass(frozen=True)
class Result:
    time_s: float
    reached: bool | None  # within 1.5 px; None if the method cannot tell
    error_px: float | None
    otsu_error: float | None
    status: str  # why the target was not met, or ""
    line: np.ndarray | None  # the centre line as seen, (16, 2) from base to tip; local IK alone
    command: np.ndarray  # in the rig's unit
    view: np.ndarray  # BGR

    @property
    def tip(self) -> np.ndarray | None:
        return None if self.line is None else self.line[-1]


class Arm:
    """One run. Between calls a real arm holds its last target, and a simulated one's time stands still."""

    def __init__(self, rig: Rig, resolver: Resolver, plant: Plant, stop: threading.Event) -> None:
        controller = resolver.controller
        self.size, self.base, self.period_s = controller.template.shape[1::-1], controller.base_px, rig.period_s
        self.recording: Path | None = None  # once the arm is closed
        self._rig, self._resolver, self._stop = rig, resolver, stop
        self._frame_size = plant.observe().image.shape[1::-1] if rig.settings.view.crop else None
        self._player = Player(rig, controller)
        self._pacer = _Pacer(self._player, plant.simulated)
        self._zones: tuple[Zone, ...] = ()
        self._thread = ThreadPoolExecutor(1, "loop")
        self._run = self._thread.submit(run_loop, rig, plant, self._pacer, stop=stop, watch=self._pacer.watch)
        self._run.add_done_callback(lambda _: self._pacer.release())

    def reach(self, target: Goal | np.ndarray | str | PathLike[str], seconds: float | None = None) -> Result:
        """Go to a goal, a picture or a file's one target. Returns once the arm has settled, or after `seconds`."""
        if seconds is not None:
            check_seconds(self._rig, seconds)
        self._player.aim(self._target(self._goal(target)))
        return self._settle(SETTLE_S) if seconds is None else self.hold(seconds)

    def stream(self, targets: Iterable[Goal | np.ndarray]) -> Iterator[Result]:
        """Follow a moving target, one a tick, and yield each tick's result. The arm moves as this is iterated."""
        for each in targets:
            last = self._player.target
            self._player.aim(self._target(self._goal(each), last.state if last else None))
            yield self._tick()

    def hold(self, seconds: float) -> Result:
        """Stay at the last target, or at rest."""
        for _ in range(round(seconds / self.period_s) - 1):
            self._tick()
        return self._tick()

    def play(self, programme: Programme | str | PathLike[str]) -> Iterator[Result]:
        """Add a sequence's zones to those in force, and yield each target's result after its hold."""
        programme = self._programme(programme)
        targets = [(self._target(step), step.hold_s) for step in programme.targets]
        rounds = 0
        while targets and rounds != programme.repeat:
            rounds += 1
            for target, hold_s in targets:
                self._player.aim(target)
                yield self._settle(SETTLE_S if hold_s is None else hold_s)

    def keep_out(self, *zones: Zone) -> None:
        """Put these zones in place of those in force. They bind until the arm is back at rest."""
        keep_out = self._resolver.keep_out(zones)
        if not self._resolver.rests_clear(keep_out):
            raise RigError(RESTS_IN_A_ZONE)
        self._zones, self._player.keep_out = zones, keep_out

    def nearest(self, goal: Goal) -> np.ndarray:
        """The centre line (16, 2) of the nearest shape that the arm can take. Nothing moves."""
        self._resolver.require("tell which shapes are within reach")
        nearest = self._target(goal).nearest
        assert nearest is not None
        return nearest[:, :2]

    def save(self, path: str | PathLike[str], programme: Programme) -> None:
        """Write a target file that `shapepilot reach` and the gallery take."""
        write_programme(Path(path), programme, self.size)

    def stop(self) -> None:
        """Vent at once, whatever the zones. Safe from any thread."""
        self._stop.set()
        self._pacer.release()

    def close(self) -> None:
        """Come to rest, round the zones. Leaving the `with` block does this."""
        self._player.come_home()
        self._pacer.release()
        try:
            self.recording = self._run.result().recording
        finally:
            self._stop.set()
            self._thread.shutdown()

    def _settle(self, hold_s: float) -> Result:
        for _ in range(round((MAX_TRAVEL_S if self._player.local else BLIND_TRAVEL_S) / self.period_s)):
            self._tick()
            if self._pacer.arrived:
                break
        return self.hold(hold_s)

    def _programme(self, source: Programme | str | PathLike[str]) -> Programme:
        programme = source if isinstance(source, Programme) else read_programme(Path(source), self.size)
        if added := [zone for zone in programme.keep_out if zone not in self._zones]:
            self.keep_out(*self._zones, *added)
        return programme

    def _goal(self, target: Goal | np.ndarray | str | PathLike[str]) -> Goal:
        if isinstance(target, Goal):
            return target
        if isinstance(target, np.ndarray):
            return Goal(picture=target)
        steps = self._programme(target).targets
        if len(steps) != 1:
            raise RigError(f"{target} holds {len(steps)} targets, not one: give it to `play`.")
        return steps[0]

    def _target(self, goal: Goal, near: np.ndarray | None = None) -> Target:
        return self._resolver.target(goal, self._player.keep_out, near, near is not None, self._frame_size)

    def _tick(self) -> Result:
        if result := self._pacer.next_result():
            return result
        self._run.result()  # raises whatever ended the run
        raise RigError("The run has been stopped, and the arm is at rest: connect again to go on.")


class _Pacer:
    """Stands between the script's thread and the loop's, and holds a simulator's loop until a tick is wanted."""

    def __init__(self, player: Player, simulated: bool) -> None:
        self.details, self.arrived = player.details, False
        self._player, self._simulated = player, simulated
        self._turn = threading.Condition()
        self._begun = self._done = self._wanted = 0
        self._released = False
        self._result: Result | None = None

    def decide(self, observation: Observation) -> Decision | None:
        with self._turn:
            self._turn.wait_for(lambda: not self._simulated or self._released or self._wanted > self._begun)
            self._begun += 1
        return self._player.decide(observation)

    def watch(self, tick: Tick) -> None:
        local, error = self._player.local, tick.measures.get("shape_error_px")
        reached = None if error is None and local is None else error is not None and error <= REACHABLE_PX
        line = None if local is None or local.discs is None else local.discs[:, :2].copy()
        otsu = tick.measures.get("otsu_error")
        with self._turn:
            self._result = Result(tick.time_s, reached, error, otsu, tick.status, line, tick.command.copy(), tick.view)
            self._done, self.arrived = self._begun, self._player.arrived
            self._turn.notify_all()

    def next_result(self) -> Result | None:
        """Of the first tick to begin from now; None if the run has ended."""
        with self._turn:
            self._wanted = self._begun + 1
            self._turn.notify_all()
            self._turn.wait_for(lambda: self._done >= self._wanted or self._released)
            return self._result if self._done >= self._wanted else None

    def release(self) -> None:
        with self._turn:
            self._released = True
            self._turn.notify_all()


@contextmanager
def connect(rig: str | PathLike[str] | None = None, method: str | None = None) -> Iterator[Arm]:
    """Open and arm a rig, by default your copy of the demo. However the block is left, the arm ends at rest."""
    opened = open_rig(None if rig is None else Path(rig))
    resolver = Resolver(load_controller(opened, method))
    resolver.prepare()
    with drive(opened) as (plant, stop):
        arm = Arm(opened, resolver, plant, stop)
        try:
            yield arm
        except KeyboardInterrupt:
            arm.stop()
            raise
        finally:
            arm.close()
