"""Finding, opening and using a serial port, with each failure told in words."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import serial
from serial.tools import list_ports

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import Valves

if sys.platform == "win32":
    _PORT_ERRORS = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)

QUIET_AFTER_OPENING_S = 2.0  # opening may reset the board, and an early byte would hold it in its bootloader
WRITE_TIMEOUT_S = 0.25
READ_TIMEOUT_S = 0.02
PRESSURE_MAY_BE_ON = "pressure may be on, so open the dump valve"


class WriteBlocked(RigError):
    """The port is there but takes no bytes."""


@dataclass(frozen=True)
class PortInfo:
    name: str
    description: str
    serial_number: str | None
    usb_socket: str | None


def usb_ports() -> list[PortInfo]:
    return [
        PortInfo(each.device, each.description, each.serial_number or None, each.location)
        for each in sorted(list_ports.comports(), key=lambda each: each.device)
        if each.vid is not None
    ]


def identified(settings: Valves) -> Valves:
    """The same settings, with what will find this board again if its port changes its name."""
    if settings.serial_number or settings.usb_socket:
        return settings
    for each in usb_ports():
        if os.path.realpath(each.name) == os.path.realpath(settings.port):
            socket = None if each.serial_number else each.usb_socket
            return settings.model_copy(update={"serial_number": each.serial_number, "usb_socket": socket})
    return settings


def find_port(settings: Valves) -> str:
    if settings.serial_number:
        found = [each.name for each in usb_ports() if each.serial_number == settings.serial_number]
        which = f"with the serial number {settings.serial_number}"
    elif settings.usb_socket:
        found = [each.name for each in usb_ports() if each.usb_socket == settings.usb_socket]
        which = f"in the USB socket {settings.usb_socket}"
    else:
        return settings.port
    if not found:  # whatever now has the old name may be another device
        raise RigError(f"There is no board {which}: plug it in, or pick the port again on the Set-up page.")
    if len(found) > 1 and settings.port not in found:
        raise RigError(f"{' and '.join(found)} are both boards {which}: unplug one, or name it in valves.port.")
    return settings.port if settings.port in found else found[0]


class Port:
    """An open port that nobody else has, ready to be written to."""

    def __init__(self, settings: Valves) -> None:
        self.name = find_port(settings)
        try:
            self._serial = serial.Serial(
                self.name, settings.baud, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (*_PORT_ERRORS, ValueError) as error:
            raise RigError(_why_not_open(self.name, error)) from None
        time.sleep(QUIET_AFTER_OPENING_S)

    @property
    def is_open(self) -> bool:
        return self._serial.is_open

    def write(self, data: bytes) -> None:
        with self._in_use():
            try:
                self._serial.write(data)
            except serial.SerialTimeoutException:
                raise self.blocked() from None

    def read(self) -> bytes:
        """What has arrived, waiting briefly for a first byte."""
        with self._in_use():
            return self._serial.read(self._serial.in_waiting or 1) + self._serial.read(self._serial.in_waiting)

    def discard_input(self) -> None:
        with self._in_use():
            self._serial.reset_input_buffer()

    def has_backlog(self) -> bool:
        with self._in_use():
            return self._serial.out_waiting > 0

    def blocked(self) -> WriteBlocked:
        """Drop what is waiting, so that old commands cannot arrive later, and give the error to raise."""
        with self._in_use():
            self._serial.reset_output_buffer()
        return WriteBlocked(
            f"The board on {self.name} has stopped taking commands: {PRESSURE_MAY_BE_ON}, then reset the board "
            "and check that its sketch keeps up with control.rate_hz."
        )

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._serial.close()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        except _PORT_ERRORS:
            self.close()
            raise RigError(
                f"The serial port {self.name} was lost: {PRESSURE_MAY_BE_ON}, then check the USB cable."
            ) from None


def _why_not_open(name: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows pyserial gives only the text of the error, and a port in use is "denied".
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        others = ", ".join(each.name for each in usb_ports()) or "none is connected"
        return f"There is no serial port {name}: plug the board in, or set valves.port to its port ({others})."
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return f"The serial port {name} is in use by another program: close it (a serial monitor, or ModemManager)."
    if number == errno.EACCES:
        return f"You have no permission to use {name}: run `sudo usermod -aG dialout $USER`, then log in again."
    return f"{name} cannot be opened as a serial port ({error}): check valves.port and valves.baud."
