"""The `ctr` commands that make or use data: calibrate, sample, train and evaluate."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli import ctr_options as options
from shapepilot.app.cli.ctr_options import say
from shapepilot.app.cli.progress import progress_bar

_MOST_SAMPLED_ROWS = 4_000_000  # more would not fit the table reader's limit in bytes
_MATCHED_ROWS = 1000  # enough to tell whether a data set is of a robot


def calibrate(
    measured: Annotated[Path, typer.Argument(help="Joints, with the tip's x, y, z and perhaps qw, qx, qy, qz.")],
    out: Annotated[Path, typer.Option(help="The robot file to write.")],
    robot: options.RobotFile = None,
    residuals: Annotated[Path | None, typer.Option(help="Also write each row's error to this CSV.")] = None,
) -> None:
    """Fit a robot file to about a hundred measured tips, and say how well it predicts unseen ones."""
    import numpy as np

    from shapepilot.controllers.ctr import files, outputs
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.hardware.files import write_atomically
    from shapepilot.models.ctr import calibration
    from shapepilot.models.ctr.mechanics import Mechanics

    options.refuse_overwriting([measured], [out, residuals])
    options.refuse_overwriting([robot], [residuals])
    options.announce_compiling()
    start = options.robot_from(robot) or benchmark_robot()
    joints, tips = files.read_measurements(measured, Mechanics(start))
    with progress_bar("Calibrating") as show:
        result = calibration.calibrate(start, joints, tips, show)
    assert result is not None
    write_atomically(out, result.robot.to_toml())
    if residuals:
        columns = {"row": result.rows + 1} | dict(zip(("dx", "dy", "dz"), result.offsets_mm.T, strict=True))
        columns |= {"error_mm": result.errors_mm} | ({"error_deg": result.errors_deg} if tips.rotations else {})
        outputs.write_columns(residuals, columns | {"outlier": result.outliers})
    turned = f" and {result.errors_deg.mean():.2f}°" if tips.rotations else ""
    typer.echo(
        f"Cross-validated tip error on {len(result.rows)} poses: {result.errors_mm.mean():.2f} mm{turned} on average, "
        f"{result.errors_mm.max():.2f} mm at worst. With the nominal tubes: {result.nominal_errors_mm.mean():.2f} mm."
    )
    if result.outliers.any():
        rows = result.rows[np.flatnonzero(result.outliers)] + 1
        listed = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10} more" if len(rows) > 10 else "")
        say(f"Left out of the fit as far from the rest, but counted in the error: row {listed}.")


def sample(
    out: options.OutTable,
    rows: Annotated[int, typer.Option(min=1, max=_MOST_SAMPLED_ROWS)] = 100_000,
    robot: options.RobotFile = None,
    noise_mm: Annotated[float, typer.Option(min=0, max=100, help="Each sensor's RMS error in position.")] = 0.7,
    noise_deg: Annotated[float, typer.Option(min=0, max=45, help="Each sensor's RMS error in orientation.")] = 0.2,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Simulate a data set in the layout of CRL-Dataset-CTCR-Pose: 40 columns for three tubes, and no header."""
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.hardware.tables import writing_table
    from shapepilot.models.ctr.dataset import simulate
    from shapepilot.models.ctr.mechanics import Mechanics

    options.refuse_overwriting([robot], [out])
    options.announce_compiling()
    mechanics = Mechanics(options.robot_from(robot) or benchmark_robot())
    with writing_table(out) as add, progress_bar("Sampling") as show:
        written = 0
        for block in simulate(mechanics, rows, seed, noise_mm, noise_deg):
            add(block)
            written += len(block)
            show(written / rows)


