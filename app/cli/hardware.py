"""The commands for a real rig: checking it, its firmware, and the loop's timing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

RigOption = Annotated[Path | None, typer.Option("--rig", help="The rig's folder. By default, your copy of the demo.")]


def doctor(
    rig: RigOption = None,
    move: Annotated[bool, typer.Option(help="Nudge each channel, to see the arm respond and time it.")] = True,
) -> None:
    """Check the camera, the port, the firmware and the model, and say what to do. The arm moves a little."""
    from shapepilot.controllers.setup.doctor import examine
    from shapepilot.hardware.errors import RigError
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
    from shapepilot.hardware.errors import RigError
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
