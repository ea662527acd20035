"""Timing the control loop as an operator uses it: in the open window, reaching for targets, and recording."""

import gc
import itertools
import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from shapepilot.app.window.shell import MainWindow
from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.driving import Interrupted, on_ending_signals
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
    _application = QApplication.instance() or QApplication(["shapepilot"])
    window = MainWindow(rig)
    window.show()
    try:
        with on_ending_signals(lambda _: QTimer.singleShot(0, window.close)):
            seconds = _operate(window, seconds, progress)
    finally:
        window.close()
    return Timing.of(rate_hz, Recording(max(rig.recordings.glob("*_reach.mcap"))).late_s, seconds)


def _operate(window: MainWindow, seconds: float, progress: Callable[[float], None]) -> float:
    """Returns how long the reaching lasted on the wall clock."""
    assert window.workspace is not None
    pilot, aiming = window.workspace.pilot, window.workspace.aiming

    def wait(done: Callable[[], object]) -> None:
        while not done():
            events = QEventLoop()
            QTimer.singleShot(20, events.quit)
            events.exec()
            if problem := window.messages.error.text() or aiming.untrained:
                raise RigError(problem)
            if not window.isVisible():
                raise Interrupted("The benchmark was ended early: the arm is at rest.")

    wait(lambda: aiming.controller and not aiming.loading)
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
    gc.freeze()  # as the program does once it has started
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
