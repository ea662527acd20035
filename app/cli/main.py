"""The `shapepilot` command: its verbs, and how a failure is told."""

import sys

import typer

from shapepilot.app.cli import ctr, ctr_panel_bench, hardware, recordings, shape, shape_bench, teleop, window_bench
from shapepilot.hardware.errors import RigError
from shapepilot.models.errors import DataError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
bench = typer.Typer(help="Run the experiments behind the figures in the docs.", no_args_is_help=True)


@app.callback(invoke_without_command=True)
def window(context: typer.Context, rig: shape.RigOption = None) -> None:
    """Draw a shape and a soft arm takes it. With no command, the window opens."""
    if context.invoked_subcommand is None:
        from shapepilot.app.window.launch import launch

        raise typer.Exit(launch(rig))
    if rig is not None:  # ignoring it would drive the wrong rig
        raise RigError(f"--rig belongs after the command: run `shapepilot {context.invoked_subcommand} --rig …`.")


for verb in (
    shape.init,
    shape.babble,
    shape.train,
    shape.reach,
    shape.compare,
    shape.import_,
    recordings.export,
    hardware.doctor,
    hardware.firmware,
):
    app.command(verb.__name__.rstrip("_"))(verb)
app.add_typer(bench, name="bench")
app.add_typer(ctr.app, name="ctr")
bench.command("shape")(shape_bench.bench)
bench.command("ctr")(ctr.bench)
bench.command("ctr-panel")(ctr_panel_bench.bench)
bench.command("teleop")(teleop.bench_teleop)
bench.command("loop")(hardware.bench_loop)
bench.command("window")(window_bench.bench)


def main() -> None:
    try:
        app()
    except (RigError, DataError, OSError) as error:
        from shapepilot.controllers.jobs import explain

        sys.exit(explain(error))
