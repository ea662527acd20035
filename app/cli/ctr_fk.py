"""`shapepilot ctr fk`."""

from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli import ctr_options as options


def fk(
    joints: Annotated[Path, typer.Argument(help="A table of alpha1, beta1, alpha2, … in rad and mm.")],
    out: options.OutTable,
    robot: options.RobotFile = None,
    model: options.ModelFile = None,
    frames: options.WithFrames = False,
    details: options.WithDetails = False,
    backbone: options.BackboneTable = None,
) -> None:
    """Joints to the tip's pose: x, y, z (mm), qw, qx, qy, qz."""
    from shapepilot.controllers.ctr import files, outputs
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.hardware.tables import read_table
    from shapepilot.models.ctr.mechanics import Mechanics

    options.refuse_overwriting([joints, robot, model], [out, backbone])
    options.announce_compiling()
    table, described = read_table(joints), options.robot_from(robot)
    if trained := options.model_from(model):
        from shapepilot.controllers.ctr.planner import resolve

        kinematics = resolve(described, trained)[0]
    else:
        kinematics = Mechanics(described or benchmark_robot())
    shapes = kinematics.solve(files.joints_in(table, kinematics), points=options.BACKBONE_POINTS if backbone else 0)
    columns = outputs.frame_columns(shapes.frames if frames else shapes.frames[:, :1])
    outputs.write_columns(out, columns | (outputs.stability_columns(shapes) if details else {}))
    if backbone:
        outputs.write_columns(backbone, outputs.backbone_columns(shapes.backbone))
    options.warn_of_equilibria(table, shapes)
