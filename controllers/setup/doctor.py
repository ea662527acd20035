"""Checking a rig from end to end, and saying what to do about what is wrong."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shapepilot.controllers.driving import Interrupted, drive
from shapepilot.controllers.setup.nudging import live_channels, nudge
from shapepilot.hardware.cameras import Feed
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.plant import open_plant
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.valves import open_valves
from shapepilot.hardware.valves.board import FirmwareValves, limit_codes
from shapepilot.hardware.valves.line import UNPROTECTED
from shapepilot.hardware.view import to_view
from shapepilot.models.errors import DataError

WATCH_CAMERA_S = 1.5
UNSTEADY_LIGHT = 0.08  # from the darkest frame to the brightest, as a share of the mean
SLOW_RESPONSE_S = 0.8
LOW_DISK_BYTES = 10**9


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "note", "problem"]
    text: str


def examine(rig: Rig, move: bool = True) -> Iterator[Finding]:
    """Every check in turn. With `move`, and if the camera and the valves pass, each channel is nudged."""
    devices = {"Simulator": _simulator} if rig.settings.simulator else {"Camera": _camera, "Valves": _valves}
    with hold_rig(rig):
        for subject, check in devices.items():
            for finding in _findings(subject, check, rig):
                move = move and finding.level != "problem"
                yield finding
        if move:
            yield from _findings("Arm", _arm, rig)
    yield from _findings("Model", _model, rig)
    yield from _findings("Disk", _disk, rig)


def judge_nudges(delays_s: dict[int, float | None]) -> Iterator[Finding]:
    dead = [str(channel + 1) for channel, delay_s in delays_s.items() if delay_s is None]
    seen = [delay_s for delay_s in delays_s.values() if delay_s is not None]
    if dead:
        which = f"Nothing moved for channel {', '.join(dead)}" if seen else "The arm does not respond"
        yield Finding("Arm", "problem", f"{which}: check the air, the tubes, and that the arm is inside the crop.")
    elif seen:
        yield Finding("Arm", "ok", f"Each of {len(seen)} channels moves the arm.")
    if seen:
        delay_s = float(np.median(seen))
        text = f"{1000 * delay_s:.0f} ms from command to picture (the median of the channels, to within one tick)."
        if delay_s > SLOW_RESPONSE_S:
            yield Finding("Delay", "note", f"{text} That is slow: try more light, a smaller picture or shorter tubes.")
        else:
            yield Finding("Delay", "ok", text)


def _findings(subject: str, check: Callable[[Rig], Iterator[Finding]], rig: Rig) -> Iterator[Finding]:
    try:
        yield from check(rig)
    except Interrupted:
        raise
    except (RigError, DataError) as error:
        yield Finding(subject, "problem", str(error))


def _simulator(rig: Rig) -> Iterator[Finding]:
    assert rig.settings.simulator is not None
    with closing(open_plant(rig)) as plant:
        image = plant.observe().image
    to_view(image, rig.settings.view)
    yield Finding("Simulator", "ok", f"{rig.settings.simulator.name} gives {image.shape[1]}×{image.shape[0]} frames.")


def _camera(rig: Rig) -> Iterator[Finding]:
    settings = rig.settings.camera
    if settings is None:
        raise RigError("The rig has no [camera]: pick one on the window's Set-up page.")
    with closing(Feed(settings, rig.folder, rig.settings.safety.stale_frame_s)) as feed:
        began_s, first, brightness = time.perf_counter(), feed.frame_count, []
        while time.perf_counter() - began_s < WATCH_CAMERA_S:
            image = feed.newest().image
            brightness.append(to_view(image, rig.settings.view).mean())
            time.sleep(0.02)
        rate_hz = (feed.frame_count - first) / (time.perf_counter() - began_s)
    size = f"{image.shape[1]}×{image.shape[0]}"
    yield Finding("Camera", "ok", f"The {feed.name} gives {size} at {rate_hz:.0f} frames a second.")
    if feed.is_file:
        return
    if rate_hz < 0.9 * rig.settings.control.rate_hz:
        yield Finding("Camera", "note", "That is slower than the loop: add light, or choose a smaller camera.size.")
    if settings.lock_exposure and not feed.exposure_locked:
        yield Finding("Camera", "note", "Its exposure cannot be locked: keep the light steady, and daylight out.")
    if np.ptp(brightness) > UNSTEADY_LIGHT * np.mean(brightness):
        yield Finding("Camera", "note", "The light flickers or drifts: use a DC lamp, and keep daylight out.")


def _valves(rig: Rig) -> Iterator[Finding]:
    if rig.settings.valves is None:
        raise RigError("The rig has no [valves]: pick the port on the window's Set-up page.")
    valves = open_valves(rig, rig.settings.valves)
    valves.port.close()
    if not isinstance(valves, FirmwareValves):
        yield Finding("Valves", "ok", f"The port {valves.port.name} opens.")
        yield Finding("Valves", "note", UNPROTECTED)
        return
    yield Finding("Valves", "ok", f"The firmware answers on {valves.link}, with every DAC present and zeroed.")
    if any(limit > code for limit, code in zip(valves.board.limits, limit_codes(rig), strict=False)):
        advice = "tighten them with `shapepilot firmware --store-limits`"
        yield Finding("Valves", "note", f"The board's own limits are wider than the rig's: {advice}.")


def _arm(rig: Rig) -> Iterator[Finding]:
    with drive(rig) as (plant, stop):
        delays_s = nudge(rig, plant, live_channels(rig), stop) if plant.shows_arm else None
    if delays_s is None:
        yield Finding("Arm", "note", "A video cannot show the arm respond, so nothing was moved and no delay measured.")
    else:
        yield from judge_nudges(delays_s)


def _model(rig: Rig) -> Iterator[Finding]:
    from shapepilot.controllers.shape.methods import load_controller
    from shapepilot.controllers.shape.store import current_model

    if current_model(rig) is None:
        yield Finding("Model", "note", "There is none yet: run `shapepilot babble`, then `shapepilot train`.")
    else:
        yield Finding("Model", "ok", f"{load_controller(rig).name} fits the rig's channels, view and limits.")


def _disk(rig: Rig) -> Iterator[Finding]:
    free = shutil.disk_usage(rig.folder).free
    if free < LOW_DISK_BYTES:
        yield Finding("Disk", "note", f"Only {free / 1e6:.0f} MB is free, and a full disk stops a run: make room.")
    else:
        yield Finding("Disk", "ok", f"{free / 1e9:.0f} GB is free for recordings.")
