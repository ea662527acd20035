"""Reaching targets that are given as files, and saying how each went."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shapepilot.controllers.driving import drive
from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import ReachInTurn
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import read_picture
from shapepilot.hardware.recording import Tick
from shapepilot.hardware.rig import Rig
from shapepilot.models.errors import DataError


@dataclass(frozen=True)
class Outcome:
    target: str
    reachable: bool
    otsu_error_start: float
    otsu_error: float
    shape_error_px: float | None
    command: list[float]
    status: str

    @classmethod
    def of(cls, name: str, target: Target, first: Tick, last: Tick) -> "Outcome":
        start, end = first.measures["otsu_error"], last.measures["otsu_error"]
        gap = last.measures.get("shape_error_px")
        return cls(name, target.reachable, start, end, gap, last.command.tolist(), last.status)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        gap = "" if self.shape_error_px is None else f", {self.shape_error_px:.2f} px from the target"
        fall = f"Otsu error {self.otsu_error_start:.4f} to {self.otsu_error:.4f}"
        return f"{self.target}: {fall}{gap}. {self.status}".strip()


def read_target_file(controller: Controller, path: Path, frame_size: tuple[int, int] | None = None) -> Target:
    picture = read_picture(path)
    try:
        return controller.read_target(picture, frame_size)
    except (DataError, RigError) as error:
        raise RigError(f"{path}: {error}") from None


def reach_files(
    rig: Rig, paths: Sequence[Path], seconds: float, method: str | None = None
) -> tuple[list[Outcome], Path | None]:
    """Each target's outcome, and the recording. Every file is read before the arm moves."""
    controller = load_controller(rig, method)
    ends: dict[int, tuple[Tick, Tick]] = {}
    with drive(rig) as (plant, stop):
        view = rig.settings.view
        frame_size = plant.observe().image.shape[1::-1] if view.crop else None
        targets = [read_target_file(controller, path, frame_size) for path in paths]
        policy = ReachInTurn(rig, controller, targets, seconds)

        def watch(tick: Tick) -> None:
            ends[policy.index] = ends.get(policy.index, (tick,))[0], tick

        run = run_loop(rig, plant, policy, stop=stop, watch=watch)
    return [Outcome.of(str(paths[index]), targets[index], *ticks) for index, ticks in ends.items()], run.recording
