"""The command that works on recordings."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def export(
    recording: Annotated[Path, typer.Argument(help="An .mcap file from a rig's recordings folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    video: Annotated[bool, typer.Option("--video", help="Also write run.mp4, with the overlay.")] = False,
    plot: Annotated[bool, typer.Option("--plot", help="Also write plot.png and plot.pdf.")] = False,
) -> None:
    """Write a run as commands.csv and frames/, as `import` reads them, and errors.csv."""
    from shapepilot.controllers.export.data import export_data

    export_data(recording, out)
    if plot:
        from shapepilot.controllers.export.figure import export_figure

        for name in ("plot.png", "plot.pdf"):
            export_figure(recording, out / name)
    if video:
        from shapepilot.controllers.export.video import export_video

        print("Encoding the video…", file=sys.stderr)
        export_video(recording, out / "run.mp4")
    print(f"Exported to {out}")
