"""Scores as Markdown tables, and the marginal plots of the paper's Figure 3."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import typer

from shapepilot.controllers.ctr.evaluation import Score
from shapepilot.controllers.ctr.redundancy import SAME_DEG, SAME_MM, Redundancy
from shapepilot.hardware.files import replacing
from shapepilot.models.ctr import network
from shapepilot.models.ctr.limits import Limits

_SELF_REPORTED = {
    "tip_mm": "tip mm",
    "tip_deg": "tip °",
    "shape_mm": "shape mm",
    "shape_deg": "shape °",
    "alpha_deg": "α °",
    "beta_mm": "β mm",
    "single_tip_mm": "one sample: tip mm",
    "single_tip_deg": "one sample: tip °",
}
_REACHED = {
    "reached_mm": "tip mm",
    "reached_deg": "tip °",
    "reached_ranked_mm": "ranked by our forward model: mm",
    "reached_ranked_deg": "ranked by our forward model: °",
}


def print_table(title: str, rows: Mapping[str, Mapping[str, float | str]]) -> None:
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    lines = [["", *names], *([label, *(_shown(row.get(name, "")) for name in names)] for label, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    typer.echo(f"{title}\n")
    for line in lines:
        typer.echo("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) + " |")
    typer.echo()


def print_scores(scores: Sequence[Score]) -> None:
    def columns(score: Score, names: dict[str, str]) -> dict[str, float | str]:
        errors = {shown: score.errors[name] for name, shown in names.items() if name in score.errors}
        return {shown: f"{values.mean():.3f} ± {values.std():.3f}" for shown, values in errors.items()}

    print_table(
        f"Self-reported errors on {len(scores[0].joints)} targets, best of K (mean ± standard deviation)",
        {score.title: columns(score, _SELF_REPORTED) for score in scores},
    )
    print_table(
        "Reached errors, and the candidates" if "reached_mm" in scores[0].errors else "The candidates",
        {
            score.title: columns(score, _REACHED)
            | {"% feasible": 100 * score.feasible, "diversity": score.diversity, "ms a query": score.query_ms}
            for score in scores
        },
    )


def print_redundancy(found: Redundancy) -> None:
    typer.echo(
        f"Redundancy: {found.share:.1%} of {found.rows:,} rows share their tip pose (within {SAME_MM} mm and "
        f"{SAME_DEG}°) with a distinct configuration; the mean cluster size is {found.cluster_size:.2f}.\n"
    )


def plot_marginals(path: Path, scores: Sequence[Score], truth: np.ndarray, limits: Limits) -> None:
    """One row a model and one column a component of q, each over the test rows' own distribution in grey."""
    from matplotlib.figure import Figure

    names = [f"{part}{tube}" for part in ("cos α", "sin α", "gap ") for tube in range(1, limits.tubes + 1)]
    figure = Figure(figsize=(1.3 * len(names) + 1.5, 0.7 * len(scores) + 0.9), layout="constrained")
    grid = figure.subplots(len(scores), len(names), sharex="col", squeeze=False)
    wanted = network.encode_joints(truth, limits)
    for row, score in zip(grid, scores, strict=True):
        found = network.encode_joints(score.joints, limits)
        for column, axes in enumerate(row):
            _, edges, _ = axes.hist(wanted[:, column], bins=16, color="0.82")
            axes.hist(found[:, column], bins=edges, histtype="step", color="tab:blue", linewidth=1.2)
            axes.set_yticks([])
            axes.tick_params(labelsize=7)
            axes.spines[["top", "right", "left"]].set_visible(False)
        row[0].set_ylabel(score.title, rotation=0, horizontalalignment="right", verticalalignment="center")
    for axes, name in zip(grid[0], names, strict=True):
        axes.set_title(name)
    figure.supxlabel("Grey: the test rows' joints. Blue: the model's, best of K. Gaps are scaled to their limits.")
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=90)


def _shown(value: float | str) -> str:
    if isinstance(value, str | int):
        return str(value)
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
