"""Running every teleoperation experiment, and summing each up."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from shapepilot.controllers.jobs import Progress
from shapepilot.controllers.teleop.experiments import REACHED_PX, TRESPASS_PX, Experiments, Passage
from shapepilot.hardware.rig import Rig

Outcome = TypeVar("Outcome")
Figures = dict[str, float]


def measure(rig: Rig, scenes: int, seed: int, progress: Progress) -> dict[str, Figures]:
    run = Experiments(rig, seed)

    def trials(title: str, share: float, trial: Callable[[int], Outcome]) -> list[Outcome]:
        outcomes, count = [], max(1, round(share * scenes))
        for number in range(count):
            progress(number / count, title)
            outcomes.append(trial(number))
        return outcomes

    ghost_ms = 1000 * np.concatenate(trials("The ghost", 0.2, run.ghost_times_s))
    led = np.concatenate(trials("Tracking", 0.1, run.tracking))
    unled = np.concatenate(trials("Tracking without feed-forward", 0.1, partial(run.tracking, lead=False)))
    tips = np.array(trials("Tips", 0.5, partial(run.tip, directed=False)))
    directed = np.array(trials("Tips with a direction", 0.5, partial(run.tip, directed=True)))
    round_about = trials("Ways round", 1.0, lambda number: run.passage(run.scene(number, True), number))
    walled = trials("Walls", 0.2, lambda number: run.passage(run.scene(number, False), number))
    return {
        "ghost": _spread(ghost_ms, "ms"),
        "tracking": _spread(led, "px") | {"without_feed_forward_px": float(unled.mean())},
        "tip": _spread(tips[:, 0], "px") | {"within_half_px": int((tips[:, 0] <= 0.5).sum())},
        "tip_with_direction": _spread(directed[:, 0], "px") | {"mean_deg": float(directed[:, 1].mean())},
        "way_round": _passages(round_about),
        "no_way_round": _passages(walled),
    }


def _spread(values: np.ndarray, unit: str) -> Figures:
    figures = {
        "mean": values.mean(),
        "median": np.median(values),
        "p95": np.percentile(values, 95),
        "worst": values.max(),
    }
    return {"count": len(values)} | {f"{name}_{unit}": float(value) for name, value in figures.items()}


def _passages(passages: list[Passage]) -> Figures:
    depths = [max(each.depth_px, each.homeward_depth_px) for each in passages]
    return {
        "count": len(passages),
        "reached": sum(each.error_px <= REACHED_PX and not each.refused for each in passages),
        "refused": sum(each.refused for each in passages),
        "said_it_stopped_short": sum(each.said_so for each in passages),
        "median_error_px": float(np.median([each.error_px for each in passages])),
        "mean_s": float(np.mean([each.seconds for each in passages])),
        "entered_over_1px": sum(depth > TRESPASS_PX for depth in depths),
        "least_clearance_px": -max(each.depth_px for each in passages),
        "least_clearance_home_px": -max(each.homeward_depth_px for each in passages),
        "slowest_tick_ms": 1000 * max(each.slowest_tick_s for each in passages),
    }
