"""The sketch for the Arduino Mega, and getting it onto a board."""

import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically

SKETCH = "shapepilot_valves"
BOARD = "arduino:avr:mega:cpu=atmega2560"
FLASH_TIMEOUT_S = 300


def copy_sketch(parent: Path) -> Path:
    """Write the sketch's folder into `parent` and return it. A copy that has been edited is not replaced."""
    folder = parent / SKETCH
    sources = {folder / each.name: each.read_bytes() for each in (files(__name__) / SKETCH).iterdir() if each.is_file()}
    for path, content in sources.items():
        if path.exists() and path.read_bytes() != content:
            raise RigError(f"{path} differs from this version's sketch: move it away, or choose another folder.")
    for path, content in sources.items():
        write_atomically(path, content)
    return folder


def can_flash() -> bool:
    return shutil.which("arduino-cli") is not None


def flash(sketch: Path, port: str) -> None:
    """Compile the sketch and upload it with `arduino-cli`."""
    command = ["arduino-cli", "compile", "--fqbn", BOARD, "--upload", "--verify", "--port", port, str(sketch)]
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=FLASH_TIMEOUT_S, check=False)
    except subprocess.TimeoutExpired:
        raise RigError(f"arduino-cli did not finish flashing {port}: check that it is a Mega 2560's port.") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-300:]
        raise RigError(
            f"arduino-cli could not flash {port} ({said}): run `arduino-cli core install arduino:avr` if you "
            "have not, and close whatever else uses the port."
        )
