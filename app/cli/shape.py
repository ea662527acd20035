"""The soft arm's verbs: init, babble, train, reach, compare and import."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from shapepilot.app.cli.progress import progress_bar
from shapepilot.hardware.errors import RigError

RigOption = Annotated[Path | None, typer.Option("--rig", help="A rig's folder. By default, your copy of the demo rig.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def init(
    folder: Annotated[Path, typer.Argument(help="The folder to make the rig in.")],
    simulator: Annotated[
        str, typer.Option(help="stiff-flop, spring-mass, tendon, or another package's.")
    ] = "stiff-flop",
) -> None:
    """Make a simulated rig. For a real one, use the window's Set-up page."""
    from shapepilot.hardware.plant import actuators_of, simulator_class
    from shapepilot.hardware.rig import RIG_FILE, create_rig

    suggested = actuators_of(simulator_class(simulator))
    actuators = suggested or {"channels": 6, "minimum": 0.0, "maximum": 3.0, "unit": "V"}
    options = {"options": {"seed": 0}} if suggested else {}
    create_rig(folder, {"actuators": actuators, "simulator": {"name": simulator, **options}})
    check = "" if suggested else f"set the simulator's channels and limits in {folder / RIG_FILE}, then "
    print(f'Made the rig. Next, {check}run: shapepilot babble --rig "{folder}"')


def babble(
    rig: RigOption = None,
    minutes: Annotated[float, typer.Option(help="How long; simulated minutes on a simulated rig.")] = 5.0,
    amplitude: Annotated[float, typer.Option(help="The share of the way from rest to the limits.")] = 1.0,
    dwell: Annotated[float, typer.Option(help="The usual seconds from one goal to the next.")] = 1.5,
    seed: Annotated[int | None, typer.Option(help="By default, a new one each time.")] = None,
    gentle: Annotated[
        bool | None, typer.Option(help="Grow the amplitude over half a minute. The default on a real rig.")
    ] = None,
    paper: Annotated[bool, typer.Option("--paper", help="The paper's babbling: a goal every 5 s.")] = False,
) -> None:
    """Record motor babbling."""
    from shapepilot.controllers.babbling import Babble, BabblePlan, babbling_runs
    from shapepilot.controllers.driving import drive
    from shapepilot.controllers.loop import run_loop
    from shapepilot.hardware.rig import open_rig

    opened = open_rig(rig)
    gentle = opened.settings.simulator is None if gentle is None else gentle
    plan = BabblePlan(minutes, amplitude, dwell, babbling_runs(opened) if seed is None else seed, gentle, paper)
    with drive(opened) as (plant, stop), progress_bar("Babbling") as show:
        policy = Babble(opened.limits, plan)
        run = run_loop(opened, plant, policy, stop=stop, watch=lambda tick: show(tick.measures["progress"]))
    print(f"Recorded {run.ticks} frames in {run.recording}")


def train(
    rig: RigOption = None,
    method: Annotated[str, typer.Option(help="local-ik or paper.")] = "local-ik",
    minutes: Annotated[float | None, typer.Option(help="At most this much wall time: 2, or 20 for paper.")] = None,
    recording: Annotated[
        list[Path] | None, typer.Option(help="Train on this recording, not on all the babbling. May be repeated.")
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or mps.")] = "cpu",
) -> None:
    """Train on the rig's babbling, and make the result its current model. Ctrl+C keeps what has been learned."""
    import threading

    from shapepilot.controllers.driving import on_ending_signals
    from shapepilot.controllers.shape.training import train_rig
    from shapepilot.hardware.rig import open_rig

    stop = threading.Event()
    with on_ending_signals(lambda _: stop.set()), progress_bar("Training") as show:
        report = train_rig(
            open_rig(rig), method, minutes, recording, lambda now: show(now.fraction, now.stage), stop, device
        )
    print(f"{report.verdict}\nReport: {report.picture}")
    if report.model:
        print(f"Model: {report.model}")


def reach(
    images: Annotated[list[Path], typer.Argument(help="Photographs of the arm, drawings, or target files (.toml).")],
    rig: RigOption = None,
    seconds: Annotated[float, typer.Option(help="The time for each target.")] = 5.0,
    method: Annotated[str | None, typer.Option(help="local-ik, paper or broyden. By default, the model's.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Drive the arm to each target in turn, then come to rest."""
    from shapepilot.controllers.shape.errands import reach_files
    from shapepilot.hardware.rig import open_rig

    outcomes, recording = reach_files(open_rig(rig), images, seconds, method)
    if as_json:
        print(
            json.dumps({"targets": [outcome.as_dict() for outcome in outcomes], "recording": str(recording)}, indent=2)
        )
    else:
        print(*outcomes, sep="\n")


def compare(
    first: Annotated[Path, typer.Argument(help="The target, shown in red.")],
    second: Annotated[Path, typer.Argument(help="What was reached, shown in cyan.")],
    background: Annotated[Path | None, typer.Option(help="The scene without the arm, for the overlap.")] = None,
    overlay: Annotated[Path | None, typer.Option(help="Save the red and cyan overlay here.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the Otsu error between two pictures and, with a background, their arms' overlap."""
    from shapepilot.hardware.images import flatten, read_picture, write_picture
    from shapepilot.hardware.view import resize
    from shapepilot.models.shape import measures

    pictures = [read_picture(first), read_picture(second)]
    empty = flatten(read_picture(background)) if background else None
    a, b = (
        flatten(each, measures.blank_for(each) if empty is None else resize(empty, each.shape[1::-1]))
        for each in pictures
    )
    result: dict[str, Any] = {"otsu_error": measures.otsu_error(a, b)}
    if empty is not None:
        result["overlap"] = measures.overlap(a, b, empty)
        if result["overlap"] is None:
            raise RigError(f"Neither picture differs from {background}: give the scene without the arm as background.")
    if overlay:
        write_picture(overlay, measures.overlay(a, resize(b, a.shape[1::-1])))
    print(json.dumps(result) if as_json else "\n".join(f"{name} {value:.6f}" for name, value in result.items()))


def import_(
    table: Annotated[Path, typer.Argument(help="A CSV with `frame`, optionally `time`, and a column a channel.")],
    rig: RigOption = None,
) -> None:
    """Take in a lab's own frames and commands. Makes the rig if there is none."""
    from shapepilot.controllers.shape.importing import import_table
    from shapepilot.hardware.rig import open_rig

    with progress_bar("Importing") as show:
        recording, frames = import_table(table, rig or open_rig().folder, show)
    print(f"Imported {frames} frames into {recording}")
