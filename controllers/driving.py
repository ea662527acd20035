"""Driving a rig from a script or the command line, so that a signal ends at rest."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.plant import Plant, open_plant
from shapepilot.hardware.rig import Rig

# Ctrl+Z is among them because a suspended program would leave the pressure on.
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
INSISTING_AFTER_S = 3.0  # by then the arm is at rest, so a second signal may break in


class Interrupted(RigError):
    """A signal ended the run."""


@contextmanager
def on_ending_signals(react: Callable[[signal.Signals], None]) -> Iterator[None]:
    """Call `react` in place of dying. Python delivers signals to the main thread alone; elsewhere this does nothing."""
    first_s: float | None = None

    def handle(number: int, _frame: Any) -> None:
        nonlocal first_s
        if first_s is None:
            first_s = time.monotonic()
            react(signal.Signals(number))
        elif time.monotonic() - first_s > INSISTING_AFTER_S:
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    # `nohup` asks that a hang-up be ignored.
    before = {
        number: signal.signal(number, handle)
        for number in numbers
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def drive(rig: Rig) -> Iterator[tuple[Plant, threading.Event]]:
    """Hold the rig, open it and arm it. Give the event to `run_loop` as `stop`.

    A signal sets the event, and leaving the block then raises `Interrupted`.
    """
    stop = threading.Event()
    received: list[signal.Signals] = []

    def react(number: signal.Signals) -> None:
        received.append(number)
        # The handler may have broken into `stop.wait`, which holds the event's lock.
        threading.Thread(target=stop.set).start()

    with hold_rig(rig), on_ending_signals(react), closing(open_plant(rig)) as plant:
        plant.arm()
        yield plant, stop
    if received:
        cause = "Ctrl+C" if received[0] == signal.SIGINT else received[0].name
        raise Interrupted(f"Stopped by {cause}: the arm is at rest, and what was recorded is kept.")
