"""The commands for a real rig: checking it, its firmware, and the loop's timing."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.progress import progress_bar
from shapepilot.app.cli.shape import JsonOption, RigOption
from shapepilot.hardware.errors import RigError


def doctor(
    rig: RigOption = None,
    move: Annotated[bool, typer.Option(help="Nudge each channel, to see the arm respond and time it.")] = True,
) -> None:
    """Check the camera, the port, the firmware and the model, and say what to do. The arm moves a little."""
    from shapepilot.controllers.setup.doctor import examine
    from shapepilot.hardware.rig import open_rig

    problems = []
    for finding in examine(open_rig(rig), move):
        print(f"{finding.level:<8} {finding.subject:<10} {finding.text}", flush=True)
        if finding.level == "problem":
            problems.append(finding)
    if problems:
        raise RigError(f"The rig is not ready. {problems[0].text}")


def firmware(
    out: Annotated[Path, typer.Option(help="Where to write the sketch's folder.")] = Path(),
    port: Annotated[str | None, typer.Option(help="Also flash the Mega on this port, with arduino-cli.")] = None,
    store_limits: Annotated[
        bool, typer.Option("--store-limits", help="Instead, make the rig's maximum the board's own limit.")
    ] = False,
    rig: Annotated[Path | None, typer.Option(help="The rig's folder, for --store-limits.")] = None,
) -> None:
    """Write out the valve firmware for an Arduino Mega 2560, and flash it. Shut the air off first."""
    from shapepilot.controllers.setup import voltage
    from shapepilot.hardware.firmware import can_flash, copy_sketch, flash
    from shapepilot.hardware.lock import hold_rig
    from shapepilot.hardware.rig import open_rig

    if store_limits:
        if rig is None:
            raise RigError("--store-limits needs to know whose limits: add --rig DIR.")
        with hold_rig(opened := open_rig(rig)):
            print(voltage.store_limits(opened))
        return
    sketch = copy_sketch(out)
    by_hand = f"open {sketch / sketch.name}.ino in the Arduino IDE and upload it to the Mega 2560, with the air off"
    if port is None:
        print(f"Wrote the sketch: {by_hand}" + (", or add --port to flash it." if can_flash() else "."))
    elif not can_flash():
        raise RigError(f"arduino-cli is not installed, so nothing was flashed: {by_hand}.")
    else:
        print("Compiling and uploading…", file=sys.stderr)
        flash(sketch, port)
        print(f"Flashed the board on {port}. Go on with the window's Set-up page, with the air still off.")


def bench_loop(
    rig: Annotated[Path | None, typer.Option(help="A trained rig, which will move. By default, a fresh demo.")] = None,
    minutes: Annotated[
        float, typer.Option(min=0.01, max=1440, help="How long at 10 Hz. Other rates run for as many ticks.")
    ] = 10.0,
    rate: Annotated[
        list[float] | None, typer.Option(min=1, max=100, help="In Hz; may be repeated. By default, 10 and 50.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time the control loop's ticks against their deadlines, with the window open and recording."""
    import shutil
    import tempfile
    from dataclasses import asdict
    from importlib.resources import files

    from shapepilot.app.window.launch import draw_off_screen_if_need_be

    draw_off_screen_if_need_be()
    from shapepilot.app.loop_bench import time_loop
    from shapepilot.hardware.rig import open_rig

    timings = []
    with tempfile.TemporaryDirectory() as scratch:
        opened = open_rig(rig or shutil.copytree(str(files("shapepilot.assets") / "demo"), Path(scratch, "demo")))
        for rate_hz in rate or [10.0, 50.0]:
            with progress_bar(f"Running at {rate_hz:g} Hz") as show:
                timings.append(time_loop(opened, rate_hz, 600 * minutes / rate_hz, show))
            if not as_json:
                print(timings[-1], flush=True)
    if as_json:
        print(json.dumps([asdict(timing) for timing in timings], indent=2))
