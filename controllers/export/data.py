"""A run as tables and frames, in the form that `shapepilot import` reads."""

import json
import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from shapepilot.controllers.export.series import errors_of, units_of
from shapepilot.controllers.jobs import Progress, Stop, reported
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.tables import write_table

_TABLES = ("commands.csv", "errors.csv", "events.csv", "pressures.csv")
_MARK = "shapepilot_export"


def export_data(
    recording: Path, out: Path, progress: Progress | None = None, stop: Stop | None = None, also: Sequence[str] = ()
) -> Path:
    """`also` names the other files that the caller will put in the folder."""
    run = Recording(recording)
    _make_room(out, [*_TABLES, *also])
    write_atomically(out / "run.json", json.dumps({_MARK: 1, **run.details, "outcome": run.outcome}, indent=2) + "\n")
    (out / "frames").mkdir(exist_ok=True)
    frames = [f"frames/{row:06d}.jpg" for row in range(len(run))]
    for name, jpeg in zip(frames, run.jpegs(reported(len(run), progress, stop)), strict=True):
        (out / name).write_bytes(jpeg)
    channels = [f"channel_{number + 1}" for number in range(run.commands.shape[1])]
    times = run.times_s[:, None]
    errors = errors_of(run)
    rows = np.column_stack([times, *errors.values()]).tolist()
    write_table(out / "errors.csv", ["time", *errors], ([None if math.isnan(x) else x for x in row] for row in rows))
    write_table(out / "events.csv", ["time", "event"], _events(run))
    if scale := units_of(run).kpa_per_unit:
        names = ["time", *(f"{name}_kpa" for name in channels)]
        write_table(out / "pressures.csv", names, np.hstack([times, run.commands * scale]))
    # Last, so that an export that was cut short cannot be imported as if it were whole.
    timed = run.details.get("timed", True)  # if not, the times were made up on import
    rows = (np.hstack([times, run.commands]) if timed else run.commands).tolist()
    names = ["frame", "time", *channels] if timed else ["frame", *channels]
    write_table(out / "commands.csv", names, ([frame, *row] for frame, row in zip(frames, rows, strict=True)))
    return out


def _make_room(out: Path, names: list[str]) -> None:
    """Clear away an earlier export, but nothing of the user's own."""
    if out.exists() and not out.is_dir():
        raise RigError(f"{out} is a file: name a folder to export into.")
    mark = out / "run.json"
    ours = mark.is_file() and _MARK.encode() in mark.read_bytes()
    for path in (*(out / name for name in names), *out.glob(f"frames/{'[0-9]' * 6}.jpg"), mark):
        if path.exists() and not ours:
            raise RigError(f"{path} is there already and is not from an export: choose another folder.")
        path.unlink(missing_ok=True)


def _events(run: Recording) -> list[tuple[float, str]]:
    changes = zip(run.times_s, pairwise(["", *run.statuses]), strict=True)
    said = [(float(time_s), status) for time_s, (before, status) in changes if status and status != before]
    return sorted([*((event.time_s, event.text) for event in run.events), *said], key=lambda event: event[0])
