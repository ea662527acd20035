"""Fitting the self-model and the dynamics together to observed discs, by Levenberg-Marquardt."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from shapepilot.models.shape import self_model as layout
from shapepilot.models.shape.discs import DISCS
from shapepilot.models.shape.dynamics import CREEP, HIGHEST, LOWEST, MAX_DELAY_S, Dynamics
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.self_model import BUILD, POSE, SelfModel

FEATURES = 72  # the solve grows with the cube of this
MAX_PAIRED_CHANNELS = 10
RADIUS_WEIGHT = 2.0  # radii move little, yet they alone tell towards from away
# Penalties on the squared weights, against squared pixels summed over the frames.
# An actuator is often far from linear by itself, but the rod's geometry already explains most of how they combine.
LINEAR_RIDGE, SQUARE_RIDGE, OWN_UNIT_RIDGE, MIXED_RIDGE, CHANNEL_RIDGE = 30.0, 6e3, 2e4, 2e5, 2e4
EVEN_CURVATURE, EVEN_STRETCH, EVEN_RADIUS = 20000.0, 5000.0, 2000.0
_AXIS_WEIGHTS = np.tile([1.0, 1.0, RADIUS_WEIGHT], DISCS)
_POSE_RIDGE = np.ones(POSE)
_POSE_RIDGE[[layout.ACROSS, layout.TOWARDS]] = 10  # a base is clamped
_POSE_RIDGE[layout.STRETCH :] = 4
_POSE_RIDGE[layout.SWELL :] = 100  # or swelling would explain away the perspective
_STEP = 1e-4


@dataclass(frozen=True)
class Labels:
    frames: np.ndarray  # indices into the footage
    discs: np.ndarray  # (frames, DISCS, 3)
    trust: np.ndarray  # (frames, DISCS), 0 to 1


@dataclass(frozen=True)
class Fit:
    model: SelfModel
    dynamics: Dynamics
    creep_known: bool = False  # from long holds, so that `improve` leaves it

    def error_px(self, footage: Footage, labels: Labels) -> float:
        """The median frame's mean distance from the predicted discs to the labelled ones, radii included."""
        predicted = self.model.shapes(footage.states(self.dynamics)[labels.frames])[0]
        return float(np.median(np.linalg.norm(predicted - labels.discs, axis=-1).mean(axis=1)))


def straight_rod(scene: Scene, length_px: float, towards: np.ndarray) -> SelfModel:
    """A linear model to start from, which each channel bends a little `towards` the camera."""
    channels = len(towards)
    weights = np.zeros((1 + channels, POSE))
    weights[1:, layout.TOWARDS + 1 : layout.STRETCH] = 0.06 * np.clip(towards, -2, 2)[:, None]
    build = np.zeros(BUILD)
    build[layout.PERSPECTIVE], build[layout.RADII :] = 0.3, np.log(scene.radius)
    centre = (np.array(scene.background.shape[1::-1]) - 1) / 2
    mount = np.array([*scene.base, *scene.heading, *centre, length_px, 0.7])
    return SelfModel(np.zeros((0, channels + 1)), np.zeros((0, 2), np.int64), weights, build, mount)


def with_curved_features(model: SelfModel, random: np.random.Generator) -> SelfModel:
    """The same linear model, with room to learn what is not linear."""
    channels = model.hidden.shape[1] - 1
    pairs = [(i, j) for i, j in combinations_with_replacement(range(channels), 2) if channels <= MAX_PAIRED_CHANNELS]
    # Units of one channel each learn dead bands and saturation; mixed ones learn gravity and coupling.
    own = [np.r_[-2.5 * middle, 2.5 * row] for middle in (-0.6, 0.6) for row in np.eye(channels)]
    count = max(0, min(FEATURES - 1 - channels - len(pairs) - len(own), 6 * channels))
    mixed = random.standard_normal((count, 1 + channels)) * np.r_[0.6, np.full(channels, 1.5 / np.sqrt(channels))]
    weights = np.vstack([model.weights, np.zeros((len(pairs) + len(own) + count, POSE))])
    return replace(
        model, hidden=np.vstack([own, mixed]), pairs=np.array(pairs, np.int64).reshape(-1, 2), weights=weights
    )


