"""The driver for a lab's own sketch: one line of numbers a tick, and no answer."""

import time
from contextlib import suppress

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.valves.port import Port, WriteBlocked

UNPROTECTED = (
    "The line driver gets no acknowledgement and has no time-out or limit behind it: if the cable is pulled, "
    "or this program is killed or the computer sleeps, the pressure stays on."
)
MAX_BACKLOG_S = 0.5
_LEAST_PLAIN = 1e-4  # under this `{0}` and `{0:g}` give "9e-05", which Arduino's parseFloat reads as 9


def default_template(channels: int) -> str:
    return ",".join(f"{{{channel}:.2f}}" for channel in range(channels)) + "\n"


class LineValves:
    def __init__(self, port: Port, rig: Rig) -> None:
        assert rig.settings.valves is not None
        self.port = port
        self._rest = rig.limits.rest
        self._template = rig.settings.valves.template or default_template(len(self._rest))
        self._backlog_since_s: float | None = None

    @property
    def link(self) -> str:
        return f"{self.port.name}, no acknowledgements"

    def send(self, command: np.ndarray) -> None:
        self.port.discard_input()  # a sketch that prints must not be held up
        try:
            if not self.port.has_backlog():
                self._backlog_since_s = None
            elif self._backlog_since_s is None:
                self._backlog_since_s = time.monotonic()
            elif time.monotonic() - self._backlog_since_s > MAX_BACKLOG_S:
                raise self.port.blocked()
            self.port.write(self._line(command))
        except WriteBlocked:
            self._give_up()
            raise

    def rest(self) -> None:
        try:
            self.port.write(self._line(self._rest))
            deadline = time.monotonic() + MAX_BACKLOG_S
            while self.port.has_backlog():
                if time.monotonic() > deadline:
                    raise self.port.blocked()
                time.sleep(0.002)
        except WriteBlocked:
            self._give_up()
            raise
        self._backlog_since_s = None

    def _line(self, command: np.ndarray) -> bytes:
        return self._template.format(*np.where(np.abs(command) < _LEAST_PLAIN, 0.0, command).tolist()).encode()

    def _give_up(self) -> None:
        # Half a line may have gone out. Unless it is ended, its last digits and the rest line's first make one number.
        ending = self._template.rpartition("}")[2].encode()
        with suppress(RigError):
            self.port.write(ending + self._line(self._rest))
        self.port.close()
