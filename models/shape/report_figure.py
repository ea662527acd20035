"""The picture that ends a training run: the verdict, the figures and a contact sheet."""

import io
import textwrap

import numpy as np
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure, SubFigure

from shapepilot.models.shape.lesson import Lesson

SHEET_COLUMNS = 6
INK, DISC = "#0e8f9c", "#ffb000"


def draw_report(lesson: Lesson) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(10, 8.4 if lesson.losses else 5.8), dpi=100)
    figure.text(0.02, 0.985, textwrap.fill(lesson.verdict, 125), va="top", fontsize=10)
    rows = figure.add_gridspec(2, height_ratios=(3.3 if lesson.losses else 0.7, 5.1))
    if lesson.losses:
        _draw_plots(figure.add_subfigure(rows[0], facecolor="none"), lesson)
    _draw_sheet(figure.add_subfigure(rows[1]), lesson)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def _draw_plots(figure: SubFigure, lesson: Lesson) -> None:
    spacing = {"left": 0.07, "right": 0.98, "top": 0.72, "bottom": 0.17, "wspace": 0.3}
    axes = figure.subplots(1, 2 if lesson.effects_px is None else 3, gridspec_kw=spacing)
    window = max(1, len(lesson.losses) // 100)
    smooth = np.convolve(lesson.losses, np.ones(window) / window, "valid")[::window]
    axes[0].plot(np.arange(len(smooth)) * window, smooth, color=INK)
    axes[0].set(xlabel="Step", ylabel="Training loss", ylim=(0, 4 * float(np.median(smooth)) + 1e-6))
    axes[1].hist(lesson.errors, 25, color=INK)
    axes[1].set(xlabel=lesson.error_name, ylabel="Held-out frames")
    if lesson.effects_px is not None:
        axes[2].bar([str(channel + 1) for channel in range(len(lesson.effects_px))], lesson.effects_px, color=INK)
        axes[2].set(xlabel="Channel", ylabel="Moves the arm by (px)")
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)


def _draw_sheet(figure: SubFigure, lesson: Lesson) -> None:
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.96))
    axes.set_axis_off()
    count, height, width = lesson.views.shape[:3]
    sheet = np.full((-(-count // SHEET_COLUMNS) * (height + 2), SHEET_COLUMNS * (width + 2), 3), 255, np.uint8)
    corners = [(index % SHEET_COLUMNS * (width + 2), index // SHEET_COLUMNS * (height + 2)) for index in range(count)]
    for (x, y), view in zip(corners, lesson.views, strict=True):
        sheet[y : y + height, x : x + width] = view[..., ::-1]
    axes.imshow(sheet)
    if lesson.discs is not None:
        centres = (lesson.discs[..., :2] + np.array(corners)[:, None]).reshape(-1, 2)
        widths = 2 * lesson.discs[..., 2].ravel()
        circles = EllipseCollection(widths, widths, 0, units="xy", offsets=centres, offset_transform=axes.transData)
        circles.set(facecolor="none", edgecolor=DISC, linewidth=0.6)
        axes.add_collection(circles)
