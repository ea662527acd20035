"""Taking in a lab's own frames and commands, as a recording that training can use."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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

_TIME_NAMES = ("time", "timestamp", "t")
_COUNTER_NAMES = ("index", "id", "row", "step", "tick", "sample")
_SECONDS_IN = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "min": 60.0}
_LONGEST_PERIOD_S = 15  # times with no unit that are usually further apart are not seconds
_FRAMES_AT_ONCE = 64
_DECODERS = 4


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
    _check_unit(rig, table, channels, commands)
    try:
        with hold_rig(rig):
            return _record(rig, frames, commands, times_s, progress), len(frames)
    except BaseException:
        if not known:  # or a corrected table would be held to this one's limits
            (folder / RIG_FILE).unlink()
        raise


def _channel_names(table: Table) -> list[str]:
    """From left to right, except that numbered columns such as p2, p1 go by their numbers. Remarks are left out."""

    others = {table.column(name) for name in ("frame", *_TIME_NAMES, *_COUNTER_NAMES) if name in table}

    def is_remarks(name: str) -> bool:
        cells = table.text(name)
        return any(cells) and not any(re.match(r"[-−+.,]*\d", cell) for cell in cells)

    names = [name for column, name in enumerate(table.names) if name and column not in others and not is_remarks(name)]
    stems = [re.sub(r"\d+", "", name.lower()) for name in names]
    keys = [
        (stems.index(stem), [int(n) for n in re.findall(r"\d+", name)]) for stem, name in zip(stems, names, strict=True)
    ]
    return [name for _, name in sorted(zip(keys, names, strict=True))]


def _times_s(table: Table) -> np.ndarray | None:
    name = next((name for name in _TIME_NAMES if name in table), None)
    if name is None:
        return None
    unit = table.unit(name)
    if unit and unit not in _SECONDS_IN:
        raise RigError(f'The times of {table.path.name} are in "{unit}": give them in {", ".join(_SECONDS_IN)}.')
    times = table.numbers([name])[:, 0]
    times_s = (times - times[0]) * _SECONDS_IN.get(unit, 1.0)
    for row in np.flatnonzero(np.diff(times_s) <= 0)[:1]:
        raise RigError(f"{table.where(row + 1)} has a time that is not after the one before: put the rows in order.")
    if not unit and np.median(np.diff(times_s)) > _LONGEST_PERIOD_S:
        raise RigError("The times are too far apart to be seconds: name the column with its unit, as in `time (ms)`.")
    return times_s


def _check_unit(rig: Rig, table: Table, channels: list[str], commands: np.ndarray) -> None:
    """Limits may have been narrowed since the data was taken, but not by more than their whole range."""
    limits = rig.limits
    beyond = (np.maximum(limits.minimum - commands, commands - limits.maximum) > limits.span) & (limits.span > 0)
    if beyond.any() and (rig.settings.simulator or rig.settings.valves):
        row, channel = np.argwhere(beyond)[0]
        raise RigError(
            f'{table.where(row)} has {commands[row, channel]:g} in column "{channels[channel]}", far outside the '
            f"rig's {limits.minimum[channel]:g} to {limits.maximum[channel]:g}: give commands in the rig's unit, or "
            "import into a new rig."
        )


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
            for row, (frame, view) in enumerate(zip(frames, _views(frames, rig.settings.view), strict=True)):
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


def _views(frames: list[Path], view: View) -> Iterator[np.ndarray]:
    def view_of(frame: Path) -> np.ndarray:
        picture = flatten(read_picture(frame))
        size = picture.shape[1::-1]
        exported = size == view_size(*size)  # so it has been cropped and turned already
        return picture if exported else to_view(picture, view)

    with ThreadPoolExecutor(_DECODERS) as pool:
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            yield from pool.map(view_of, frames[start : start + _FRAMES_AT_ONCE])
