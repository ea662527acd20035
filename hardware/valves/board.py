"""The driver for our own firmware."""

import time
from collections.abc import Sequence

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import FIRMWARE_CHANNELS, Settings
from shapepilot.hardware.valves.port import PRESSURE_MAY_BE_ON, Port, WriteBlocked
from shapepilot.hardware.valves.protocol import FULL_SCALE, VERSION, Decoder, State, encode

ACKNOWLEDGE_S = 0.12  # all the tries fit in the board's 500 ms time-out, after a tick of 100 ms
TRIES = 3

_FAULTS: dict[int, tuple[str, str]] = {
    State.STARTED: ("The board restarted", "check its power and its USB cable"),
    State.DISARMED: ("Something else disarmed the board", "close other programs that use the port"),
    State.SILENCE: (
        "The board heard nothing for 0.5 s, because the loop stalled or the computer slept",
        "close heavy programs and arm again",
    ),
    State.WATCHDOG: ("The firmware hung and its watchdog restarted it", "check the board's power and wiring"),
    State.OVER_LIMIT: (
        "A command for channel {channel} was over the board's own limit",
        "store the limits again on the Set-up page",
    ),
    State.NO_DAC: (
        "The DAC of channel {channel} does not answer, or its power-up value cannot be zeroed",
        "check its power and its wires to port {port} of the multiplexer",
    ),
    State.BUS_STUCK: ("The I²C bus got stuck", "check SDA and SCL for a short or a loose wire"),
    State.NO_MULTIPLEXER: ("The multiplexer does not answer", "check its power and its wires to pins 20 and 21"),
}
_UNKNOWN_FAULT = ("The board refused a command", "flash it again with `shapepilot firmware`")


def to_codes(volts: np.ndarray, full_scale_v: float | list[float]) -> list[int]:
    """Rounded down, so that a limit is never passed."""
    return np.floor(volts / np.asarray(full_scale_v) * FULL_SCALE + 1e-9).astype(int).tolist()


def limit_codes(rig: Rig) -> list[int]:
    return to_codes(rig.limits.maximum, _full_scale_v(rig.settings))


class Board:
    """A greeted board, spoken to in DAC codes, with one request in flight."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.round_trip_s = 0.0
        self._decoder, self._sequence = Decoder(), 0
        self._heard_anything = False
        self._channels = 0
        port.discard_input()
        reply = self._exchange("H")
        if reply is None:
            cause = "answers, but runs another sketch or baud rate" if self._heard_anything else "does not answer"
            raise RigError(
                f'The board on {port.name} {cause}: flash it with `shapepilot firmware`, or use driver = "line" '
                "for a sketch of your own."
            )
        if reply[3:4] != (VERSION,):
            raise RigError(
                f"The board on {port.name} has another version of the firmware: flash it with `shapepilot firmware`."
            )
        self.ready_ports = [each for each in range(FIRMWARE_CHANNELS) if reply[4] >> each & 1]
        self.limits = list(reply[5:])

    def arm(self, channels: int) -> None:
        self._channels = channels
        self._request(State.ARMED, "A", [channels])

    def arm_for_trial(self, channels: int, limit: int) -> None:
        """Arm under a limit that the board forgets when it is disarmed. For set-up, with the air off."""
        self._channels = channels
        self._request(State.ARMED, "T", [channels, limit])

    def set_outputs(self, codes: Sequence[int]) -> None:
        self._request(State.ARMED, "S", codes)

    def disarm(self) -> None:
        self._request(State.DISARMED, "D")

    def store_limits(self, codes: Sequence[int]) -> None:
        wanted = [*codes, *[0] * (FIRMWARE_CHANNELS - len(codes))]
        self.limits = list(self._request(State.DISARMED, "L", wanted)[5:])
        if self.limits != wanted:
            raise RigError(f"The board on {self.port.name} did not keep its limits: its EEPROM is worn, so replace it.")

    def _request(self, expected: State, kind: str, numbers: Sequence[int] = ()) -> tuple[int, ...]:
        reply = self._exchange(kind, numbers)
        if reply is None:
            raise RigError(
                f"The board on {self.port.name} stopped acknowledging commands: it vents by itself if it is still "
                f"running, but {PRESSURE_MAY_BE_ON}, then check its cable and that nothing else uses the port."
            )
        state, port, unzeroed = reply[0], reply[1], reply[2] % 2**self._channels
        if state == expected and (state == State.ARMED or not unzeroed):
            return reply
        if state == expected:  # disarmed, but a DAC did not take its zero
            state, port = State.NO_DAC, unzeroed.bit_length() - 1
        self.port.close()
        cause, remedy = _FAULTS.get(state, _UNKNOWN_FAULT)
        told = f"{cause}: {PRESSURE_MAY_BE_ON}, then {remedy}." if unzeroed else f"{cause}; all is at rest: {remedy}."
        raise RigError(told.format(channel=port + 1, port=port))

    def _exchange(self, kind: str, numbers: Sequence[int] = ()) -> tuple[int, ...] | None:
        """The reply's numbers. If none comes the port is closed: more bytes could hold the board in its bootloader."""
        asked = []
        for _ in range(TRIES):
            self._sequence = (self._sequence + 1) % 256
            asked.append(self._sequence)
            began = time.perf_counter()
            try:
                self.port.write(encode(kind, self._sequence, numbers))
            except WriteBlocked:
                self.port.close()
                raise
            overdue = False
            while not overdue:
                # Judged before reading, so that a pause of our own is not blamed on the board.
                overdue = time.perf_counter() - began > ACKNOWLEDGE_S
                data = self.port.read()
                self._heard_anything |= bool(data)
                for message in self._decoder.feed(data):
                    if message.kind == kind.lower() and message.sequence in asked and len(message.numbers) >= 3:
                        self.round_trip_s = time.perf_counter() - began
                        return message.numbers
        self.port.close()
        return None


class FirmwareValves:
    """The board is armed from a run's first command until its rest, which is 0 V."""

    def __init__(self, port: Port, rig: Rig) -> None:
        self.port = port
        self.board = Board(port)
        self._full_scale_v = _full_scale_v(rig.settings)
        self._running = False
        needed = limit_codes(rig)
        self.board.arm(len(needed))  # refused, with the cause, unless every DAC is there
        self.board.disarm()
        for channel, (code, limit) in enumerate(zip(needed, self.board.limits, strict=False), 1):
            if code > limit:
                raise RigError(
                    f"The board's own limit for channel {channel} is below actuators.maximum: store the limits "
                    "on the Set-up page, or with `shapepilot firmware --store-limits`."
                )

    @property
    def link(self) -> str:
        return f"{self.port.name}, {1000 * self.board.round_trip_s:.0f} ms round trip"

    def send(self, command: np.ndarray) -> None:
        if not self._running:
            self.board.arm(len(command))
            self._running = True
        self.board.set_outputs(to_codes(command, self._full_scale_v))

    def rest(self) -> None:
        self._running = False
        self.board.disarm()


def _full_scale_v(settings: Settings) -> float | list[float]:
    assert settings.valves is not None and settings.valves.full_scale_v is not None
    return settings.valves.full_scale_v
