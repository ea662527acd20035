"""A run as a figure for a paper: its errors and commands over time."""

from pathlib import Path

from matplotlib.figure import Figure

from shapepilot.controllers.export.series import units_of, with_unit
from shapepilot.controllers.jobs import Progress, Stop
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import replacing
from shapepilot.hardware.recording import Recording

MAX_LEGEND_CHANNELS = 12


def export_figure(recording: Path, out: Path, progress: Progress | None = None, stop: Stop | None = None) -> Path:
    if out.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise RigError(f"{out} does not name a plot format: end it in .png, .pdf or .svg.")
    run = Recording(recording)
    units = units_of(run)
    errors = [
        (with_unit(label, unit), factor * run.measures[name])
        for name, label, (unit, factor) in (
            ("otsu_error", "Otsu error", ("%", 100.0)),
            ("shape_error_px", "Shape error", units.length),
        )
        if name in run.measures
    ]
    figure = Figure(figsize=(7, 2.4 + 1.7 * len(errors)), dpi=200, layout="constrained")
    *error_axes, command_axes = figure.subplots(len(errors) + 1, sharex=True, squeeze=False)[:, 0]
    for axes, (label, values) in zip(error_axes, errors, strict=True):
        axes.plot(run.times_s, values, color="#d6363c", linewidth=1.2)
        axes.set(ylabel=label, ylim=(0, None))
    name, unit, factor = units.drive
    for channel, values in enumerate(run.commands.T, 1):
        command_axes.plot(run.times_s, factor * values, linewidth=1, label=str(channel))
    command_axes.set_xlabel("Time (s)")
    command_axes.set_ylabel(with_unit(name, unit), parse_math=False)
    if 0 < run.commands.shape[1] <= MAX_LEGEND_CHANNELS:
        command_axes.legend(
            title="Channel", frameon=False, fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5)
        )
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    with replacing(out) as file:
        figure.savefig(file, format=out.suffix[1:].lower())
    return out
