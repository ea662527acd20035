"""The `shapepilot` command: its verbs, and how a failure is told."""

import sys

import typer

from shapepilot.app.cli import ctr
from shapepilot.hardware.errors import RigError
from shapepilot.models.errors import DataError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
bench = typer.Typer(help="Run the experiments behind the figures in the docs.", no_args_is_help=True)
app.add_typer(bench, name="bench")
app.add_typer(ctr.app, name="ctr")
bench.command("ctr")(ctr.bench)


def main() -> None:
    try:
        app()
    except (RigError, DataError) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            f"Could not use {error.filename or 'a file'} ({error.strerror or error}): check the path and the disk."
        )
