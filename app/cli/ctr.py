"""The `shapepilot ctr` commands."""

import typer

app = typer.Typer(help="Kinematics, calibration and planning for concentric tube robots.", no_args_is_help=True)


def bench() -> None:
    """Measure the concentric tube robot's mechanics, calibration and planner."""
