"""Scoring one trial."""

from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.bench.stage import Pose, Trace
from shapepilot.models.shape.discs import centre_line_error
from shapepilot.models.shape.measures import otsu_error, overlap, state_error

ARRIVED_PX = 1.0


@dataclass(frozen=True)
class Score:
    figures: dict[str, float]
    errors_px: np.ndarray  # at each tick; empty where there is no truth
    otsu: np.ndarray  # at each tick
    target: np.ndarray
    reached: np.ndarray
    command: np.ndarray
    refusal: str


def score(trace: Trace, pose: Pose, template: np.ndarray, period_s: float) -> Score:
    last = trace.ticks[-1]
    otsu = np.array([otsu_error(pose.view, tick.view) for tick in trace.ticks])
    figures = {
        "tick_ms": 1e3 * trace.tick_s,
        "otsu_start": otsu[0],
        "otsu_end": otsu[-1],
        "otsu_floor": otsu_error(pose.view, pose.second_view),
        "overlap": overlap(pose.view, last.view, template) or 0.0,
        "state_error": state_error(pose.view, last.view),
    }
    errors = np.array([] if pose.line is None else [centre_line_error(line, pose.line) for line in trace.lines])
    # Without truth, the picture's own error tells when the arm has settled.
    curve = errors if len(errors) else otsu
    figures["settling_s"] = _from_when(np.abs(curve - curve[-1]) <= 0.1 * abs(curve[0] - curve[-1]), period_s)
    if len(errors):
        figures |= {"centre_line_px": errors[-1], "arrival_s": _from_when(errors < ARRIVED_PX, period_s)}
    return Score(figures, errors, otsu, pose.view, last.view, last.command, trace.refusal)


def summarise(scores: list[Score]) -> dict[str, float]:
    """Means over the trials that the controller did not refuse."""
    done = [each.figures for each in scores if not each.refusal]
    summary: dict[str, float] = {"trials": len(scores), "refused": len(scores) - len(done)}
    if not done:
        return summary
    summary |= {name: float(np.mean([each[name] for each in done])) for name in done[0]}
    start, end, floor = summary["otsu_start"], summary["otsu_end"], summary["otsu_floor"]
    summary |= {"otsu_down": 1 - end / max(start, 1e-9), "otsu_removed": (start - end) / max(start - floor, 1e-9)}
    if "centre_line_px" in summary:
        summary["worst_px"] = float(max(each["centre_line_px"] for each in done))
    return summary


def _from_when(holds: np.ndarray, period_s: float) -> float:
    """The time after which `holds` stays true; the whole run if it ends false."""
    broken = np.flatnonzero(~holds)
    return period_s * min(len(holds), broken[-1] + 2 if len(broken) else 1)
