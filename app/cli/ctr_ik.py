"""`shapepilot ctr ik`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shapepilot.app.cli import ctr_options as options
from shapepilot.app.cli.progress import progress_bar

if TYPE_CHECKING:
    import numpy as np

    from shapepilot.models.ctr.kinematics import Kinematics

_MOST_OBJECTIONS = 5


def ik(
    out: options.OutTable,
    targets: Annotated[
        Path | None,
        typer.Argument(help="A table of x, y, z (mm) and, if wanted, qw, qx, qy, qz. [default: the scene's own]"),
    ] = None,
    robot: options.RobotFile = None,
    model: options.ModelFile = None,
    path: Annotated[bool, typer.Option("--path", help="Join the targets by one continuous, safe motion.")] = False,
    step: Annotated[
        float | None, typer.Option(min=0.001, help="With --path: go straight between targets, a row every so many mm.")
    ] = None,
    scene: Annotated[Path | None, typer.Option(help="A scene file: its obstacles, margin, rank and robot.")] = None,
    kind: Annotated[
        options.KindName | None,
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

    from shapepilot.controllers.ctr import answers, files, outputs
    from shapepilot.controllers.ctr.paper_planner import planner_for
    from shapepilot.controllers.ctr.waypoints import check_length
    from shapepilot.hardware.tables import read_table
    from shapepilot.models.ctr.mechanics import Mechanics
    from shapepilot.models.ctr.targets import Kind, Targets
    from shapepilot.models.errors import DataError

    if (path and every) or (step and not path):
        raise DataError("--all does not go with --path, and --step needs it: choose one way to plan.")
    options.refuse_overwriting([targets, robot, model, scene], [out, backbone])
    options.announce_compiling()
    setting, own_robot, own_model = None, options.robot_from(robot), options.model_from(model)
    if scene:
        from shapepilot.controllers.ctr.scene_file import load_scene

        setting = load_scene(scene)
        own_robot, own_model = own_robot or setting.robot, own_model or (None if robot else setting.model)
    table = read_table(targets) if targets else None
    planner = planner_for(own_robot, own_model)
    wanted: files.TargetRows | Targets
    if table is not None:
        wanted, name = files.target_rows_in(table, planner.kinematics, kind and Kind(kind)), table.where
    elif setting:
        wanted, step = setting.own_targets(path, kind and Kind(kind)), step or setting.step_mm
        name = (lambda row: f"Waypoint {row + 1}") if path else (lambda row: "The target")
    else:
        raise DataError("There are no targets: give a table of them, or a scene with --scene.")
    start = _joints_to_stay_near(near, planner.kinematics, len(wanted)) if near else None

    equilibria, written, reached, objections, complaint = [], 0, 0, list[str](), ""
    size = len(wanted) + 1 if path else answers.targets_at_once(planner, setting, every)
    with (
        outputs.writing_columns(out) as add,
        outputs.writing_columns(backbone) as add_backbone,
        progress_bar("Planning", len(wanted) > size) as show,
    ):
        for part in options.blocks(len(wanted), size, show):
            stay = None if start is None else start[part]
            if path and len(wanted):
                check_length(len(wanted))
                found = answers.along_path(planner, setting, wanted[part], stay, step, name)
            else:
                found = answers.for_each(planner, setting, wanted[part], stay, every, name, part.start)
            solutions = found.solutions
            columns = ({"target": found.owners + 1} if every else {}) | found.columns()
            if details:
                columns |= {"error_deg": solutions.error_deg, "limit_margin": solutions.limit_margin}
                columns |= outputs.stability_columns(solutions.shapes)
            add(columns | (outputs.frame_columns(solutions.shapes.frames) if frames else {}))
            if backbone:
                curves = planner.kinematics.solve(solutions.joints, points=options.BACKBONE_POINTS).backbone
                add_backbone(outputs.backbone_columns(curves, written))
            equilibria.append(solutions.shapes.equilibria)
            written, reached = written + len(solutions), reached + len(np.unique(found.owners[found.reached]))
            objections, complaint = [*objections, *found.objections], complaint or found.complaint

    if table is not None and not every and not path:
        options.warn_of_equilibria(table, np.concatenate(equilibria))
    if not isinstance(planner.kinematics, Mechanics):
        options.say("There is no robot file, so error_mm is self-reported: it is by the learned forward model.")
    if len(objections) > _MOST_OBJECTIONS:
        objections[_MOST_OBJECTIONS:] = [f"There are {len(objections) - _MOST_OBJECTIONS} more like these."]
    if objections or complaint:
        options.say(" ".join([*objections, complaint]).strip())
    if path:
        options.say(f"Followed {reached} of {written} points of the path.")
    else:
        rest = "; the rest have the nearest pose found" if reached < len(wanted) else ""
        options.say(f"Reached {reached} of {len(wanted)} targets{rest}.")


def _joints_to_stay_near(near: str, kinematics: "Kinematics", rows: int) -> "np.ndarray":
    import numpy as np

    from shapepilot.controllers.ctr.files import joints_in, looks_like_degrees
    from shapepilot.hardware.tables import read_table
    from shapepilot.models.ctr.mechanics import Mechanics
    from shapepilot.models.errors import DataError

    size = 2 * kinematics.limits.tubes
    try:
        joints = np.array([[float(value) for value in near.split(",")]])
    except ValueError:
        joints = joints_in(read_table(near), kinematics)
    else:
        if looks_like_degrees(joints[:, ::2]):
            raise DataError("The rotations of --near look like degrees: give them in rad.")
    if joints.shape not in ((1, size), (rows, size)):
        raise DataError(f"--near takes {size} joints, or a table of one row or {rows}: correct it.")
    return np.broadcast_to(kinematics.checked(joints) if isinstance(kinematics, Mechanics) else joints, (rows, size))
