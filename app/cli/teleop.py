"""The benchmark of live steering, tip targets, the ghost and keep-out zones."""

import json
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.progress import progress_bar
from shapepilot.app.cli.shape import JsonOption


def bench_teleop(
    rig: Annotated[Path | None, typer.Option(help="A trained stiff-flop rig. By default, the demo as shipped.")] = None,
    scenes: Annotated[int, typer.Option(min=1, max=10_000, help="Keep-out scenes; the other trials scale.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Picks the trials.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Score tracking, tip targets, the ghost and keep-out zones against the simulator's truth."""
    from importlib.resources import files

    from shapepilot.controllers.teleop.report import measure
    from shapepilot.hardware.rig import open_rig

    with progress_bar("Measuring") as show:
        figures = measure(open_rig(rig or Path(str(files("shapepilot.assets") / "demo"))), scenes, seed, show)
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for experiment, values in figures.items():
        print(experiment, *(f"  {name:<28}{value:.3g}" for name, value in values.items()), sep="\n")