def improve(fit: Fit, footage: Footage, labels: Labels, steps: int) -> Fit:
    """Take up to `steps` steps."""
    ridge = _ridge(fit)
    damping = 1e-3
    for _ in range(steps):
        residuals = _residuals(fit, footage, labels)
        squares = (residuals**2).mean(axis=1)
        # Cauchy's loss on each frame, since some labels are plain wrong.
        scale = 3 * np.median(squares) + 1e-3
        normal, gradient = _normal_equations(fit, footage, labels, residuals, 1 / (1 + squares / scale))
        normal += ridge
        gradient -= ridge @ _pack(fit)
        _hold_at_bounds(fit, normal, gradient)
        before = _cost(fit, residuals, scale, ridge)
        for _ in range(6):
            damped = normal + np.diag(damping * np.diag(normal) + 1e-6)
            trial = _unpack(fit, _pack(fit) + cho_solve(cho_factor(damped, overwrite_a=True), gradient))
            after = _cost(trial, _residuals(trial, footage, labels), scale, ridge)
            damping = max(damping / 8, 1e-7) if after < before else damping * 10
            if after < before:
                fit = trial
                break
        if after > before * 0.998:
            break
    return fit


def _pack(fit: Fit) -> np.ndarray:
    return np.r_[fit.model.weights.ravel(), fit.model.build, fit.dynamics.parameters.ravel(), fit.dynamics.delay_s]


