"""Reading a run, whether it ended properly or was cut."""

import json
import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.Log_pb2 import Log
from google.protobuf.message import DecodeError
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording.schema import RECORDING_FORMAT, Event, Tick, TickMessage

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<BQH20x")  # the same, then channel; sequence and times are skipped
_MESSAGE_FIELDS = _MESSAGE.size - _RECORD.size
_DAMAGE = (McapError, DecodeError, struct.error, ValueError, KeyError, OverflowError)
_Span = tuple[int, int]  # where a message's data lies in the file: offset and length


@dataclass(frozen=True)
class Summary:
    path: Path
    details: dict[str, Any]
    size_bytes: int
    ticks: int
    time_s: float  # of the last tick
    outcome: str | None  # None if the file was cut, or is still being written


class Recording:
    """A run's numbers as arrays, one row a tick, with its pictures left on disk until they are asked for.

    `measures` holds NaN where a tick lacks one. `outcome` is None if the file was cut.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.details = read_details(path)
        self.outcome: str | None = None
        self.events: list[Event] = []
        self.statuses: list[str] = []
        self._views: list[_Span] = []
        self._targets: list[_Span | None] = []
        timing, commands = [], []
        measured: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for row, values in enumerate(self._scan()):
            timing.append((values.time_s, values.frame_age_s, values.late_s))
            commands.append(values.command[:])
            self.statuses.append(values.status)
            measures = values.measures
            for name in measures:
                measured[name][row] = measures[name]
        self.times_s, self.frame_ages_s, self.late_s = np.array(timing, float).reshape(-1, 3).T
        channels = self.details.get("settings", {}).get("actuators", {}).get("channels", 0)
        self.commands = np.array(commands, float) if commands else np.empty((0, channels))
        self.measures = {name: np.full(len(self), np.nan) for name in sorted(measured)}
        for name, rows in measured.items():
            self.measures[name][list(rows)] = list(rows.values())

    def __len__(self) -> int:
        return len(self._views)

    def jpegs(self, rows: Iterable[int]) -> Iterator[bytes]:
        """The views of these ticks as they are stored."""
        with self.path.open("rb", buffering=0) as file:
            for row in rows:
                yield self._stored(file, self._views[row])

    def views(self, rows: Iterable[int]) -> Iterator[np.ndarray]:
        return map(self._decoded, self.jpegs(rows))

    def ticks(self, rows: Iterable[int]) -> Iterator[Tick]:
        span, target = None, None
        with self.path.open("rb", buffering=0) as file:
            for row in rows:
                if self._targets[row] != span:
                    span = self._targets[row]
                    target = self._decoded(self._stored(file, span)) if span else None
                yield Tick(
                    float(self.times_s[row]),
                    self._decoded(self._stored(file, self._views[row])),
                    self.commands[row],
                    float(self.frame_ages_s[row]),
                    float(self.late_s[row]),
                    {name: float(each[row]) for name, each in self.measures.items() if not math.isnan(each[row])},
                    self.statuses[row],
                    target,
                )

    def tick(self, row: int) -> Tick:
        (tick,) = self.ticks([row])
        return tick

    def _stored(self, file: IO[bytes], span: _Span) -> bytes:
        file.seek(span[0])
        try:
            return CompressedImage.FromString(file.read(span[1])).data
        except DecodeError:
            raise self._damaged() from None

    def _decoded(self, data: bytes) -> np.ndarray:
        picture = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None
        if picture is None:
            raise self._damaged()
        return picture

    def _damaged(self) -> RigError:
        return RigError(f"{self.path} has a damaged picture: copy the file again, or move it out of the rig.")

    def _scan(self) -> Iterator[Any]:
        """Each whole tick's values. MCAP's own readers need an index, which a cut file lacks, or read every picture."""
        topics: dict[int, str] = {}
        view = target = None
        offset, time_s, size = len(MCAP0_MAGIC), 0.0, self.path.stat().st_size
        with self.path.open("rb", buffering=1 << 18) as file:
            try:
                while True:
                    file.seek(offset)
                    opcode, length, channel = _MESSAGE.unpack(file.read(_MESSAGE.size))
                    start, offset = offset, offset + _RECORD.size + length
                    if offset > size or opcode in (0, Opcode.DATA_END):  # a power cut can leave zeros at the end
                        return
                    if opcode != Opcode.MESSAGE:
                        file.seek(start + _RECORD.size)
                        self._take_in(opcode, ReadDataStream(file), topics)
                        continue
                    topic, span = topics[channel], (start + _MESSAGE.size, length - _MESSAGE_FIELDS)
                    if topic == "/view":
                        view = span
                    elif topic == "/target":
                        target = span
                    elif topic == "/events":
                        self.events.append(Event(time_s, Log.FromString(file.read(span[1])).message))
                    elif topic == "/tick" and view:
                        values = TickMessage.FromString(file.read(span[1]))
                        self._views.append(view)
                        self._targets.append(target if values.has_target else None)
                        time_s = values.time_s
                        yield values
            except _DAMAGE:
                return

    def _take_in(self, opcode: int, stream: ReadDataStream, topics: dict[int, str]) -> None:
        if opcode == Opcode.CHANNEL:
            channel = Channel.read(stream)
            topics[channel.id] = channel.topic
        elif opcode == Opcode.METADATA and (metadata := Metadata.read(stream)).name == "end":
            self.outcome = metadata.metadata["outcome"]
        elif opcode == Opcode.CHUNK:
            raise RigError(f"{self.path} was rewritten in chunks by another tool: use the file that shapepilot wrote.")


def read_details(path: Path) -> dict[str, Any]:
    """What a run was: its `kind`, when it `started`, its `settings` and whatever its policy added."""
    try:
        with path.open("rb") as file:
            _, record = islice(StreamReader(file, record_size_limit=1 << 24).records, 2)
        details = json.loads(record.metadata["details"] if isinstance(record, Metadata) else "")
        newer = details["format"] > RECORDING_FORMAT
    except (FileNotFoundError, IsADirectoryError):
        raise RigError(f"There is no recording at {path}: name an .mcap file in a rig's recordings folder.") from None
    except (*_DAMAGE, TypeError):
        raise RigError(f"{path} is not a shapepilot recording: use an .mcap file that shapepilot wrote.") from None
    if newer:
        raise RigError(f"{path} has format {details['format']}, from a newer shapepilot: upgrade to open it.")
    return details


def read_summary(path: Path) -> Summary:
    """A run in brief. Unless the file was cut, only its two ends are read."""
    details, size = read_details(path), path.stat().st_size
    with path.open("rb") as file:
        file.seek(size - len(MCAP0_MAGIC))
        if file.read() == MCAP0_MAGIC:
            file.seek(0)
            try:
                end = {each.name: each.metadata for each in SeekingReader(file).iter_metadata()}["end"]
                return Summary(path, details, size, int(end["ticks"]), float(end["time_s"]), end["outcome"])
            except _DAMAGE:
                pass
    run = Recording(path)
    return Summary(path, details, size, len(run), float(run.times_s[-1]) if len(run) else 0.0, run.outcome)
