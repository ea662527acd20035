"""A camera and serial valves, with the arming latch and the watch on a stalled loop."""

import atexit
import math
import sys
import threading
import time

import numpy as np

from shapepilot.hardware.cameras import Feed, lasting_source
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Disarmed, Frame
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.valves import ValveDriver, open_valves
from shapepilot.hardware.valves.line import UNPROTECTED
from shapepilot.hardware.valves.port import identified

WATCH_EVERY_S = 0.05


def clock_s() -> float:
    """A steady clock that runs on while the computer sleeps."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class RealPlant:
    simulated = False

    def __init__(self, rig: Rig) -> None:
        camera, valves = rig.settings.camera, rig.settings.valves
        assert camera is not None and valves is not None
        self.armed = False
        self.unprotected = UNPROTECTED if valves.driver == "line" else ""
        self.camera = Feed(camera, rig.folder, rig.settings.safety.stale_frame_s)
        self.shows_arm = not self.camera.is_file
        if isinstance(camera.source, int):  # a replug may change the index
            camera = camera.model_copy(update={"source": lasting_source(camera.source)})
        self._rig, self._camera_settings, self._valve_settings = rig, camera, valves
        self._stall_s = max(rig.settings.safety.stall_s, 2 * rig.period_s)
        self._valves: ValveDriver | None = None
        self._lock = threading.Lock()  # one thread at a time speaks to the valves
        self._command: np.ndarray | None = None  # None at rest
        self._sent_s = -math.inf
        self._untold: str | None = None  # a failure that the loop has yet to hear of
        self._disarmings = 0
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="stall watch", daemon=True).start()
        atexit.register(self.disarm)  # for a script that never closes it

    @property
    def link(self) -> str:
        if self._valves is None:
            return "not connected until armed"
        return self._valves.link if self._valves.port.is_open else f"{self._valves.port.name}, disconnected"

    @property
    def rested_s(self) -> float:
        return clock_s() - self._sent_s

    def arm(self) -> None:
        disarmings = self._disarmings
        try:
            self.camera.newest()
        except RigError:
            self.camera.close()
            self.camera = Feed(self._camera_settings, self._rig.folder, self._rig.settings.safety.stale_frame_s)
        if self._valves is None or not self._valves.port.is_open:
            self._valve_settings = identified(self._valve_settings)
            self._valves = open_valves(self._rig, self._valve_settings)
        with self._lock:
            self._untold = None
            self.armed = disarmings == self._disarmings  # a stop pressed while connecting wins

    def disarm(self) -> None:
        with self._lock:
            self._disarmings += 1
            self._halt()

    def observe(self) -> Frame:
        with self._lock:
            self._check_for_stall()  # after a sleep the picture is stale too, but this is the cause
            self._tell()
        return self.camera.newest()

    def send(self, command: np.ndarray) -> None:
        with self._lock:
            self._check_for_stall()
            self._tell()
            if not self.armed or self._valves is None:
                raise Disarmed
            limits = self._rig.limits
            previous = limits.rest if self._command is None else self._command
            self._command, self._sent_s = limits.apply(command, previous, self._rig.period_s), clock_s()
            try:
                self._valves.send(self._command)
            except RigError:
                self._halt()
                raise

    def rest(self) -> None:
        with self._lock:
            self._send_rest()
            self._tell()

    def idle(self) -> None:
        """Nothing is sent between runs."""

    def close(self) -> None:
        self.disarm()
        atexit.unregister(self.disarm)
        self._closed.set()
        if self._valves:
            self._valves.port.close()
        self.camera.close()
        self._tell()

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_EVERY_S):
            with self._lock:
                self._check_for_stall()

    def _check_for_stall(self) -> None:
        if self._command is not None and self.rested_s > self._stall_s:
            self._untold = (
                f"The control loop stalled for over {self._stall_s:g} s, or the computer slept, so the arm was "
                "brought to rest: close heavy programs, keep the computer awake and arm again."
            )
            self._halt()

    def _halt(self) -> None:
        self.armed = False
        if self._command is not None:
            self._send_rest()

    def _send_rest(self) -> None:
        self._command = None
        if self._valves and self._valves.port.is_open:
            try:
                self._valves.rest()
            except RigError as error:
                self.armed, self._untold = False, str(error)

    def _tell(self) -> None:
        message, self._untold = self._untold, None
        if message:
            raise RigError(message)
