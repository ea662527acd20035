"""Writing a run as it happens."""

import errno
import io
import json
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.Log_pb2 import Log
from mcap.writer import Writer

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically
from shapepilot.hardware.recording.disk import Appender
from shapepilot.hardware.recording.schema import RECORDING_FORMAT, TOPICS, Tick, TickMessage, descriptor_set

BYTES_PER_TICK = 7_900  # 285 MB an hour at 10 Hz
BEST_QUALITY, WORST_QUALITY = 98, 30
BYTES_PER_QUALITY = 20_000  # each such overdraft on the budget costs one step of JPEG quality
MAX_BACKLOG_BYTES = 16_000_000  # over three minutes of a stalled disk at 10 Hz
STREAMED_WITHIN_S, STREAMED_QUALITY = 2.0, 70  # a dragged target changes every tick; PNG would crowd out the frames
# At equal size, full-resolution colour is nearer the frame than JPEG's usual half: by a quarter in a colourful scene.
_JPEG = (cv2.IMWRITE_JPEG_OPTIMIZE, 1, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


class Recorder:
    """Writes one run. `add` raises RigError once the disk is full, and what was stored stays readable.

    A `paced` run is on the wall clock, so the disk is never waited for: past a bounded backlog, ticks are left out and
    an event says so. Otherwise each tick is on disk before `add` returns.
    """

    def __init__(self, path: Path, details: dict[str, Any], paced: bool = False) -> None:
        if path.exists():
            raise RigError(f"{path} exists already, and a recording is never overwritten: choose another name.")
        self.path = path
        self._began_ns = time.time_ns()
        self._ticks = self._left_out = self._overdraft = 0
        self._time_s, self._target_time_s = 0.0, -np.inf
        self._target: np.ndarray | None = None
        self._problem_told = False
        self._outbox = _Outbox()
        self._writer = Writer(self._outbox, use_chunking=False)
        self._writer.start(library="shapepilot")
        started = datetime.now().astimezone().isoformat(timespec="milliseconds")
        details = {"format": RECORDING_FORMAT, "started": started, **details}
        self._writer.add_metadata("run", {"details": json.dumps(details)})
        schemas = {
            kind: self._writer.register_schema(kind.DESCRIPTOR.full_name, "protobuf", descriptor_set(kind))
            for kind in dict.fromkeys(TOPICS.values())
        }
        self._channels = {
            topic: self._writer.register_channel(topic, "protobuf", schemas[kind]) for topic, kind in TOPICS.items()
        }
        self._event("started")
        try:
            write_atomically(path, self._outbox.take())
            self._disk = Appender(path, background=paced)
        except OSError as error:
            raise self._explain(error) from None

    def add(self, tick: Tick) -> None:
        self._raise_problem()
        if self._disk.backlog_bytes > MAX_BACKLOG_BYTES:
            self._left_out += 1
            return
        self._time_s = float(tick.time_s)
        self._own_up_to_gap()
        if tick.target is not None and not (self._target is not None and np.array_equal(tick.target, self._target)):
            streamed = tick.time_s - self._target_time_s < STREAMED_WITHIN_S
            self._picture("/target", tick.target, STREAMED_QUALITY if streamed else None)
            self._target, self._target_time_s = tick.target.copy(), tick.time_s
        self._picture("/view", tick.view, max(WORST_QUALITY, BEST_QUALITY - self._overdraft // BYTES_PER_QUALITY))
        values = TickMessage(
            time_s=self._time_s,
            command=tick.command.tolist(),
            frame_age_s=float(tick.frame_age_s),
            late_s=float(tick.late_s),
            measures={name: float(value) for name, value in tick.measures.items()},
            status=tick.status,
            has_target=tick.target is not None,
        )
        self._message("/tick", values)
        self._ticks += 1
        block = self._outbox.take()
        self._overdraft = max(0, self._overdraft + len(block) - BYTES_PER_TICK)
        self._disk.append(block)

    def note(self, text: str) -> None:
        """Store an event at the time of the last tick. Call it from the thread that adds ticks."""
        self._event(text)
        self._disk.append(self._outbox.take())

    def close(self, outcome: str) -> None:
        self._own_up_to_gap()
        outcome = _printable(outcome)
        self._event(outcome)
        self._writer.add_metadata("end", {"outcome": outcome, "ticks": str(self._ticks), "time_s": str(self._time_s)})
        self._writer.finish()
        self._disk.append(self._outbox.take())
        self._disk.close()
        if not self._problem_told and outcome in ("finished", "stopped"):  # never hide the fault that ended the run
            self._raise_problem()

    def _own_up_to_gap(self) -> None:
        if self._left_out:
            self._event(f"The disk was too slow: {self._left_out} ticks were left out.")
            self._left_out = 0

    def _picture(self, topic: str, picture: np.ndarray, quality: int | None) -> None:
        kind, options = ("png", []) if quality is None else ("jpeg", [*_JPEG, cv2.IMWRITE_JPEG_QUALITY, quality])
        data = cv2.imencode(f".{kind}", picture, options)[1].tobytes()
        self._message(topic, CompressedImage(frame_id="view", format=kind, data=data))

    def _event(self, text: str) -> None:
        self._message("/events", Log(level=Log.INFO, message=_printable(text)))

    def _message(self, topic: str, message: Any) -> None:
        stamp_ns = max(0, self._began_ns + round(self._time_s * 1e9))
        if topic != "/tick":
            message.timestamp.seconds, message.timestamp.nanos = divmod(stamp_ns, 10**9)
        self._writer.add_message(self._channels[topic], stamp_ns, message.SerializeToString(), stamp_ns, self._ticks)

    def _raise_problem(self) -> None:
        if self._disk.problem:
            self._problem_told = True
            raise self._explain(self._disk.problem)

    def _explain(self, error: OSError) -> RigError:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return RigError(f"The disk is full, so the run cannot be recorded in {self.path.parent}: free some space.")
        return RigError(f"The run cannot be recorded in {self.path.parent} ({error.strerror}): check that folder.")


def _printable(text: str) -> str:
    """A message may quote a path that is not valid Unicode."""
    return text.encode(errors="replace").decode()


class _Outbox(io.BytesIO):
    """Collects what the MCAP writer emits, while telling it the position in the file."""

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def take(self) -> bytes:
        block = self.getvalue()
        self._taken += len(block)
        self.seek(0)
        self.truncate()
        return block
