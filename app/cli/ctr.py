"""The `shapepilot ctr` commands."""

import typer

from shapepilot.app.cli import ctr_fk, ctr_ik

app = typer.Typer(help="Kinematics, calibration and planning for concentric tube robots.", no_args_is_help=True)
app.command()(ctr_fk.fk)
app.command()(ctr_ik.ik)


def bench() -> None:
    """Measure the concentric tube robot's mechanics, calibration and planner."""
