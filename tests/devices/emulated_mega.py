"""The compiled sketch on an emulated Mega, behind a pseudo-terminal.

Its clock runs only while it handles bytes or a test asks, so a busy machine cannot make it time out.
"""

import ctypes
import os
import select
import subprocess
import threading
import tty
from pathlib import Path

from shapepilot.hardware.firmware import BOARD, copy_sketch
from shapepilot.hardware.valves.protocol import Decoder, encode

PORTS, BUFFER = 8, 1 << 16
HALF_SCALE = 2048


class Parts(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int * PORTS) for name in ("address", "output", "eeprom", "eeprom_writes")),
        *((name, ctypes.c_int) for name in ("multiplexer", "stuck_pulses", "write_count")),
        ("writes", ctypes.c_int * BUFFER),
        ("sent_count", ctypes.c_int),
        ("sent", ctypes.c_ubyte * BUFFER),
    )


def build(folder):
    """The sketch, as it is handed to users, and the emulator."""
    sketch, built = copy_sketch(folder), folder / "built"
    built.mkdir()
    options = (
        f"-compile -fqbn {BOARD} -hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder "
        "-tools /usr/bin -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"
    )
    subprocess.run(
        ["arduino-builder", *options.split(), "-build-path", built, sketch / f"{sketch.name}.ino"], check=True
    )
    source, shared = Path(__file__).with_name("mega.c"), built / "mega.so"
    subprocess.run(
        ["gcc", "-O2", "-shared", "-fPIC", "-I/usr/include/simavr", source, "-lsimavr", "-o", shared], check=True
    )
    library = ctypes.CDLL(str(shared))
    library.mega_open.restype = ctypes.POINTER(Parts)
    library.mega_time_s.restype = ctypes.c_double
    return library, built / f"{sketch.name}.ino.elf"


class PseudoTerminal:
    """The far end of a serial port. `receive` is called from a thread with whatever the host writes."""

    def __init__(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        self.port = os.ttyname(self.slave)
        self.heard = b""
        self._unplugged = threading.Event()
        self._reading = threading.RLock()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def receive(self, data):
        pass

    def say(self, data):
        os.write(self.master, data)

    def catch_up(self):
        with self._reading:
            while select.select([self.master], [], [], 0)[0]:
                data = os.read(self.master, 4096)
                self.heard += data
                self.receive(data)

    def unplug(self):
        if not self._unplugged.is_set():
            self._unplugged.set()
            self._thread.join()
            os.close(self.master)
            os.close(self.slave)

    def _serve(self):
        while not self._unplugged.is_set():
            if select.select([self.master], [], [], 0.02)[0]:
                self.catch_up()


class Mega(PseudoTerminal):
    """Six new DACs, at assorted addresses, hold half scale until the sketch has run."""

    def __init__(self, library, elf):
        self._library, self._handle = library, library.mega_open(bytes(elf))
        self.parts = self._handle.contents
        self.parts.multiplexer = 0x70
        for port, address in enumerate((0x60, 0x61, 0x62, 0x63, 0x66, 0x67)):
            self.fit_dac(port, address)
        self.mute = False
        self.spoil = lambda data: data
        self._sequence = 0
        super().__init__()

    def fit_dac(self, port, address):
        self.parts.address[port] = address
        self.parts.output[port] = self.parts.eeprom[port] = HALF_SCALE

    @property
    def outputs(self):
        return list(self.parts.output[:6])

    @property
    def time_s(self):
        return self._library.mega_time_s(self._handle)

    def run(self, seconds):
        with self._reading:
            self._library.mega_run(self._handle, round(seconds * 1e6))

    def reset(self):
        with self._reading:
            self._library.mega_reset(self._handle)

    def hang(self):
        with self._reading:
            self._library.mega_hang(self._handle)

    def spoil_eeprom(self, offset):
        self._library.mega_spoil_eeprom(self._handle, offset)

    def take_writes(self):
        """Every (port, code) that a DAC has taken since the last call."""
        with self._reading:
            writes, self.parts.write_count = self.parts.writes[: self.parts.write_count], 0
        return [divmod(write, 4096) for write in writes]

    def feed(self, data, patience_s=0.1):
        """Send bytes down the wire, and return what comes back."""
        with self._reading:
            self._library.mega_receive(self._handle, data, len(data))
            until_s = self.time_s + patience_s
            while self.time_s < until_s and self.parts.sent[self.parts.sent_count - 1] != ord("\n"):
                self.run(0.0005)
            said, self.parts.sent_count = bytes(self.parts.sent[: self.parts.sent_count]), 0
        return said

    def ask(self, kind, *numbers):
        """The numbers in the reply to one request, made without the driver."""
        self._sequence = (self._sequence + 1) % 256
        (reply,) = Decoder().feed(self.feed(encode(kind, self._sequence, numbers)))
        assert (reply.kind, reply.sequence) == (kind.lower(), self._sequence)
        return reply.numbers

    def receive(self, data):
        said = self.feed(self.spoil(data))
        if not self.mute:
            self.say(said)
