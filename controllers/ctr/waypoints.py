"""Tip paths as rows of targets: their limit, their spacing, and the points between them."""

import numpy as np

from shapepilot.controllers.ctr.terms import MM_A_RADIAN
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.targets import Targets
from shapepilot.models.errors import DataError

MAX_WAYPOINTS = 20_000


def check_length(waypoints: int) -> None:
    if not 0 < waypoints <= MAX_WAYPOINTS:
        raise DataError(f"A path has from 1 to {MAX_WAYPOINTS:,} waypoints, not {waypoints:,}: correct it.")


def subdivided(waypoints: Targets, step_mm: float) -> tuple[Targets, np.ndarray]:
    """Waypoints at most `step_mm` apart on the straight lines between these, and their fractional row numbers."""
    if len(waypoints) < 2:
        return waypoints, np.zeros(len(waypoints))
    pieces = np.maximum(np.ceil(chords_mm(waypoints) / step_mm - 1e-9), 1)
    if not pieces.sum() < MAX_WAYPOINTS:
        raise DataError(
            f"Steps of {step_mm:g} mm make over {MAX_WAYPOINTS:,} waypoints: shorten the path, or step more."
        )
    places = np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), np.arange(len(waypoints)))
    return targets_at(waypoints, places), places


def chords_mm(waypoints: Targets) -> np.ndarray:
    mm, degrees = waypoints[1:].errors(waypoints.frames[:-1])
    return np.hypot(mm, MM_A_RADIAN * np.radians(degrees))


def targets_at(waypoints: Targets, places: np.ndarray) -> Targets:
    before = np.minimum(places.astype(int), len(waypoints) - 2)
    moves = poses.displacement(waypoints.frames[before + 1], waypoints.frames[before])
    return Targets(waypoints.kind, poses.displaced(waypoints.frames[before], moves * (places - before)[:, None, None]))
