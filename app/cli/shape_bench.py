"""`shapepilot bench shape`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.progress import progress_bar


def bench(
    out: Annotated[Path, typer.Option(help="The folder for report.html and figures.json.")] = Path("bench-shape"),
    quick: Annotated[bool, typer.Option("--quick", help="Fewer trials, on the demo rig's models or --rig's.")] = False,
    rig: Annotated[Path | None, typer.Option(help="Run on this rig, with the models that it has.")] = None,
    arm: Annotated[list[str] | None, typer.Option(help="Only this simulated arm. May be repeated.")] = None,
    paper_minutes: Annotated[float, typer.Option(min=0, help="For training the paper's network; 0 skips it.")] = 20.0,
) -> None:
    """The shape-control experiments. In full, on three simulated arms, it takes about 80 minutes."""
    from shapepilot.controllers.bench.own_rig import bench_rig
    from shapepilot.controllers.bench.three_arms import ARMS, bench_arms
    from shapepilot.controllers.driving import drive
    from shapepilot.hardware.rig import open_rig

    with progress_bar("Starting") as show:
        if rig or quick:
            opened = open_rig(rig)
            with drive(opened) as (plant, stop):
                report = bench_rig(opened, plant, out, quick, show, stop)
        else:
            report = bench_arms(out, arm or ARMS, paper_minutes, show)
    for name, experiments in json.loads((out / "figures.json").read_text(encoding="utf-8")).items():
        for method, figures in experiments["photographs"].items():
            error = f"centre line {figures['centre_line_px']:.2f} px, " if "centre_line_px" in figures else ""
            print(
                f"{name}, {method}: {error}Otsu error down {figures['otsu_down']:.0%}, overlap {figures['overlap']:.2f}"
            )
    print(f"Report: {report}")
