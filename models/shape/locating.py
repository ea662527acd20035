"""Finding the arm in one picture, with no idea of its commands."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import smooth_modes
from shapepilot.models.shape.snapping import Sight, Snap

STARTS, FINALISTS = 14, 5  # starts are for each guess
STATE_STEP, VALLEY_STEP = 0.06, 0.35
CLEARANCE_PULL = 15.0
MODEL_ERROR = smooth_modes(0.4, 0.12)  # what the self-model may be off by, at the right state


@dataclass(frozen=True)
class Located:
    state: np.ndarray
    snap: Snap
    score: float  # lower is better


def locate(model: ArmModel, sight: Sight, guesses: list[np.ndarray]) -> Located:
    """The state whose outline best fits the picture, from the library's shapes nearest to each guessed chain.

    Several states can give nearly one outline, as when a hook curls towards the camera or away, so many are tried.
    """
    bounds = model.habits.lowest - 0.03, model.habits.highest + 0.03
    found = []
    for guess in guesses:
        terms = [ik.MatchDiscs(guess, ik.LINE_AND_WIDTH)]
        for state in model.nearest_states(terms, STARTS):
            state = ik.solve(model.self_model, terms, state, bounds, 2, pull=200)
            found.append(slide_onto(model, sight, state, bounds, 4))
    finalists: list[Located] = []
    for each in sorted(found, key=lambda each: each.score):
        if len(finalists) < FINALISTS and all(np.abs(each.state - other.state).max() > 0.1 for other in finalists):
            finalists.append(each)
    best = min((_polish(model, sight, each.state, bounds) for each in finalists), key=lambda each: each.score)
    for _ in range(2):
        steps = valley_steps(model.self_model.linearise(best.state).jacobian)
        tries = [slide_onto(model, sight, np.clip(best.state + step, *bounds), bounds, 3) for step in steps]
        best = min([best, *(_polish(model, sight, each.state, bounds) for each in tries)], key=lambda each: each.score)
    return best


def valley_steps(jacobian: np.ndarray) -> list[np.ndarray]:
    """A tip behind the body leaves a valley of states with almost one outline. These steps go along it."""
    directions = np.linalg.svd(jacobian, full_matrices=False)[2]
    return [sign * VALLEY_STEP * direction for direction in directions[-3:] for sign in (-1, 1)]


def slide_onto(
    model: ArmModel, sight: Sight, state: np.ndarray, bounds: tuple[np.ndarray, np.ndarray], steps: int
) -> Located:
    """From `state`, the state whose own outline lies on the picture's."""
    for step in range(steps):
        discs, cap, jacobian, *_ = model.self_model.linearise(state)
        snap = sight.snap(discs, cap, STATE_STEP * jacobian, 1, reach_px=2 if step else 4)
        wanted = state + STATE_STEP * snap.amounts
        state = np.clip(wanted, *bounds)
        if (state != wanted).any():  # the other channels must make up for one at its limit
            normal = jacobian.T @ jacobian + ik.DAMPING * np.eye(len(state))
            state = ik.bounded_step(normal, normal @ (wanted - state), state, *bounds)
    return Located(state, snap, snap.mismatch_px)


def _polish(model: ArmModel, sight: Sight, state: np.ndarray, bounds: tuple[np.ndarray, np.ndarray]) -> Located:
    for _ in range(5):
        discs, cap, jacobian, expected, _ = model.self_model.linearise(state)
        snap = sight.snap(discs, cap, np.hstack([0.02 * jacobian, MODEL_ERROR]), 3)
        terms, facing = (
            [ik.MatchDiscs(snap.discs, ik.LINE_AND_WIDTH)],
            model.tip_gauge.read(sight, snap.discs, cap, expected),
        )
        # Of look-alike states, one clear of the limits is quicker to reach and leaves room to correct.
        clear = np.clip(state, *(bounds[0] + share * (bounds[1] - bounds[0]) for share in (0.1, 0.8)))
        state = ik.solve(model.self_model, terms, state, bounds, 2, anchor=clear, pull=CLEARANCE_PULL, facing=facing)
    final = model.self_model.linearise(state)
    unexplained = float(ik.cost(terms, final.discs)) + np.log1p(((final.facing - facing[0]) / facing[1]) ** 2)
    return Located(state, snap, snap.mismatch_px + 2 * unexplained)
