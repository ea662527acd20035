"""What the `ctr` commands share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    import numpy as np

    from shapepilot.hardware.tables import Table
    from shapepilot.models.ctr.model_file import TrainedModel
    from shapepilot.models.ctr.robot import Robot

BACKBONE_POINTS = 50

KindName = Literal["position", "tip", "points", "shape", "frames"]
RobotFile = Annotated[Path | None, typer.Option("--robot", help="A robot file. [default: the benchmark robot]")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model from `ctr train`.")]
OutTable = Annotated[Path, typer.Option("--out", help="The CSV to write.")]
WithFrames = Annotated[bool, typer.Option("--frames", help="Add the pose of every tube's end.")]
WithDetails = Annotated[bool, typer.Option("--details", help="Add the margin to snapping and other figures.")]
BackboneTable = Annotated[
    Path | None, typer.Option("--backbone", help=f"Also write {BACKBONE_POINTS} points of each backbone to this CSV.")
]


def say(message: str) -> None:
    typer.echo(message, err=True)


def robot_from(path: Path | None) -> "Robot | None":
    from shapepilot.models.ctr.robot import load_robot

    return load_robot(path) if path else None


def model_from(path: Path | None) -> "TrainedModel | None":
    """A model file, or a shipped model by its method's name."""
    if path is None:
        return None
    from shapepilot.controllers.ctr import shipped
    from shapepilot.models.ctr.model_file import load_model

    return shipped.shipped_model(str(path)) if str(path) in shipped.METHODS and not path.exists() else load_model(path)


def refuse_overwriting(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    from shapepilot.models.errors import DataError

    taken = {path.resolve() for path in inputs if path and path.is_file()}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise DataError(f"{path} is already an input or an output of this command: write to another file.")
        if path.is_dir():
            raise DataError(f"{path} is a folder: give the name of a file to write.")
        taken.add(path.resolve())


def announce_compiling() -> None:
    """Explain the wait, the one time that there is one."""
    import shapepilot.models  # noqa: F401, I001 (it places numba's cache, so it comes first)
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not Announcer.said:
                say("Compiling the solver. This takes ten to twenty seconds, and only the first time.")
            Announcer.said = True

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


def blocks(rows: int, size: int, show: Callable[[float], None]) -> Iterator[slice]:
    """So that memory does not grow with a table. There is always one, which gives an empty table its header."""
    for start in range(0, max(rows, 1), size):
        show(start / max(rows, 1))
        yield slice(start, start + size)


def warn_of_equilibria(table: "Table", equilibria: "np.ndarray") -> None:
    """Given how many each row of the table has."""
    for rows, what in (
        (equilibria > 1, "several equilibria, and the one of least energy is given"),
        (equilibria == 0, "no equilibrium that the solver could find, so the pose is not to be trusted"),
    ):
        if rows.any():
            more = f", like {rows.sum() - 1} more," if rows.sum() > 1 else ""
            say(f"{table.where(int(rows.argmax()))}{more} has {what}. --details marks each such row.")
