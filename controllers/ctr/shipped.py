"""The robot and the trained planners that come with the package."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from shapepilot.models.ctr.robot import Robot, load_robot

if TYPE_CHECKING:
    from shapepilot.models.ctr.model_file import TrainedModel

FOLDER = Path(str(files("shapepilot.assets.ctr")))
METHODS = ("flow", "se3-ddpm-tip")


@cache
def benchmark_robot() -> Robot:
    return load_robot(FOLDER / "benchmark.toml")


@cache
def shipped_model(method: str = "flow") -> "TrainedModel":
    """One of `METHODS`, trained for the benchmark robot."""
    from shapepilot.models.ctr.model_file import load_model  # forward kinematics starts faster without it

    return load_model(FOLDER / f"{method}.safetensors")
