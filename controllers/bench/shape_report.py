"""The benchmark's report: one HTML page with the paper's kinds of plot and overlay, and the numbers as JSON."""

import base64
import io
import json
from html import escape
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shapepilot.controllers.bench.experiments import DRAWINGS, PHOTOGRAPHS, Results
from shapepilot.hardware.files import write_atomically
from shapepilot.models.shape.measures import overlay

COLOURS = {"local-ik": "#0e8f9c", "paper": "#d1495b", "broyden": "#8d8d8d"}
HEADINGS = {
    "centre_line_px": ("Centre line (px)", "{:.2f}"),
    "worst_px": ("Worst (px)", "{:.2f}"),
    "settling_s": ("Settled (s)", "{:.1f}"),
    "arrival_s": ("Arrived (s)", "{:.1f}"),
    "otsu_down": ("Otsu error down", "{:.0%}"),
    "otsu_removed": ("Otsu error removed", "{:.0%}"),
    "overlap": ("Overlap", "{:.2f}"),
    "state_error": ("State error", "{:.1f}"),
    "trials": ("Trials", "{:.0f}"),
    "refused": ("Stopped itself", "{:.0f}"),
    "tick_ms": ("Tick (ms)", "{:.2f}"),
}
OTHER_FIGURES = {
    "worst_channel_sigma": "σ of the final command, on the worst channel: {:.2%} of the range",
    "late_command_range": "in the second half no command moved more than {:.2%} of the range",
    "said_so": "said that it could not see the arm on {:.0%} of the ticks",
    "command_range": "commands moved {:.2%} of the range",
    "centre_line_px": "centre line {:.2f} px",
    "tick_ms": "a tick takes {:.2f} ms",
    "worst_px": "at worst {:.2f} px",
}
SWEEPS = {"shifted": "Camera shift (px)", "turned": "Camera turn (°)", "stiffness": "Stiffness (%)"}
STYLE = (
    "body{font:15px system-ui,sans-serif;max-width:1150px;margin:2em auto;padding:0 1em}img{max-width:100%}"
    "table{border-collapse:collapse;width:100%}td,th{padding:3px 8px;text-align:right;border-bottom:1px solid #e3e7e9}"
    "td:nth-child(-n+2),th:nth-child(-n+2){text-align:left}"
)


def write_report(folder: Path, results: dict[str, Results], method_note: str) -> Path:
    """Writes `report.html` and `figures.json`, and returns the first."""
    figures = {name: each.figures for name, each in results.items()}
    write_atomically(folder / "figures.json", json.dumps(figures, indent=1, ensure_ascii=False))
    sections = "".join(
        f"<h2>{escape(name)}</h2>{_table(each)}{_image(_curves(each))}{_image(_overlays(each))}"
        for name, each in results.items()
    )
    page = (
        f'<!doctype html><meta charset="utf-8"><title>Shape control</title><style>{STYLE}</style>'
        f"<h1>Shape control</h1><p>{escape(method_note)} Targets are red, and the arm cyan.</p>{sections}"
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"


def _table(results: Results) -> str:
    rows, others = [], []
    for experiment, by_method in results.figures.items():
        for method, figures in by_method.items():
            if experiment in results.scores:
                cells = [form.format(figures[key]) if key in figures else "" for key, (_, form) in HEADINGS.items()]
                rows.append("".join(f"<td>{cell}" for cell in (experiment, method, *cells)))
            else:
                told = "; ".join(form.format(figures[key]) for key, form in OTHER_FIGURES.items() if key in figures)
                others.append(f"<li>{experiment.capitalize()}, {method}: {told}.")
    head = "".join(f"<th>{title}" for title in ("Experiment", "Method", *(title for title, _ in HEADINGS.values())))
    return f"<table><tr>{head}{''.join(f'<tr>{row}' for row in rows)}</table><ul>{''.join(others)}</ul>"


def _curves(results: Results) -> Figure:
    photographs = results.scores[PHOTOGRAPHS]
    truth = len(next(iter(photographs.values()))[0].errors_px) > 0
    sweeps = [kind for kind in SWEEPS if any(name.startswith(kind) for name in results.scores)]
    figure = Figure(figsize=(12, 2.8), layout="constrained")
    axes = list(figure.subplots(1, 1 + truth + len(sweeps), squeeze=False)[0])
    for method, scores in photographs.items():
        _band(axes[0], [each.otsu for each in scores[:6]], results.period_s, method)
        if truth:
            _band(axes[1], [each.errors_px for each in scores], results.period_s, method)
    axes[0].set(xlabel="Time (s)", ylabel="Otsu error, six targets")
    axes[0].legend(frameon=False)
    if truth:
        axes[1].set(xlabel="Time (s)", ylabel="Centre-line error (px)", yscale="log", ylim=(0.03, 30))
    key, label = ("centre_line_px", "Centre-line error (px)") if truth else ("otsu_end", "Otsu error")
    for each, kind in zip(axes[1 + truth :], sweeps, strict=True):
        for method in photographs:
            points = [
                (float(name.split()[1].strip("%°")), by_method[method][key])
                for name, by_method in results.figures.items()
                if name.startswith(kind) and key in by_method.get(method, {})
            ]
            if points:
                points.append((100 if kind == "stiffness" else 0, results.figures[PHOTOGRAPHS][method][key]))
                each.plot(*zip(*sorted(points), strict=True), "o-", color=COLOURS[method])
        each.set(xlabel=SWEEPS[kind], ylabel=label, ylim=(0, None))
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure


def _band(axes: Axes, curves: list[np.ndarray], period_s: float, method: str) -> None:
    values = np.array([curve[: min(map(len, curves))] for curve in curves])
    times_s = period_s * np.arange(values.shape[1])
    axes.plot(times_s, values.mean(axis=0), color=COLOURS[method], label=method)
    axes.fill_between(times_s, *np.percentile(values, (16, 84), axis=0), color=COLOURS[method], alpha=0.15, lw=0)


def _overlays(results: Results) -> Figure:
    strips = {
        f"{method}\n{name}": np.hstack([overlay(each.target, each.reached, results.pale_arm) for each in scores[:8]])
        for name in (PHOTOGRAPHS, DRAWINGS)
        for method, scores in results.scores.get(name, {}).items()
    }
    figure = Figure(figsize=(12, 1.45 * len(strips)), layout="constrained")
    for axes, (name, strip) in zip(figure.subplots(len(strips), squeeze=False)[:, 0], strips.items(), strict=True):
        axes.imshow(strip[..., ::-1])
        axes.set(ylabel=name, xticks=[], yticks=[])
    return figure


def _image(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return f'<p><img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
