"""Uses an installed shapepilot as a new user would, from an empty folder."""

import csv
import json
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def shapepilot(*words: str) -> str:
    return subprocess.check_output([Path(sys.executable).with_name("shapepilot"), *words], text=True)


def package_files() -> set[Path]:
    folder = Path(str(distribution("shapepilot").locate_file("shapepilot")))
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


before = package_files()

angles = np.linspace(0, 1.2, 40)
drawing = Image.new("RGB", (512, 512), "white")
curve = [(252 + 230 * (1 - np.cos(angle)), 96 + 230 * np.sin(angle)) for angle in angles]
ImageDraw.Draw(drawing).line(curve, "black", 24, joint="curve")
drawing.save("drawing.png")
(reached,) = json.loads(shapepilot("reach", "drawing.png", "--seconds", "3", "--json"))["targets"]
assert reached["shape_error_px"] < 0.8, reached

Path("joints.csv").write_text("alpha1,beta1,alpha2,beta2,alpha3,beta3\n0.3,-60,-0.2,-40,0.5,-15\n")
shapepilot("ctr", "fk", "joints.csv", "--out", "tips.csv")
shapepilot("ctr", "ik", "tips.csv", "--out", "solved.csv")
(solved,) = csv.DictReader(Path("solved.csv").read_text().splitlines())
assert solved["reached"] == "1", solved

shapepilot("firmware", "--out", "sketch")
assert list(Path("sketch").rglob("*.ino"))
subprocess.check_call([sys.executable, "-c", "import shapepilot.app.window.launch, shapepilot.app.ctr.panel"])

assert package_files() == before, "Something wrote into the package's own folder."
print("The installed wheel reaches a drawing and solves a pose.")
