"""`shapepilot bench ctr-panel`."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from shapepilot.app.cli.ctr_options import announce_compiling


class Part(StrEnum):
    DRAG = "drag"
    SCENES = "scenes"
    PATHS = "paths"
    SNAPS = "snaps"


def bench(
    only: Annotated[list[Part] | None, typer.Option(help="Run this part alone; may be repeated.")] = None,
    scenes: Annotated[int, typer.Option(min=1, help="Blocked scenes for the benchmark robot.")] = 200,
    paths: Annotated[int, typer.Option(min=1, help="Paths of each kind for the benchmark robot.")] = 100,
    seconds: Annotated[float, typer.Option(min=0.1, help="How long each drag lasts.")] = 4.0,
) -> None:
    """Measure the CTR planner's panel: dragging, obstacles, paths and snaps."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
    announce_compiling()
    from shapepilot.app.cli.ctr_report import print_table
    from shapepilot.controllers.ctr.experiments import freely_turning
    from shapepilot.controllers.ctr.scene_experiments import path_figures, scene_figures, snap_figures
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.models.ctr.targets import Kind

    parts, robot, fewer = only or list(Part), benchmark_robot(), max(paths // 5, 1)
    free = freely_turning(robot)
    if Part.DRAG in parts:
        from shapepilot.app.ctr.drag_bench import drag_figures

        print_table("Dragging the target, drawn off screen", drag_figures(seconds))
    if Part.SCENES in parts:
        figures = {
            "tip position": scene_figures(robot, Kind.POSITION, scenes),
            "tip pose, full rotation": scene_figures(free, Kind.TIP, max(scenes // 4, 1)),
        }
        print_table("Scenes in which the unconstrained answer is blocked", figures)
    if Part.PATHS in parts:
        figures = {
            "tip position": path_figures(robot, Kind.POSITION, paths),
            "tip pose": path_figures(robot, Kind.TIP, paths),
            "tip position, four obstacles": path_figures(robot, Kind.POSITION, fewer, obstacles=4),
            "tip position, full rotation": path_figures(free, Kind.POSITION, fewer),
        }
        print_table("Paths of 200 waypoints, made from smooth joint motions", figures)
    if Part.SNAPS in parts:
        figures = {
            name: snap_figures(free, kind, max(fewer // 2, 1))
            for name, kind in (("tip position", Kind.POSITION), ("tip pose", Kind.TIP))
        }
        print_table("Paths made from motions that snap, with full rotation", figures)
