"""Runs on disk: one MCAP file a run, holding every tick."""

import json
import queue
import struct
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from google.protobuf import descriptor_pb2, struct_pb2, timestamp_pb2
from mcap.exceptions import McapError
from mcap.records import Channel, Message, Metadata
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from shapepilot.hardware.errors import RigError

RECORDING_FORMAT = 1
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


@dataclass(frozen=True)
class Tick:
    """One turn of the loop: the view that was seen, and the command that was then sent."""

    time_s: float
    view: np.ndarray
    command: np.ndarray
    frame_age_s: float = 0.0
    late_s: float = 0.0
    measures: dict[str, float] = field(default_factory=dict)
    status: str = ""
    target: np.ndarray | None = None


class Recorder:
    """Writes ticks from a thread of its own."""

    def __init__(self, path: Path, details: dict[str, Any]) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._file = path.open("xb")
        self._writer = Writer(self._file, use_chunking=False)
        self._writer.start(library="shapepilot")
        self._writer.add_metadata("run", {"details": json.dumps({"format": RECORDING_FORMAT, **details})})
        self._channels = {
            topic: self._register(topic, kind)
            for topic, kind in (("/view", CompressedImage), ("/tick", struct_pb2.Struct))
        }
        self._queue: queue.SimpleQueue[Tick | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, name="recorder")
        self._thread.start()

    def add(self, tick: Tick) -> None:
        self._queue.put(tick)

    def close(self, outcome: str) -> None:
        self._queue.put(None)
        self._thread.join()
        self._writer.add_metadata("end", {"outcome": outcome})
        self._writer.finish()
        self._file.close()

    def _register(self, topic: str, kind: Any) -> int:
        descriptors = descriptor_pb2.FileDescriptorSet()
        for file in (timestamp_pb2.DESCRIPTOR, kind.DESCRIPTOR.file):
            file.CopyToProto(descriptors.file.add())
        schema = self._writer.register_schema(kind.DESCRIPTOR.full_name, "protobuf", descriptors.SerializeToString())
        return self._writer.register_channel(topic, "protobuf", schema)

    def _drain(self) -> None:
        while (tick := self._queue.get()) is not None:
            stamp = round(tick.time_s * 1e9)
            image = CompressedImage(format="jpeg", data=cv2.imencode(".jpg", tick.view, _JPEG)[1].tobytes())
            values = struct_pb2.Struct()
            values.update({"command": tick.command.tolist(), "frame_age_s": tick.frame_age_s})
            for topic, message in (("/view", image), ("/tick", values)):
                self._writer.add_message(self._channels[topic], stamp, message.SerializeToString(), stamp)
            self._file.flush()


def _records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            yield from StreamReader(file).records
        except (McapError, struct.error):
            return


def read_details(path: Path) -> dict[str, Any]:
    """What a run was: its `kind`, its `settings` and whatever its policy added."""
    for record in _records(path):
        if isinstance(record, Metadata):
            return json.loads(record.metadata["details"])
    raise RigError(f"{path} is not a shapepilot recording: move it out of the recordings folder.")


def read_ticks(path: Path) -> Iterator[Tick]:
    """Every whole tick of a recording, even a cut one."""
    topics, view = {}, None
    for record in _records(path):
        if isinstance(record, Channel):
            topics[record.id] = record.topic
        elif isinstance(record, Message) and topics[record.channel_id] == "/view":
            view = cv2.imdecode(np.frombuffer(CompressedImage.FromString(record.data).data, np.uint8), cv2.IMREAD_COLOR)
        elif isinstance(record, Message) and view is not None:
            values: Any = struct_pb2.Struct.FromString(record.data)
            yield Tick(record.log_time / 1e9, view, np.array(values["command"]), values["frame_age_s"])
