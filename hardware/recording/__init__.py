"""Runs on disk: one MCAP file a run, holding every tick."""

from shapepilot.hardware.recording.reader import Recording, Summary, read_details, read_summary
from shapepilot.hardware.recording.recorder import Recorder
from shapepilot.hardware.recording.schema import RECORDING_FORMAT, Event, Tick

__all__ = [
    "RECORDING_FORMAT",
    "Event",
    "Recorder",
    "Recording",
    "Summary",
    "Tick",
    "read_details",
    "read_summary",
]
