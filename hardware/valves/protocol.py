"""The frames that the host and our firmware exchange: `$K,sequence,numbers…*CRC32` and a line feed."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

VERSION = 1
FULL_SCALE = 4095
MAX_FRAME_BYTES = 128
_FRAME = re.compile(rb"\$([A-Za-z](?:,\d{1,5})+)\*([0-9A-F]{8})\n")


class State(IntEnum):
    """Armed, or why the outputs are zero."""

    ARMED = 0
    STARTED = 1
    DISARMED = 2
    SILENCE = 3
    WATCHDOG = 4
    OVER_LIMIT = 5
    NO_DAC = 6
    BUS_STUCK = 7
    NO_MULTIPLEXER = 8
    REFUSED = 9


@dataclass(frozen=True)
class Message:
    kind: str
    sequence: int
    numbers: tuple[int, ...]


def encode(kind: str, sequence: int, numbers: Iterable[int] = ()) -> bytes:
    body = ",".join([kind, str(sequence), *map(str, numbers)]).encode()
    return b"$%s*%08X\n" % (body, zlib.crc32(body))


class Decoder:
    """Picks the sound frames out of a stream, however it is cut up."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Message]:
        stream = self._unfinished + data
        self._unfinished = stream.rpartition(b"\n")[2][-MAX_FRAME_BYTES:]
        bodies = [body.split(b",") for body, crc in _FRAME.findall(stream) if zlib.crc32(body) == int(crc, 16)]
        return [Message(kind.decode(), int(sequence), tuple(map(int, rest))) for kind, sequence, *rest in bodies]
