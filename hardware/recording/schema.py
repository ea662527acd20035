"""What a recording holds, in memory and as Protobuf messages."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.Log_pb2 import Log
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

RECORDING_FORMAT = 1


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


@dataclass(frozen=True)
class Event:
    time_s: float
    text: str


# Stored files depend on these numbers: add fields, but never renumber or reuse one.
_TICK_PROTO = """
name: "shapepilot/Tick.proto" package: "shapepilot" syntax: "proto3"
message_type {
  name: "Tick"
  field { number: 1 name: "time_s" type: TYPE_DOUBLE }
  field { number: 2 name: "command" type: TYPE_DOUBLE label: LABEL_REPEATED }
  field { number: 3 name: "frame_age_s" type: TYPE_DOUBLE }
  field { number: 4 name: "late_s" type: TYPE_DOUBLE }
  field { number: 5 name: "measures" type: TYPE_MESSAGE label: LABEL_REPEATED type_name: ".shapepilot.Tick.MeasuresEntry" }
  field { number: 6 name: "status" type: TYPE_STRING }
  field { number: 7 name: "has_target" type: TYPE_BOOL }
  nested_type {
    name: "MeasuresEntry"
    field { number: 1 name: "key" type: TYPE_STRING }
    field { number: 2 name: "value" type: TYPE_DOUBLE }
    options { map_entry: true }
  }
}
"""  # noqa: E501
_POOL = descriptor_pool.DescriptorPool()
_POOL.Add(text_format.Parse(_TICK_PROTO, descriptor_pb2.FileDescriptorProto()))
TickMessage: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("shapepilot.Tick"))

TOPICS: dict[str, Any] = {"/view": CompressedImage, "/target": CompressedImage, "/tick": TickMessage, "/events": Log}


def descriptor_set(message_class: Any) -> bytes:
    """A message's schema as MCAP stores it, so that any tool can decode the file."""
    descriptors = descriptor_pb2.FileDescriptorSet()
    file = message_class.DESCRIPTOR.file
    for each in (*file.dependencies, file):
        each.CopyToProto(descriptors.file.add())
    return descriptors.SerializeToString()
