"""Timing the control loop as an operator uses it: in the open window, reaching for targets, and recording."""

import itertools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from shapepilot.app.stand_in import StandIn
from shapepilot.app.window.launch import show_window
from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.driving import Interrupted
from shapepilot.controllers.timing import Timing
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import RIG_FILE, Rig, parse_settings

TARGETS = 6
TARGET_EVERY_S = 5.0
# The same motion whatever the rate, and gentle enough for a real arm.
POSING = BabblePlan(minutes=0.1, amplitude=0.7, dwell_s=1.0)


def time_loop(rig: Rig, rate_hz: float, seconds: float, progress: Callable[[float], None]) -> Timing:
    """Photograph the arm in a few poses, then reach for them in turn."""
    tables = rig.settings.model_dump()
    tables["control"]["rate_hz"] = rate_hz
    rig = Rig(rig.folder, parse_settings(tables, rig.folder / RIG_FILE))
    with tempfile.TemporaryDirectory() as scratch:
        window = show_window(Path(scratch, "window.ini"))
        with window.closed_at_the_end():
            window.adopt(rig)
            seconds = _operate(StandIn(window), seconds, progress)
    return Timing.of(rate_hz, Recording(max(rig.recordings.glob("*_reach.mcap"))).late_s, seconds)


def _operate(operator: StandIn, seconds: float, progress: Callable[[float], None]) -> float:
    """Returns how long the reaching lasted on the wall clock."""
    window, pilot, aiming, wait = operator.window, operator.pilot, operator.aiming, operator.wait
    operator.wait_for_the_model()
    pilot.arm()
    wait(lambda: pilot.armed)
    views: list[np.ndarray] = []
    wait(pilot.start(Babble(pilot.rig.limits, POSING), watch=lambda tick: views.append(tick.view)).ended.is_set)
    if not pilot.armed:
        raise Interrupted("The benchmark was stopped: the arm is at rest.")
    photographs = itertools.cycle(views[:: -(len(views) // TARGETS)][:TARGETS])
    aiming.aim(next(photographs))
    wait(lambda: aiming.target or aiming.unreadable)
    if aiming.unreadable:
        raise RigError(aiming.unreadable)
    aiming.start()
    began_s = time.perf_counter()
    for until_s in np.minimum(np.arange(0, seconds, TARGET_EVERY_S) + TARGET_EVERY_S, seconds):
        wait(lambda: time.perf_counter() - began_s >= until_s or not aiming.reaching)  # noqa: B023
        if not aiming.reaching:
            window.refresh()
            raise RigError(window.messages.error.text() or "The benchmark was stopped: the arm is at rest.")
        aiming.aim(next(photographs))
        progress(until_s / seconds)
    pilot.finish()
    return time.perf_counter() - began_s
