"""`shapepilot ctr fk`."""

from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli import ctr_options as options
from shapepilot.app.cli.progress import progress_bar

_ROWS_AT_ONCE = 16_384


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
    import numpy as np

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
    rows, equilibria = files.joints_in(table, kinematics), np.empty(len(table), int)
    with (
        outputs.writing_columns(out) as add,
        outputs.writing_columns(backbone) as add_backbone,
        progress_bar("Solving", len(rows) > _ROWS_AT_ONCE) as show,
    ):
        for part in options.blocks(len(rows), _ROWS_AT_ONCE, show):
            shapes = kinematics.solve(rows[part], points=options.BACKBONE_POINTS if backbone else 0)
            equilibria[part] = shapes.equilibria
            columns = outputs.frame_columns(shapes.frames if frames else shapes.frames[:, :1])
            add(columns | (outputs.stability_columns(shapes) if details else {}))
            if backbone:
                add_backbone(outputs.backbone_columns(shapes.backbone, part.start))
    options.warn_of_equilibria(table, equilibria)
