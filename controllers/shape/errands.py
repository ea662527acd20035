"""Reaching targets that are given as files, and saying how each went."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shapepilot.controllers.driving import drive
from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import STALLED, STOPPED_SHORT, check_seconds
from shapepilot.controllers.teleop.files import is_programme, read_programme
from shapepilot.controllers.teleop.playing import Leg, Player, legs_of, repeated
from shapepilot.controllers.teleop.resolving import RESTS_IN_A_ZONE, Resolver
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
        reachable = target.reachable and last.status not in (STOPPED_SHORT, STALLED)
        return cls(name, reachable, start, end, gap, last.command.tolist(), last.status)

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
    """Each target's outcome, from its last round, and the recording. Every file is read before the arm moves.

    A file is a picture or a target file. The keep-out zones of all of them bind the whole run.
    """
    check_seconds(rig, seconds)
    resolver = Resolver(controller := load_controller(rig, method))
    size = controller.template.shape[1::-1]
    programmes = {path: read_programme(path, size) for path in paths if is_programme(path)}
    keep_out = resolver.keep_out([zone for each in programmes.values() for zone in each.keep_out])
    if not resolver.rests_clear(keep_out):
        raise RigError(RESTS_IN_A_ZONE)
    ends: dict[Leg, tuple[int, Tick, Tick]] = {}
    with drive(rig) as (plant, stop):
        frame_size = plant.observe().image.shape[1::-1] if rig.settings.view.crop else None
        rounds: list[tuple[list[Leg], int | str]] = []
        for path in paths:
            if programme := programmes.get(path):
                legs = legs_of(programme, str(path), resolver, keep_out, seconds, frame_size)
                rounds.append((legs, programme.repeat))
            else:
                rounds.append(([Leg(str(path), read_target_file(controller, path, frame_size), seconds, False)], 1))
        _check_rounds(rounds)
        policy = Player(rig, controller, keep_out)
        policy.play(itertools.chain.from_iterable(itertools.starmap(repeated, rounds)))

        def watch(tick: Tick) -> None:
            if leg := policy.leg:
                begun, first, _ = ends.get(leg, (0, tick, tick))
                ends[leg] = policy.begun, first if begun == policy.begun else tick, tick

        run = run_loop(rig, plant, policy, stop=stop, watch=watch)
    return [Outcome.of(leg.name, leg.target, first, last) for leg, (_, first, last) in ends.items()], run.recording


def _check_rounds(rounds: list[tuple[list[Leg], int | str]]) -> None:
    rounds = [(legs, times) for legs, times in rounds if legs]
    if not rounds:
        raise RigError("Those files hold keep-out zones but no target: give a target too.")
    for legs, times in rounds[:-1]:
        if times == "forever":
            raise RigError(f"{legs[0].name} repeats forever, so nothing can follow it: give it last.")
