"""Serial drivers for the valves."""

from typing import Protocol

import numpy as np

from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import Valves
from shapepilot.hardware.valves.board import FirmwareValves
from shapepilot.hardware.valves.line import LineValves
from shapepilot.hardware.valves.port import Port


class ValveDriver(Protocol):
    """A failure raises RigError. If it leaves the port closed, the driver is spent."""

    port: Port

    @property
    def link(self) -> str: ...

    def send(self, command: np.ndarray) -> None: ...

    def rest(self) -> None: ...


def open_valves(rig: Rig, settings: Valves) -> ValveDriver:
    """Connect, which takes over two seconds, without moving anything."""
    port = Port(settings)
    try:
        return FirmwareValves(port, rig) if settings.driver == "firmware" else LineValves(port, rig)
    except BaseException:
        port.close()
        raise
