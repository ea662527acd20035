"""Finding the outputs' full scale from two readings of a meter, and giving the board its limits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import Valves
from shapepilot.hardware.valves.board import Board, limit_codes
from shapepilot.hardware.valves.port import Port
from shapepilot.hardware.valves.protocol import FULL_SCALE

LOW_CODE = 400  # about 1 V behind a ×2 amplifier
PLAUSIBLE_FULL_SCALE_V = (2.0, 30.0)
AGREEMENT = 0.05
MAX_HOLD_S = 300.0
RAMP_STEPS = 5


@contextmanager
def greeted(valves: Valves) -> Iterator[Board]:
    with closing(Port(valves)) as port:
        yield Board(port)


def high_code(low_reading_v: float, maximum_v: float) -> int:
    """The second point is at the rig's limit, where a clipping amplifier would matter."""
    code = round(LOW_CODE * maximum_v / _plausible(low_reading_v))
    return LOW_CODE // 2 if abs(code - LOW_CODE) < LOW_CODE // 2 else max(LOW_CODE // 2, min(FULL_SCALE, code))


def full_scale_v(low_reading_v: float, code: int, reading_v: float) -> float:
    """From the readings at LOW_CODE and at `code`, which must lie on one line through zero."""
    expected_v = _plausible(low_reading_v) * code / LOW_CODE
    if abs(reading_v / expected_v - 1) > AGREEMENT:
        raise RigError(
            f"The second point should read about {expected_v:.2f} V, not {reading_v:.2f} V: measure both again, "
            "and if they stand, the amplifier clips or has an offset, so check its supply and its ground."
        )
    return round(FULL_SCALE * (reading_v / code if code > LOW_CODE else low_reading_v / LOW_CODE), 3)


def hold_code(valves: Valves, channels: int, code: int, stop: threading.Event, on: Callable[[], None]) -> None:
    """Hold every output at `code` until `stop`. This passes the board's stored limits, so the air must be off."""
    with greeted(valves) as board:
        board.arm_for_trial(channels, code)
        began_s, step = time.monotonic(), 0
        while not stop.wait(0.1) and time.monotonic() - began_s < MAX_HOLD_S:
            step += 1
            board.set_outputs([code * min(step, RAMP_STEPS) // RAMP_STEPS] * channels)
            if step == RAMP_STEPS:
                on()
        board.disarm()


def store_limits(rig: Rig) -> str:
    """Make the rig's `maximum` the board's own limit. Returns a sentence that says so."""
    valves = rig.settings.valves
    if valves is None or valves.driver != "firmware":
        raise RigError(f'The rig in {rig.folder} does not use our firmware: set valves.driver = "firmware" first.')
    with greeted(valves) as board:
        board.store_limits(limit_codes(rig))
    volts = ", ".join(f"{each:g}" for each in rig.limits.maximum)
    return f"The board on {board.port.name} will now refuse anything over {volts} V."


def _plausible(low_reading_v: float) -> float:
    least, most = (each * LOW_CODE / FULL_SCALE for each in PLAUSIBLE_FULL_SCALE_V)
    if not least <= low_reading_v <= most:
        raise RigError(
            f"The first point should read {least:.1f} to {most:.1f} V, not {low_reading_v:g} V: measure between a "
            "regulator's input and ground, in volts."
        )
    return low_reading_v
