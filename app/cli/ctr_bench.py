"""`shapepilot bench ctr`."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.ctr_options import announce_compiling, say


class Part(StrEnum):
    MECHANICS = "mechanics"
    CALIBRATION = "calibration"
    PLANNER = "planner"
    SOLUTIONS = "solutions"
    TABLE = "table"


def bench(
    only: Annotated[list[Part] | None, typer.Option(help="Run this part alone; may be repeated.")] = None,
    reference: Annotated[Path | None, typer.Option(help="Joints with x, y, z from another solver.")] = None,
    measured: Annotated[Path | None, typer.Option(help="Joints with the real robot's measured tips.")] = None,
    targets: Annotated[int, typer.Option(min=1, help="Tip poses for the planner; other parts scale.")] = 10_000,
    minutes: Annotated[float, typer.Option(help="CPU-minutes of training for each row of Table I.")] = 10.0,
    rows: Annotated[int, typer.Option(min=100, help="Simulated rows for Table I.")] = 100_000,
    out: Annotated[Path, typer.Option(help="Keeps Table I's models, to resume, and its plots.")] = Path("bench-ctr"),
) -> None:
    """Measure the concentric tube robot's mechanics, calibration and planner, and the paper's Table I."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))
    announce_compiling()
    from shapepilot.app.cli.ctr_report import print_table
    from shapepilot.controllers.ctr import experiments
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.models.ctr.targets import Kind

    parts, robot = only or list(Part), benchmark_robot()
    robots = {"benchmark robot": robot, "with full rotation": experiments.freely_turning(robot)}
    if Part.MECHANICS in parts:
        print_table("Mechanics", {name: experiments.mechanics_figures(each, targets) for name, each in robots.items()})
        if reference:
            print_table("Against another solver", {reference.name: experiments.reference_figures(reference)})
        else:
            say("No --reference was given, so the mechanics are not compared with another solver.")
    if Part.CALIBRATION in parts:
        if measured:
            print_table("Calibration, cross-validated", {measured.name: experiments.calibration_figures(measured)})
        else:
            say("No --measured was given, so calibration is left out.")
    if Part.PLANNER in parts:
        fewer = max(targets // 10, 1)
        figures = {
            str(kind): experiments.planner_figures(robot, kind, targets if kind is Kind.TIP else fewer) for kind in Kind
        }
        figures["tip, full rotation, no model"] = experiments.planner_figures(
            robots["with full rotation"], Kind.TIP, fewer
        )
        print_table("Reached error of the planner, refining through the mechanics", figures)
    if Part.SOLUTIONS in parts:
        counts = dict(zip(robots, (max(targets // 50, 1), max(targets // 200, 1)), strict=True))
        print_table(
            f"Solutions of a tip pose, against {experiments.DENSE_STARTS} random starts",
            {name: experiments.coverage_figures(each, counts[name]) for name, each in robots.items()},
        )
    if Part.TABLE in parts:
        _table_one(rows, minutes, max(targets // 20, 1), out)
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        typer.echo(f"Peak memory: {peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB")


def _table_one(rows: int, minutes: float, queries: int, out: Path) -> None:
    import numpy as np

    from shapepilot.app.cli import ctr_report
    from shapepilot.controllers.ctr.redundancy import redundancy
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.controllers.ctr.table_one import table_one
    from shapepilot.models.ctr import dataset
    from shapepilot.models.ctr.mechanics import Mechanics

    mechanics = Mechanics(benchmark_robot())
    data = dataset.from_layout(np.vstack([*dataset.simulate(mechanics, rows)]))
    scores, test = table_one(data, minutes, queries, out, say)
    typer.echo(f"Table I on {rows:,} simulated rows with sensor noise, {minutes:g} CPU-minutes of training a row\n")
    ctr_report.print_scores(scores)
    named = {score.title: score for score in scores}
    ratios = {}
    for kind, title in (("frames", "Frames"), ("shape", "Shape"), ("points", "3Pts"), ("tip", "Tip")):
        paper, ours = named[f"SE(3)-DDPM {title}"], named[f"Ours, {kind}"]
        ratios[kind] = {
            "reached mm": paper.errors["reached_mm"].mean() / ours.errors["reached_mm"].mean(),
            "reached °": paper.errors["reached_deg"].mean() / ours.errors["reached_deg"].mean(),
            "time": paper.query_ms / max(ours.query_ms, 1e-3),
        }
    ctr_report.print_table("SE(3)-DDPM over ours, both from the noisy data alone", ratios)
    ctr_report.print_redundancy(redundancy(data))
    ctr_report.plot_marginals(out / "marginals.png", scores, test.joints, mechanics.limits)