def train(
    out: Annotated[Path, typer.Option(help="The model file to write. The same command resumes a stopped run.")],
    data: Annotated[Path | None, typer.Argument(help="A data set; without one, the robot's mechanics.")] = None,
    robot: options.RobotFile = None,
    method: Annotated[
        str,
        typer.Option(
            help="flow (ours), or the paper's se3-ddpm-{tip,points,shape,frames}, ddpm-{tip,points,shape}, "
            "ik-mse or ik-cycle."
        ),
    ] = "flow",
    minutes: Annotated[float, typer.Option(help="How long to train.")] = 10.0,
    full_recipe: Annotated[bool, typer.Option("--full-recipe", help="The paper's 1,000 epochs: hours.")] = False,
    device: Annotated[str, typer.Option(help="cpu, cuda or mps.")] = "cpu",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a planner from a data set alone, or from a robot file's mechanics."""
    from shapepilot.controllers.ctr import files, training
    from shapepilot.controllers.ctr.shipped import benchmark_robot
    from shapepilot.hardware.files import write_atomically
    from shapepilot.models.ctr.dataset import from_layout
    from shapepilot.models.errors import DataError

    if data and robot:
        raise DataError("Train on a data set or on --robot, not both: `ctr ik` can join the model and the robot.")
    options.refuse_overwriting([data, robot], [out])
    options.announce_compiling()
    source = from_layout(files.read_layout(data)) if data else options.robot_from(robot) or benchmark_robot()
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    if checkpoint.exists():
        say(f"Resuming from {checkpoint}.")
    with progress_bar("Training") as show, _interruptible() as interrupted:
        model = training.train(
            source,
            method,
            minutes,
            full_recipe=full_recipe,
            device=device,
            checkpoint=checkpoint,
            seed=seed,
            on_progress=lambda progress: show(progress.share),
            cancelled=interrupted,
        )
    if not model.record["finished"]:
        say(f"Stopped. The same command resumes from {checkpoint}.")
        raise typer.Exit(130)
    write_atomically(out, model.to_bytes())
    checkpoint.unlink(missing_ok=True)
    typer.echo(f"Trained {method} for {model.record['minutes']:.2f} minutes ({model.record['epochs']:.0f} epochs).")
    if "validation_tip_mm" in model.record:
        miss = model.record["validation_tip_mm"]
        typer.echo(f"Its forward model is {miss:.2f} mm from unseen measured tips, the sensors' noise included.")


def evaluate(
    data: Annotated[Path, typer.Argument(help="A data set. Its test split, a tenth, is scored.")],
    model: Annotated[list[Path] | None, typer.Option(help="May be repeated. [default: the shipped planner]")] = None,
    robot: options.RobotFile = None,
    kind: Annotated[options.KindName, typer.Option(help="The targets for our planner.")] = "tip",
    targets: Annotated[int, typer.Option(min=1, help="How many test rows, at most.")] = 500,
    candidates: Annotated[int, typer.Option(min=1, max=1024, help="K.")] = 32,
    exact: Annotated[bool, typer.Option("--exact", help="Aim at the robot's frames, not the measured ones.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Write the joints' marginal plots to this PNG.")] = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Score models by the paper's metrics and, where the robot's mechanics are known, by what they reach."""
    from dataclasses import asdict

    from shapepilot.app.cli import ctr_report
    from shapepilot.controllers.ctr import evaluation, files
    from shapepilot.controllers.ctr.redundancy import counted_rows, redundancy
    from shapepilot.controllers.ctr.shipped import benchmark_robot, shipped_model
    from shapepilot.models.ctr.dataset import Dataset, from_layout, split_rows
    from shapepilot.models.ctr.targets import Kind
    from shapepilot.models.errors import DataError

    options.refuse_overwriting([data, robot, *(model or [])], [plot])
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise DataError(f"The plot cannot be written as {plot.name}: end its name in .png, .svg or .pdf.")
    options.announce_compiling()
    models = [found for path in model or [] if (found := options.model_from(path))] or [shipped_model()]
    whole = files.read_layout(data)
    test = from_layout(whole[split_rows(len(whole))[2][: max(targets, _MATCHED_ROWS)]])
    if any(each.limits.tubes != test.frames.shape[1] for each in models):
        raise DataError(f"{data.name} has {test.frames.shape[1]} tubes, unlike the model: train one on this data.")
    truth = evaluation.truth_for(
        options.robot_from(robot) or models[0].robot or benchmark_robot(), test[:_MATCHED_ROWS]
    )
    if truth is None and (robot or exact):
        raise DataError(f"The robot's tips are not those in {data.name}: calibrate a robot file on it, and use that.")
    if truth is None:
        say("No reached error is given, since the mechanics do not match this data: --robot takes a calibrated file.")
    test = test[:targets]
    if truth and exact:
        test = Dataset(test.joints, truth(test.joints))
    scores = [evaluation.score(each, test, truth, Kind(kind), candidates) for each in models]
    redundant = redundancy(from_layout(whole[counted_rows(len(whole))]))
    if as_json:
        typer.echo(json.dumps({"models": [each.summary() for each in scores], "redundancy": asdict(redundant)}))
    else:
        ctr_report.print_scores(scores)
        ctr_report.print_redundancy(redundant)
    if plot:
        ctr_report.plot_marginals(plot, scores, test.joints, models[0].limits)


@contextmanager
def _interruptible() -> Iterator[Callable[[], bool]]:
    """Ctrl+C becomes a request to stop, so that the checkpoint is whole."""
    import signal

    asked: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: asked.append(number))
    try:
        yield lambda: bool(asked)
    finally:
        signal.signal(signal.SIGINT, before)