def _bounds(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    free, parameters = np.full(fit.model.weights.size + BUILD, np.inf), fit.dynamics.parameters
    low, high = (np.tile(bound, (len(parameters), 1)) for bound in (LOWEST, HIGHEST))
    if fit.creep_known:
        low[:, CREEP] = high[:, CREEP] = parameters[:, CREEP]
    return np.r_[-free, low.ravel(), 0.0], np.r_[free, high.ravel(), MAX_DELAY_S]


def _unpack(like: Fit, vector: np.ndarray) -> Fit:
    size = like.model.weights.size
    weights, build, parameters, delay = np.split(np.clip(vector, *_bounds(like)), [size, size + BUILD, -1])
    return Fit(
        replace(like.model, weights=weights.reshape(-1, POSE), build=build),
        Dynamics(parameters.reshape(like.dynamics.parameters.shape), float(delay[0])),
        like.creep_known,
    )


def _hold_at_bounds(fit: Fit, normal: np.ndarray, gradient: np.ndarray) -> None:
    (low, high), vector = _bounds(fit), _pack(fit)
    held = np.flatnonzero(((vector <= low) & (gradient < 0)) | ((vector >= high) & (gradient > 0)))
    normal[held, :] = normal[:, held] = gradient[held] = 0
    normal[held, held] = 1


def _ridge(fit: Fit) -> np.ndarray:
    channels, each = fit.dynamics.parameters.shape
    by_feature = np.r_[
        np.full(1 + channels, LINEAR_RIDGE),
        np.where(np.equal(*fit.model.pairs.T), SQUARE_RIDGE, MIXED_RIDGE),
        np.where(np.count_nonzero(fit.model.hidden[:, 1:], axis=1) == 1, OWN_UNIT_RIDGE, MIXED_RIDGE),
    ]
    weights = np.kron(np.diag(by_feature), np.diag(_POSE_RIDGE)) + np.kron(np.eye(len(by_feature)), _evenness())
    taper = np.diff(np.eye(layout.RADIUS_KNOTS), axis=0)
    ridge = block_diag(
        weights, np.eye(layout.RADII), EVEN_RADIUS * taper.T @ taper, np.zeros((channels * each + 1,) * 2)
    )
    # Channels are taken to be alike until the frames show otherwise.
    alike = slice(-1 - channels * each, -1)
    ridge[alike, alike] = CHANNEL_RIDGE * np.kron(np.eye(channels) - 1 / channels, np.eye(each))
    return ridge


def _evenness() -> np.ndarray:
    """What the camera hardly sees is taken to be even along the arm, and most so at the tip."""
    rows = np.eye(POSE)
    curvature = np.diff(rows[layout.TOWARDS + 1 : layout.STRETCH], axis=0)
    curvature[-1] *= 3
    curvature[layout.BEND_KNOTS // 2 - 1] *= 0.1  # where two sections usually meet
    stretch = np.diff(rows[layout.STRETCH : layout.SWELL], axis=0)
    return EVEN_CURVATURE * curvature.T @ curvature + EVEN_STRETCH * stretch.T @ stretch


def _row_weights(labels: Labels) -> np.ndarray:
    return np.sqrt(np.repeat(labels.trust, 3, axis=1)) * _AXIS_WEIGHTS


def _residuals(fit: Fit, footage: Footage, labels: Labels) -> np.ndarray:
    predicted = fit.model.shapes(footage.states(fit.dynamics)[labels.frames])[0]
    return (labels.discs - predicted).reshape(len(predicted), -1) * _row_weights(labels)


def _cost(fit: Fit, residuals: np.ndarray, scale: float, ridge: np.ndarray) -> float:
    vector = _pack(fit)
    return float(
        residuals.shape[1] * scale * np.log1p((residuals**2).mean(axis=1) / scale).sum() + vector @ ridge @ vector
    )


def _pose_by_dynamics(fit: Fit, footage: Footage, frames: np.ndarray, states: np.ndarray) -> np.ndarray:
    """How each frame's pose follows the dynamics' parameters and delay: (frames, parameters, POSE)."""
    model, dynamics = fit.model, fit.dynamics
    channels, each = dynamics.parameters.shape
    if not footage.timed:
        return np.zeros((len(frames), channels * each + 1, POSE))
    poses = model.features(states) @ model.weights
    by_state = np.stack([model.features(states + _STEP * row) @ model.weights - poses for row in np.eye(channels)], 1)
    # Channels do not share memory, so one run gives a parameter's effect on them all.
    moved = [replace(dynamics, parameters=dynamics.parameters + _STEP * row) for row in np.eye(each)]
    moved.append(replace(dynamics, delay_s=dynamics.delay_s + _STEP))
    by_parameter = np.stack([footage.states(other)[frames] - states for other in moved], axis=-1)
    slopes = by_parameter[..., None] * by_state[:, :, None] / _STEP**2
    return np.concatenate([slopes[:, :, :-1].reshape(len(frames), -1, POSE), slopes[:, :, -1:].sum(axis=1)], axis=1)


def _normal_equations(
    fit: Fit, footage: Footage, labels: Labels, residuals: np.ndarray, frame_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    states = footage.states(fit.dynamics)[labels.frames]
    features, root = fit.model.features(states), np.sqrt(frame_weights)[:, None]
    jacobians = fit.model.pose_jacobians(features @ fit.model.weights) * (_row_weights(labels) * root)[:, None]
    by_pose, residuals = jacobians[:, :POSE], residuals * root
    by_rest = np.concatenate([jacobians[:, POSE:], _pose_by_dynamics(fit, footage, labels.frames, states) @ by_pose], 1)
    frames, count = features.shape

    # The weights' block is a sum of Kronecker products, which one product of their upper triangles gives.
    (f, g), (p, q) = np.triu_indices(count), np.triu_indices(POSE)
    packed = (features[:, f] * features[:, g]).T @ (by_pose @ by_pose.transpose(0, 2, 1))[:, p, q]
    feature_index, pose_index = np.empty((count, count), int), np.empty((POSE, POSE), int)
    feature_index[f, g] = feature_index[g, f] = np.arange(len(f))
    pose_index[p, q] = pose_index[q, p] = np.arange(len(p))
    weights_block = packed[feature_index[:, None, :, None], pose_index[None, :, None, :]].reshape(count * POSE, -1)

    cross = (features.T @ (by_pose @ by_rest.transpose(0, 2, 1)).reshape(frames, -1)).reshape(count * POSE, -1)
    rest = by_rest.transpose(1, 0, 2).reshape(by_rest.shape[1], -1)
    gradient = np.r_[(features.T @ np.einsum("npk,nk->np", by_pose, residuals)).ravel(), rest @ residuals.ravel()]
    return np.block([[weights_block, cross], [cross.T, rest @ rest.T]]), gradient
