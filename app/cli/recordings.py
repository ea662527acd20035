"""The command that works on recordings."""

from pathlib import Path
from typing import Annotated

import typer

from shapepilot.app.cli.progress import progress_bar


def export(
    recording: Annotated[Path, typer.Argument(help="An .mcap file from a rig's recordings folder.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    video: Annotated[bool, typer.Option("--video", help="Also write run.mp4, with the overlay.")] = False,
    plot: Annotated[bool, typer.Option("--plot", help="Also write plot.png and plot.pdf.")] = False,
) -> None:
    """Write a run as commands.csv and frames/, as `import` reads them, and errors.csv."""
    from shapepilot.controllers.export.data import export_data

    plots = ["plot.png", "plot.pdf"] if plot else []
    with progress_bar("Exporting") as show:
        export_data(recording, out, show, also=[*plots, "run.mp4"] if video else plots)
    for name in plots:
        from shapepilot.controllers.export.figure import export_figure

        export_figure(recording, out / name)
    if video:
        from shapepilot.controllers.export.video import export_video

        with progress_bar("Encoding the video") as show:
            export_video(recording, out / "run.mp4", show)
    print(f"Exported to {out}")
