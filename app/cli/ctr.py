"""The `shapepilot ctr` commands."""

import typer

from shapepilot.app.cli.ctr_bench import bench
from shapepilot.app.cli.ctr_fk import fk
from shapepilot.app.cli.ctr_ik import ik
from shapepilot.app.cli.ctr_learning import calibrate, evaluate, sample, train

__all__ = ["app", "bench"]

app = typer.Typer(help="Kinematics, calibration and planning for concentric tube robots.", no_args_is_help=True)
for command in (fk, ik, calibrate, sample, train, evaluate):
    app.command()(command)
