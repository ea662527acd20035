"""Work for the planner panel that runs in a child process, where it cannot hold up the window."""

from pathlib import Path
from typing import Any

from shapepilot.controllers.ctr.files import read_measurements
from shapepilot.controllers.jobs import Cancelled, Job, Progress, Stop, in_child_process
from shapepilot.hardware.files import write_atomically
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.surface import MAX_BYTES, Surface, read_surface
from shapepilot.models.errors import DataError

_SMALL_MESH_BYTES = 1_000_000


def calibrating(robot: Robot, measurements: Path) -> Job:
    """Its result is a `Calibration`."""
    return Job(in_child_process(f"{__name__}:_calibrate", robot, measurements)).start()


def training(robot: Robot, minutes: float, out: Path) -> Job:
    """Its result is the model, which is also written to `out`. Cancelling keeps what was learned so far."""
    return Job(in_child_process(f"{__name__}:_train", robot, minutes, out)).start()


def read_surface_aside(path: Path) -> Surface:
    if not _SMALL_MESH_BYTES < path.stat().st_size <= MAX_BYTES:
        return read_surface(path)
    job = Job(in_child_process(f"{__name__}:_read", path))
    job.run()
    if job.problem:
        raise DataError(job.problem)
    return job.result


def _calibrate(robot: Robot, measurements: Path, progress: Progress, stop: Stop) -> Any:
    from shapepilot.models.ctr.calibration import calibrate

    found = calibrate(robot, *read_measurements(measurements, Mechanics(robot)), progress, stop.is_set)
    if not found:
        raise Cancelled("Cancelled. The robot is as it was.")
    return found


def _train(robot: Robot, minutes: float, out: Path, progress: Progress, stop: Stop) -> Any:
    from shapepilot.controllers.ctr.training import train

    model = train(robot, minutes=minutes, on_progress=lambda now: progress(now.share), cancelled=stop.is_set)
    write_atomically(out, model.to_bytes())
    return model


def _read(path: Path, progress: Progress, stop: Stop) -> Surface:
    return read_surface(path)
