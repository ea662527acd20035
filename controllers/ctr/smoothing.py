"""Gauss-Newton steps on a whole trajectory at once: each row's terms, and the motion from one row to the next."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import solveh_banded

from shapepilot.controllers.ctr.terms import JOINT_STEP, Term
from shapepilot.models.ctr.kinematics import Kinematics

_DAMPING = 0.5  # for each row, as a multiple of its cost, as in refining
_LONGEST_STEP = 0.25  # in the unit box
_HELD = 1e12
_CENTRING = 4.0  # a light pull to the middle of each range, or the least motion would ride on the limits
_HURRY = (0.3, 6.0)  # fast steps are pulled on harder, within these factors, which evens out the speed
# Whichever of turning and sliding a path needs less of is pulled on harder, or it would take on the other's work.
_THRIFT_POWER, _THRIFT = 0.6, (0.5, 2.0)
# The turn that weighs as much as a JOINT_STEP's slide grows with the range, so that both kinds share the work.
_TURN_SHARE, _TURN_STEPS = 0.05, np.radians((6.0, 15.0))
_BENDING_SHARE = 0.04  # of the path's length: over less than this, acceleration counts for more than speed
_ROWS_AT_ONCE = 1024


class Smoother:
    """Moves `joints` within the limits. `spans` is how many waypoints each step stands for.

    Roughness is the squared speed times `tension`, plus the squared acceleration. Where two solutions cross, speed
    alone would favour bouncing from one to the other. Turns and slides are evened out separately, as their motors are.

    Free rotations are never wrapped, so the rows stay continuous through any number of turns.
    """

    def __init__(
        self,
        kinematics: Kinematics,
        joints: np.ndarray,
        spans: np.ndarray,
        terms: Sequence[Term],
        points: int,
        pinned: bool,
        tension: float,
    ) -> None:
        self._kinematics, self._terms, self._points, self._pinned = kinematics, terms, points, pinned
        limits = self._limits = kinematics.limits
        self._bound = np.where(limits.free, np.inf, 1.0)
        turns = np.where(limits.free, (joints - limits.middle) / np.pi, limits.to_unit(joints))
        self._unit = np.clip(turns, -self._bound, self._bound)
        self._windup = kinematics.solve(self.joints).windup
        self._spans, self._tension, self._hurry = spans, tension, np.ones((2, len(spans)))
        self._speed, self._bending = _derivatives(spans)
        self._roughness = [self._bending] * 2
        turn = np.clip((limits.upper - limits.lower)[::2].mean() * _TURN_SHARE, *_TURN_STEPS)
        scaled = limits.scale / np.tile((turn, JOINT_STEP[1]), limits.tubes)
        self._metrics = [scaled[:, kind::2] @ scaled[:, kind::2].T for kind in range(2)]  # turns, then slides
        shares = (np.append(spans, 0) + np.append(0, spans)) / 2 / max(spans.sum(), 1) ** 2
        self._centring = _CENTRING * tension * np.outer(shares, (scaled**2).sum(axis=1) * ~limits.free)

    @property
    def joints(self) -> np.ndarray:
        return self._limits.middle + self._unit @ self._limits.scale

    def relax(self, stiffness: float) -> None:
        """One step that trades the terms against `stiffness` times the roughness."""
        squares, slopes, _ = self._linearised()
        speeds = self._speed @ self._unit
        squared = np.array([((speeds @ metric) * speeds).sum(axis=1) for metric in self._metrics])
        pace = squared.sum(axis=1, keepdims=True) / max(len(speeds), 1) + 1e-12
        thrift = np.clip((np.sqrt(pace.prod()) / pace) ** _THRIFT_POWER, *_THRIFT)
        self._hurry += (thrift * np.clip(squared / pace, *_HURRY) - self._hurry) / 2
        springs = self._tension * self._hurry * self._spans
        self._roughness = [self._bending + self._speed.T @ self._speed.multiply(each[:, None]) for each in springs]
        squares += stiffness * self._centring[..., None] * np.eye(self._unit.shape[1])
        pulls = self._centring * self._unit
        for roughness, metric in zip(self._roughness, self._metrics, strict=True):
            pulls += (roughness @ self._unit) @ metric
        self._step(squares, slopes + stiffness * pulls, stiffness)

    def polish(self, stiffness: float, enough: float) -> bool:
        """One step on the terms alone, by a correction that is itself smooth. True if no row's cost needed it."""
        squares, slopes, costs = self._linearised()
        if costs.max() < enough**2:
            return True
        self._step(squares, slopes, stiffness)
        return False

    def _linearised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's damped JᵀJ, its Jᵀr and its cost."""
        joints, parts = self.joints, []
        for rows in np.array_split(np.arange(len(joints)), -(-len(joints) // _ROWS_AT_ONCE)):
            probe = self._kinematics.probe(joints[rows], self._windup[rows], self._points)
            self._windup[rows] = probe.windup
            parts.append(np.concatenate([term.residuals(probe, rows) for term in self._terms], axis=-1))
        residuals = np.nan_to_num(np.concatenate(parts), posinf=0, neginf=0)
        jacobians = (self._limits.scale / probe.nudges) @ (residuals[:, 1:] - residuals[:, :1])
        costs = (residuals[:, 0] ** 2).sum(axis=1)
        damping = (_DAMPING * costs + 1e-6)[:, None, None] * np.eye(joints.shape[1])
        squares = jacobians @ jacobians.swapaxes(1, 2) + damping
        return squares, (jacobians @ residuals[:, 0, :, None])[..., 0], costs

    def _step(self, squares: np.ndarray, slopes: np.ndarray, stiffness: float) -> None:
        """Solve the banded system, holding each joint that would cross a limit on it (active set)."""
        rows, size = slopes.shape
        blocks = np.zeros((rows, 4, size, size))
        for roughness, metric in zip(self._roughness, self._metrics, strict=True):
            for offset in range(min(3, rows)):
                blocks[: rows - offset, offset] += stiffness * roughness.diagonal(offset)[:, None, None] * metric
        blocks[:, 0] += squares
        below, across = np.arange(3 * size)[:, None], np.arange(size)
        bands = blocks.reshape(rows, -1, size)[:, below + across, across].swapaxes(0, 1).reshape(3 * size, -1)
        bands = bands[: rows * size]
        free = bands[0].copy()
        low, high = (-self._bound - self._unit).ravel(), (self._bound - self._unit).ravel()
        if self._pinned:
            low[:size] = high[:size] = 0.0
        at_low, at_high = np.zeros((2, rows * size), bool)
        for _ in range(12):
            bands[0] = free + _HELD * (at_low | at_high)
            goal = np.where(at_low, low, np.where(at_high, high, 0.0))
            step = solveh_banded(bands, _HELD * goal - slopes.ravel(), lower=True, check_finite=False)
            if np.array_equal(step < low, at_low) and np.array_equal(step > high, at_high):
                break
            at_low, at_high = step < low, step > high
        step = step.reshape(rows, size)
        step *= np.minimum(1, _LONGEST_STEP / (np.abs(step).max(axis=1, keepdims=True) + 1e-30))
        self._unit = np.clip(self._unit + step, -self._bound, self._bound)


def _derivatives(spans: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """For the rows of one joint: the matrix that gives its speed, and the quadratic form of its acceleration."""
    identity = sparse.eye_array(len(spans) + 1, format="csr")
    speed = (identity[1:] - identity[:-1]).multiply(1 / spans[:, None]).tocsr()
    bending = min(_BENDING_SHARE * spans.sum(), 10) ** 2 * 2 / (spans[1:] + spans[:-1])
    change = speed[1:] - speed[:-1]
    return speed, (change.T @ change.multiply(bending[:, None])).tocsr()
