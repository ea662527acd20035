"""`shapepilot ctr ik`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shapepilot.app.cli import ctr_options as options

if TYPE_CHECKING:
    import numpy as np

    from shapepilot.models.ctr.kinematics import Kinematics


def ik(
    targets: Annotated[Path, typer.Argument(help="A table of x, y, z (mm) and, if wanted, qw, qx, qy, qz.")],
    out: options.OutTable,
    robot: options.RobotFile = None,
    model: options.ModelFile = None,
    kind: Annotated[
        Literal["position", "tip", "points", "shape", "frames"] | None,
        typer.Option(help="Use only this much of each target. [default: all that the columns give]"),
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Write every distinct solution, under `target`.")] = False,
    near: Annotated[
        str | None, typer.Option(help='Joints to stay near: "alpha1,beta1,…", or a table of one row or one a target.')
    ] = None,
    frames: options.WithFrames = False,
    details: options.WithDetails = False,
    backbone: options.BackboneTable = None,
) -> None:
    """Targets to joints, with error_mm and reached (1 within 0.1 mm and 0.5°)."""
    import numpy as np

    from shapepilot.controllers.ctr import files, outputs
    from shapepilot.controllers.ctr.paper_planner import planner_for
    from shapepilot.controllers.ctr.solutions import judge
    from shapepilot.hardware.tables import read_table
    from shapepilot.models.ctr.targets import Kind

    options.refuse_overwriting([targets, robot, model], [out, backbone])
    options.announce_compiling()
    table = read_table(targets)
    planner = planner_for(options.robot_from(robot), options.model_from(model))
    wanted = files.targets_in(table, planner.kinematics, kind and Kind(kind))
    start = _joints_to_stay_near(near, planner.kinematics, len(wanted)) if near else None
    points = options.BACKBONE_POINTS if backbone else 0
    if every and len(wanted):
        each = [planner.solutions(wanted[row], None if start is None else start[row]) for row in range(len(wanted))]
        owners = np.repeat(np.arange(len(each)), [len(found) for found in each])
        found = judge(planner.kinematics, wanted[owners], np.vstack([found.joints for found in each]), points=points)
    else:
        owners, found = np.arange(len(wanted)), planner.solve(wanted, start, points=points)

    columns = {"target": owners + 1} if every else {}
    columns |= outputs.joint_columns(found.joints) | {"error_mm": found.error_mm, "reached": found.reached}
    if details:
        columns |= {"error_deg": found.error_deg, "limit_margin": found.limit_margin}
        columns |= outputs.stability_columns(found.shapes)
    outputs.write_columns(out, columns | (outputs.frame_columns(found.shapes.frames) if frames else {}))
    if backbone:
        outputs.write_columns(backbone, outputs.backbone_columns(found.shapes.backbone))
    if not every:
        options.warn_of_equilibria(table, found.shapes)
    reached = len(np.unique(owners[found.reached]))
    rest = "; the rest have the nearest pose found" if reached < len(wanted) else ""
    options.say(f"Reached {reached} of {len(wanted)} targets{rest}.")


def _joints_to_stay_near(near: str, kinematics: "Kinematics", rows: int) -> "np.ndarray":
    import numpy as np

    from shapepilot.controllers.ctr.files import joints_in
    from shapepilot.hardware.tables import read_table
    from shapepilot.models.ctr.mechanics import Mechanics
    from shapepilot.models.errors import DataError

    size = 2 * kinematics.limits.tubes
    try:
        joints = np.array([[float(value) for value in near.split(",")]])
    except ValueError:
        joints = joints_in(read_table(near), kinematics)
    if joints.shape not in ((1, size), (rows, size)):
        raise DataError(f"--near takes {size} joints, or a table of one row or {rows}: correct it.")
    return np.broadcast_to(kinematics.checked(joints) if isinstance(kinematics, Mechanics) else joints, (rows, size))
