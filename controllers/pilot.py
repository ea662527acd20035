"""An open rig as an operator has it: one thread that drives it, a latch, and what it last saw."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, cast

import numpy as np

from shapepilot.controllers.jobs import Job, Progress, explain
from shapepilot.controllers.loop import Policy, Run, run_loop, run_preview
from shapepilot.controllers.manual import Relay, Sway
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.plant import Disarmed, Frame, Plant, open_plant
from shapepilot.hardware.recording import Tick
from shapepilot.hardware.rig import Rig

log = logging.getLogger(__name__)

HISTORY_S = 20.0
CLOSING_S = 10.0  # a stuck driver must not keep the program alive; the arm has been disarmed by then
IDLE, CONNECTING, REACH, MANUAL = "idle", "connecting", "reach", "manual"


class Pilot:
    """Any thread may call it, and only `release` and `close` wait. Failures latch, and go to the log as errors.

    `activity` is IDLE, CONNECTING, or the kind of the run. Between runs the camera is shown and nothing is recorded.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.simulated = rig.settings.simulator is not None
        self.plant: Plant | None = None
        self.activity = IDLE
        self.policy: Policy | None = None
        self.frame: Frame | None = None
        self.history: deque[Tick] = deque(maxlen=round(HISTORY_S / rig.period_s) + 1)  # of the latest run
        self.runs = 0  # how many have ended
        self.stops = 0  # how often it has been stopped, so that a start that was slow in coming can be dropped
        self.forbidden = ""  # why only reaching may move the arm
        self._latched = not self.simulated
        self._swaying = self.simulated
        self._seen_s: deque[float] = deque(maxlen=12)
        self._turn = threading.Condition()
        self._current: Job | None = None
        self._next: Job | None = None
        self._relay: tuple[Relay, Job] | None = None  # of the latest run
        self._closing = False
        self._held = ExitStack()
        self._held.enter_context(hold_rig(rig))
        self.connect()
        self._thread = threading.Thread(target=self._serve, name="pilot", daemon=True)
        self._thread.start()

    @property
    def armed(self) -> bool:
        plant = self.plant
        return plant is not None and plant.armed and not self._latched and not self.connecting

    @property
    def connecting(self) -> bool:
        return self.activity == CONNECTING

    @property
    def running(self) -> bool:
        return self.activity not in (IDLE, CONNECTING)

    @property
    def command(self) -> np.ndarray:
        """The last command of the current run, or the rest command between runs."""
        latest = self.latest
        return latest.command if latest and self.running else self.rig.limits.rest

    @property
    def latest(self) -> Tick | None:
        return next(reversed(self.history.copy()), None)

    @property
    def frame_size(self) -> tuple[int, int] | None:
        frame = self.frame
        return frame.image.shape[1::-1] if frame else None

    @property
    def rate_hz(self) -> float:
        """Frames a second on the wall clock, falling to zero if the loop has stalled."""
        seen = list(self._seen_s)
        if len(seen) < 2:
            return 0.0
        overdue_s = time.perf_counter() - seen[-1] - self.rig.period_s
        return 1 / max(float(np.median(np.diff(seen))), overdue_s, 1e-6)

    def connect(self) -> None:
        """Open the camera or the simulator. Real valves stay unarmed."""
        self._submit(CONNECTING, self._connect)

    def arm(self) -> None:
        """Lift the latch, reconnecting whatever was lost. Nothing moves until a run is started."""
        with self._turn:
            if not self.armed:
                self._latched = False
                self.connect()

    def stop(self) -> None:
        """Bring the arm to rest, and refuse runs until armed again."""
        with self._turn:
            self._latched, self._swaying = True, False
            self.stops += 1
            self.finish()
        if plant := self.plant:
            plant.disarm()

    def finish(self) -> None:
        """End the run, at rest, and stay armed."""
        with self._turn:
            if not self.connecting:
                self._submit(IDLE, None)

    def stop_swaying(self) -> None:
        with self._turn:
            if self._swaying and not self.connecting:
                self._swaying = False
                self.finish()

    def forbid_blind_runs(self, reason: str) -> None:
        """End and refuse every run but reaching, which alone sees where the arm goes. With no reason, allow them."""
        with self._turn:
            self.forbidden = reason
            if reason:
                self.stop_swaying()
            if reason and self.running and self.activity != REACH:
                log.warning("%s", reason)
                self.finish()

    def start(self, policy: Policy, real_time: bool = True, watch: Callable[[Tick], None] | None = None) -> Job:
        """Run `policy` in place of whatever is running. `watch` is called from the loop's thread.

        The sliders and reaching take over each other's run, so that the arm is not vented between them.
        """
        kind, relay = policy.details["kind"], Relay(policy)

        def seen(tick: Tick) -> None:
            self.history.append(tick)
            if watch:
                watch(tick)

        def run(plant: Plant, progress: Progress, stop: threading.Event) -> Run:
            return run_loop(self.rig, plant, relay, real_time=real_time, stop=stop, watch=seen)

        with self._turn:
            if self._relay and {kind, self.activity} == {MANUAL, REACH} and self._relay[0].can_record(policy):
                self._check_free(kind)
                self._relay[0].policy, self.activity = policy, kind
            else:
                self._relay = relay, self.perform(kind, run)
            self.policy = policy
            return self._relay[1]

    def perform(self, kind: str, work: Callable[..., Any]) -> Job:
        """Lend the armed plant to `work(plant, progress=…, stop=…)`, which runs the loop itself."""

        def lend(progress: Progress, stop: threading.Event) -> Any:
            log.info("Started: %s.", kind)
            self.history.clear()
            try:
                return None if stop.is_set() else work(self.plant, progress=progress, stop=stop)
            except Disarmed:  # Stop was pressed just as the run began
                return None
            finally:
                self.runs += 1
                log.info("Ended: %s.", kind)

        with self._turn:
            self._check_free(kind)
            self._swaying = False
            return self._submit(kind, lend)

    def release(self) -> None:
        """Stop, and let go of the camera and the port until `connect`."""
        if not self.simulated:
            self.stop()
        self._submit(CONNECTING, lambda **_: self._disconnect()).ended.wait(CLOSING_S)

    def close(self) -> None:
        with self._turn:
            self._closing = True
            self._submit(IDLE, None)
        self.stop()
        self._thread.join(CLOSING_S)
        self._held.close()

    def _check_free(self, kind: str) -> None:
        if not self.armed:
            raise RigError("The arm is stopped: press Arm first.")
        if self.forbidden and kind != REACH:
            raise RigError(self.forbidden)

    def _submit(self, activity: str, work: Callable[..., Any] | None) -> Job:
        job = Job(work or self._idle)
        with self._turn:
            if self._current:
                self._current.stop.set()
            if self._next:
                self._next.ended.set()
            self._next, self.activity, self.policy = job, activity, None
        return job

    def _serve(self) -> None:
        while True:
            with self._turn:
                if self._closing:
                    break
                if self._next is None:
                    self.activity, self.policy = IDLE, None
                job = self._current = self._next or Job(self._idle)
                self._next, previewing = None, self.activity == IDLE
            job.run()
            if job.problem:
                log.error("%s", job.problem)
                self.stop()
                if previewing:
                    self._disconnect()
        self._disconnect()

    def _idle(self, progress: Progress, stop: threading.Event) -> None:
        if self.plant is None:
            stop.wait()
        elif self._swaying:
            self._sway(self.plant, stop)
        else:
            run_preview(self.rig, self.plant, stop, lambda tick: None)

    def _sway(self, plant: Plant, stop: threading.Event) -> None:
        """A simulated arm opens moving. This is not a run of the operator's, so it is not recorded."""
        with suppress(Disarmed):
            run_loop(self.rig, plant, Sway(self.rig.limits), real_time=True, record=False, stop=stop)
        self._swaying = False

    def _connect(self, progress: Progress, stop: threading.Event) -> None:
        if self.plant is None:
            self.plant = cast(Plant, _Watched(open_plant(self.rig), self._saw))
        if not self._latched:
            self.plant.arm()
        if self._latched:  # also if the operator pressed Stop while the port was opening
            self.plant.disarm()

    def _disconnect(self) -> None:
        plant, self.plant, self.frame = self.plant, None, None
        try:
            if plant:
                plant.close()
        except Exception as error:
            log.error("%s", explain(error))

    def _saw(self, frame: Frame) -> None:
        self.frame = frame
        self._seen_s.append(time.perf_counter())


class _Watched:
    """A plant whose frames are also shown, whoever is running the loop."""

    def __init__(self, plant: Plant, saw: Callable[[Frame], None]) -> None:
        self._plant, self._saw = plant, saw

    def observe(self) -> Frame:
        frame = self._plant.observe()
        self._saw(frame)
        return frame

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plant, name)
