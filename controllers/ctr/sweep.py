"""Checking a motion between its rows of joints, where every joint moves at a steady rate."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from shapepilot.controllers.ctr.terms import JOINT_STEP
from shapepilot.models.ctr.clearance import Clearance, least_between

LEAST_SNAP_MARGIN = 0.02
_FIRST_STEP = 0.3  # in JOINT_STEPs: 3°, or about 1 mm
_BOW_MM = 0.4  # how far a point of the backbone strays from a straight line, for each JOINT_STEP squared
_JUMP_RAD = 0.05  # a change of windup that survives every halving is a snap
_HALVINGS = 9
_WATCHED_POINTS = 12
_ROWS_AT_ONCE = 2048


class Hazard(StrEnum):
    COLLISION = "collision"
    SNAP = "snap"


@dataclass(frozen=True)
class Incident:
    hazard: Hazard
    place: float  # in rows: 2.5 is half way from the row with index 2 to the next


def between(rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Linear interpolation at fractional row numbers."""
    before = np.minimum(np.asarray(places).astype(int), len(rows) - 1)
    after = np.minimum(before + 1, len(rows) - 1)
    return rows[before] + (rows[after] - rows[before]) * (places - before)[..., None]


def step_sizes(joints: np.ndarray) -> np.ndarray:
    """From each row to the next, in `JOINT_STEP`s, with no turn taken the short way round."""
    return np.linalg.norm(np.diff(joints, axis=0) / np.tile(JOINT_STEP, joints.shape[1] // 2), axis=1)


def first_incident(clearance: Clearance, joints: np.ndarray) -> Incident | None:
    """Where the motion first comes within the margin of an obstacle, or can snap.

    Steps are halved until the clearance at their ends proves the whole of them clear, and the tubes' windup is seen
    to be continuous. Shapes are those of least energy, so a motion that passes agrees with forward kinematics.
    """
    pieces = np.maximum(np.ceil(step_sizes(joints) / _FIRST_STEP), 1).astype(int)
    places = np.interp(np.arange(pieces.sum() + 1), np.append(0, pieces.cumsum()), np.arange(len(joints)))
    for start in range(0, max(len(places) - 1, 1), _ROWS_AT_ONCE):
        if incident := _first_among(clearance, joints, places[start : start + _ROWS_AT_ONCE + 1]):
            return incident
    return None


def _first_among(clearance: Clearance, joints: np.ndarray, places: np.ndarray) -> Incident | None:
    states = _states(clearance, joints, places)
    for halvings in range(_HALVINGS + 1):
        places, room, snap_margin, windup, watched = states
        touching, unstable = room < clearance.margin_mm, ~(snap_margin >= LEAST_SNAP_MARGIN)
        end = np.append(touching | unstable, True).argmax()
        jumps = np.abs(np.diff(windup[:end], axis=0)).max(axis=1, initial=0) > _JUMP_RAD
        doubtful = jumps | _may_touch(clearance, between(joints, places[:end]), room[:end], watched[:end])
        if not doubtful.any() or halvings == _HALVINGS:
            break
        after = np.flatnonzero(doubtful) + 1
        middles = _states(clearance, joints, (places[after - 1] + places[after]) / 2)
        states = [np.insert(known, after, new, axis=0) for known, new in zip(states, middles, strict=True)]
    if jumps.any():
        return Incident(Hazard.SNAP, float(places[jumps.argmax() + 1]))
    if end < len(places):
        return Incident(Hazard.COLLISION if touching[end] else Hazard.SNAP, float(places[end]))
    return None


def _states(clearance: Clearance, joints: np.ndarray, places: np.ndarray) -> list[np.ndarray]:
    rows = between(joints, places)
    shapes = clearance.mechanics.solve(rows, points=clearance.points if clearance.obstacles else 0)
    room = clearance.of(rows, shapes.backbone, clearance.margin_mm + 3)
    watched = shapes.backbone[:, :: -(clearance.points // _WATCHED_POINTS)]
    return [places, room, np.where(shapes.converged, shapes.snap_margin, 0), shapes.windup, watched]


def _may_touch(clearance: Clearance, joints: np.ndarray, room: np.ndarray, watched: np.ndarray) -> np.ndarray:
    if not clearance.obstacles or len(joints) < 2:
        return np.zeros(max(len(joints) - 1, 0), bool)
    slide = np.abs(np.diff(joints[:, 1::2], axis=0)).max(axis=1)  # a tube's end moves along the backbone too
    travel = np.linalg.norm(np.diff(watched, axis=0), axis=2).max(axis=1) + slide
    radius = clearance.radii_mm[0]
    least = least_between(np.minimum(room[1:], room[:-1]) + radius, travel) - radius
    return least - _BOW_MM * step_sizes(joints) ** 2 < clearance.margin_mm
