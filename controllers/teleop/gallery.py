"""The targets that are saved in a rig's folder, each with a picture."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shapepilot.controllers.jobs import EXPECTED, explain
from shapepilot.controllers.teleop.files import PICTURE_SUFFIXES, SUFFIX, read_programme
from shapepilot.controllers.teleop.goals import Programme
from shapepilot.hardware.rig import Rig

if TYPE_CHECKING:
    from shapepilot.controllers.shape.controller import Controller
    from shapepilot.controllers.teleop.resolving import Resolver

PICTURED = 6  # of a sequence's targets


@dataclass(frozen=True, eq=False)
class Entry:
    path: Path
    picture: np.ndarray  # the template, with the targets on it
    programme: Programme | None
    problem: str = ""


def list_targets(rig: Rig, resolver: "Resolver", frame_size: tuple[int, int] | None) -> list[Entry]:
    """By name. A file that cannot be read is listed too, with the reason."""
    entries, controller = [], resolver.controller
    for path in sorted(rig.targets.glob("[!.]*"), key=lambda path: path.name.casefold()):
        if path.suffix.lower() in (SUFFIX, *PICTURE_SUFFIXES):
            try:
                programme = read_fitted(path, controller, frame_size)
                entries.append(Entry(path, _picture(programme, resolver), programme))
            except EXPECTED as error:
                entries.append(Entry(path, controller.template, None, explain(error)))
    return entries


def read_fitted(path: Path, controller: "Controller", frame_size: tuple[int, int] | None) -> Programme:
    """A target file or a picture, with every picture brought to the view's size."""
    programme = read_programme(path, controller.template.shape[1::-1])
    return programme.but(
        targets=[
            step if step.picture is None else step.but(picture=controller.fit_to_view(step.picture, frame_size))
            for step in programme.targets
        ]
    )


def _picture(programme: Programme, resolver: "Resolver") -> np.ndarray:
    controller, steps = resolver.controller, programme.targets[:PICTURED]
    pictures = [resolver.target(step).picture if step.picture is None else step.picture for step in steps]
    views = [each if each.shape[2] == 3 else controller.painted(each[..., 3] / 255) for each in pictures]
    return (np.max if controller.pale_arm else np.min)(views or [controller.template], axis=0)
