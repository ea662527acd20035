"""The inverse-kinematics step: damped Gauss-Newton on the self-model, within bounds. What is wanted comes as terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.discs import DISCS
from shapepilot.models.shape.self_model import SelfModel
from shapepilot.models.shape.snapping import solve_positive

# Against squared pixels summed over the discs, for a change of the whole range.
DAMPING = 30.0
PULL = 4.0  # towards the anchor, so that redundant channels do not wander
MAX_STEP = 0.25
FACING_PX = 0.7  # what it costs for the tip's facing to be off by its error
LINE, LINE_AND_WIDTH = np.tile([1.0, 1.0, 0.0], (DISCS, 1)), np.tile([1.0, 1.0, 2.0], (DISCS, 1))
_STRIDES = np.array([[1.0], [0.5], [0.2], [0.06], [0.015], [0.0]])


class Term(Protocol):
    def residuals(self, discs: np.ndarray) -> np.ndarray:
        """What should be zero, in pixels, for discs (..., DISCS, 3): (..., rows)."""

    def slopes(self, discs: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        """How the residuals follow the state, given the discs' Jacobian (DISCS * 3, channels): (rows, channels)."""


@dataclass(frozen=True)
class MatchDiscs:
    discs: np.ndarray
    weights: np.ndarray  # (DISCS, 3)

    def residuals(self, discs: np.ndarray) -> np.ndarray:
        return ((discs - self.discs) * self.weights).reshape(*discs.shape[:-2], -1)

    def slopes(self, discs: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        return self.weights.reshape(-1, 1) * jacobian


def cost(terms: Sequence[Term], discs: np.ndarray) -> np.ndarray:
    """The sum of squares for discs (..., DISCS, 3)."""
    return np.sum([(term.residuals(discs) ** 2).sum(axis=-1) for term in terms], axis=0)


def solve(
    model: SelfModel,
    terms: Sequence[Term],
    state: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    steps: int,
    *,
    anchor: np.ndarray | None = None,
    pull: float = PULL,
    bias: np.ndarray | float = 0.0,
    facing: tuple[float, float] | None = None,
) -> np.ndarray:
    """From `state`, the state within `bounds` at which `model(state) + bias` best meets the terms.

    `facing` is how far the tip should face the camera, and within what error.
    """
    anchor = state if anchor is None else anchor
    for _ in range(steps):
        discs, _, jacobian, predicted_facing, facing_slopes = model.linearise(state)
        discs += bias
        normal, gradient = (pull + DAMPING) * np.eye(len(state)), pull * (anchor - state)
        for term in terms:
            slopes = term.slopes(discs, jacobian)
            normal += slopes.T @ slopes
            gradient -= term.residuals(discs) @ slopes
        if facing is not None:
            weighted = facing_slopes * (FACING_PX / facing[1]) ** 2
            normal += np.outer(weighted, facing_slopes)
            gradient += weighted * (facing[0] - predicted_facing)
        state = bounded_step(normal, gradient, state, *bounds)
    return state


def descend(
    model: SelfModel,
    terms: Sequence[Term],
    state: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    steps: int,
    *,
    anchor: np.ndarray | None = None,
    pull: float = PULL,
    bias: np.ndarray | float = 0.0,
) -> np.ndarray:
    """`solve` with a line search, for terms with kinks: a zone has no slope until a step has gone into it."""
    anchor, state = state if anchor is None else anchor, np.clip(state, *bounds)
    for _ in range(steps):
        step = solve(model, terms, state, bounds, 1, anchor=anchor, pull=pull, bias=bias) - state
        tries = state + _STRIDES * step
        best = np.argmin(cost(terms, model.shapes(tries)[0] + bias) + pull * ((tries - anchor) ** 2).sum(axis=1))
        state = tries[best]
        if _STRIDES[best, 0] * np.abs(step).max() < 1e-3:
            break
    return state


@kernel()
def bounded_step(
    normal: np.ndarray, gradient: np.ndarray, state: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Minimise the quadratic in a box: the free solution, clipped, then coordinate descent."""
    step = solve_positive(normal, gradient)
    longest = MAX_STEP
    for i in range(len(step)):
        longest = max(longest, abs(step[i]))
    for sweep in range(60):
        for i in range(len(step)):
            if sweep:
                slope = gradient[i] * MAX_STEP / longest
                for j in range(len(step)):
                    slope -= normal[i, j] * step[j]
                step[i] += slope / normal[i, i]
            else:
                step[i] *= MAX_STEP / longest
            step[i] = min(high[i] - state[i], max(low[i] - state[i], step[i]))
    for i in range(len(step)):
        step[i] += state[i]
    return step
