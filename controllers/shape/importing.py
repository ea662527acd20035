"""Taking in a lab's own frames and commands, as a recording that training can use."""

import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import dated_path
from shapepilot.hardware.images import flatten, read_picture
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.recording import Recorder, Tick
from shapepilot.hardware.rig import RIG_FILE, Rig, create_rig, open_rig
from shapepilot.hardware.settings import View
from shapepilot.hardware.tables import Table, read_table
from shapepilot.hardware.view import to_view, view_size


def import_table(path: Path, folder: Path, progress: Callable[[float], None] | None = None) -> tuple[Path, int]:
    """The new recording and its number of frames. The rig is made if there is none, with the data's range as limits."""
    table = read_table(path)
    # Windows' separator is understood everywhere, since tables travel.
    frames = [path.parent / PureWindowsPath(name).as_posix() for name in table.text("frame")]
    channels = _channel_names(table)
    if not channels or len(table) < 2:
        raise RigError(f"{path} needs a column a channel beside `frame`, and a row a frame: add them.")
    commands, times_s = table.numbers(channels), _times_s(table)
    for row, frame in enumerate(frames):
        if not frame.is_file():
            raise RigError(f"{table.where(row)} names the frame {frame}, which is not there: correct the path.")

    known = (folder / RIG_FILE).exists()
    if known:
        rig = open_rig(folder)
    else:
        limits = {"minimum": commands.min(axis=0).tolist(), "maximum": commands.max(axis=0).tolist()}
        rig = create_rig(folder, {"actuators": {"channels": len(channels), **limits}})
    if len(channels) != rig.settings.actuators.channels:
        raise RigError(
            f"{path} has {len(channels)} channels ({', '.join(channels)}) and the rig has "
            f"{rig.settings.actuators.channels}: remove the other columns, or import into a new rig."
        )
    try:
        with hold_rig(rig):
            return _record(rig, frames, commands, times_s, progress), len(frames)
    except BaseException:
        if not known:  # or a corrected table would be held to this one's limits
            (folder / RIG_FILE).unlink()
        raise


def _channel_names(table: Table) -> list[str]:
    """From left to right, except that numbered columns such as p2, p1 go by their numbers. Remarks are left out."""

    def is_channel(name: str) -> bool:
        cells = table.text(name)
        remarks = any(cells) and not any(re.match(r"[-+.,]*\d", cell) for cell in cells)
        return not remarks and not re.fullmatch(r"(frame|time)\s*([(\[].*)?", name, re.IGNORECASE)

    names = [name for name in table.names if name and is_channel(name)]
    stems = [re.sub(r"\d+", "", name.lower()) for name in names]
    keys = [
        (stems.index(stem), [int(n) for n in re.findall(r"\d+", name)]) for stem, name in zip(stems, names, strict=True)
    ]
    return [name for _, name in sorted(zip(keys, names, strict=True))]


def _times_s(table: Table) -> np.ndarray | None:
    if "time" not in table:
        return None
    times_s = table.numbers(["time"])[:, 0] * (1e-3 if table.unit("time") == "ms" else 1)
    for row in np.flatnonzero(np.diff(times_s) <= 0)[:1]:
        raise RigError(f"{table.where(row + 1)} has a time that is not after the one before: put the rows in order.")
    if np.median(np.diff(times_s)) > 15:
        raise RigError(
            "The times are too far apart to be seconds: give them in seconds, or name the column `time (ms)`."
        )
    return times_s - times_s[0]


def _record(
    rig: Rig,
    frames: list[Path],
    commands: np.ndarray,
    times_s: np.ndarray | None,
    progress: Callable[[float], None] | None,
) -> Path:
    path = dated_path(rig.recordings, "import", ".mcap")
    draft = path.with_suffix(".part")  # training must not find half an import
    details = {"kind": "import", "timed": times_s is not None, "settings": rig.settings.model_dump(mode="json")}
    recorder, shape = Recorder(draft, details), None
    try:
        try:
            for row, frame in enumerate(frames):
                view = _view_of(flatten(read_picture(frame)), rig.settings.view)
                if view.shape != (shape := shape or view.shape):
                    raise RigError(f"{frame} has other proportions than the first frame: give frames of one size.")
                recorder.add(Tick(row * rig.period_s if times_s is None else times_s[row], view, commands[row]))
                if progress:
                    progress((row + 1) / len(frames))
        finally:
            recorder.close("finished")
        return draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _view_of(picture: np.ndarray, view: View) -> np.ndarray:
    size = picture.shape[1::-1]
    exported = size == view_size(*size)  # so it has been cropped and turned already
    return picture if exported else to_view(picture, view)
