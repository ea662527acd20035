"""The self-model: from the actuators' state to the discs that the camera sees.

A one-layer network gives the bends and stretch of a rod in space, which is then projected. Bends are nearly linear in
the state where pixels are not, so a few hundred poses are enough to learn hooks and foreshortening.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.discs import DISCS, respace

PIECES = 24
BEND_KNOTS, STRETCH_KNOTS, SWELL_KNOTS, RADIUS_KNOTS = 7, 4, 2, 6
# A pose: steps of the bend across the picture, then of the bend towards the camera, log stretch, log swelling.
ACROSS, TOWARDS, STRETCH, SWELL, POSE = 0, BEND_KNOTS, 2 * BEND_KNOTS, 18, 20
# A build, the same in every pose: the base's offset sideways, the perspective, log radii.
OFFSET, PERSPECTIVE, RADII, BUILD = 0, 1, 2, 2 + RADIUS_KNOTS
_STEP = 1e-5


class Prediction(NamedTuple):
    discs: np.ndarray
    cap: float
    jacobian: np.ndarray  # (DISCS * 3, channels)
    facing: float
    facing_slopes: np.ndarray  # (channels,)


@dataclass(frozen=True)
class SelfModel:
    hidden: np.ndarray  # (units, channels + 1): fixed tanh units
    pairs: np.ndarray  # (pairs, 2): channels whose product is a feature
    weights: np.ndarray  # (features, POSE)
    build: np.ndarray  # (BUILD,)
    mount: np.ndarray  # base x and y, heading x and y, the view's centre x and y, length, the tip's roundness

    def features(self, states: np.ndarray) -> np.ndarray:
        return _all_features(np.ascontiguousarray(states), self.hidden, self.pairs)

    def shapes(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Discs (states, DISCS, 3), and how far each tip faces the camera, -1 to 1."""
        return _all_shapes(self.features(states) @ self.weights, self.build, self.mount)

    def linearise(self, state: np.ndarray) -> Prediction:
        discs, facing, slopes = _linearise(state, self.hidden, self.pairs, self.weights, self.build, self.mount)
        return Prediction(discs, self.cap(facing), slopes[:-1], facing, slopes[-1])

    def cap(self, facing: float) -> float:
        """A flat tip looks the rounder the more it faces along the line of sight."""
        roundness = self.mount[-1]
        return math.sqrt(roundness**2 + (1 - roundness**2) * min(1.0, facing**2))

    def pose_jacobians(self, poses: np.ndarray) -> np.ndarray:
        """How the discs follow the pose and the build: (poses, POSE + BUILD, DISCS * 3)."""
        return _pose_jacobians(poses, self.build, self.mount)


@kernel(fastmath=True)
def _features(state: np.ndarray, hidden: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    channels = len(state)
    out[0] = 1.0
    for channel in range(channels):
        out[1 + channel] = 2 * state[channel] - 1
    for pair in range(len(pairs)):
        out[1 + channels + pair] = out[1 + pairs[pair, 0]] * out[1 + pairs[pair, 1]]
    for unit in range(len(hidden)):
        total = 0.0
        for k in range(channels + 1):
            total += hidden[unit, k] * out[k]
        out[1 + channels + len(pairs) + unit] = math.tanh(total)


@kernel(fastmath=True, inline="always")
def _between_knots(values: np.ndarray, first: int, knots: int, along: float) -> float:
    knot = min(int(along * (knots - 1)), knots - 2)
    return values[first + knot] + (along * (knots - 1) - knot) * (values[first + knot + 1] - values[first + knot])


@kernel(fastmath=True, error_model="numpy", inline="always")
def _bent(ahead: float, across: float, towards: float, da: float, db: float) -> tuple[float, float, float]:
    """One coordinate of a frame's three axes, after a small bend each way. Cayley's rotation needs no sines."""
    shared = (ahead + (da * across + db * towards) / 2) / (1 + (da * da + db * db) / 4)
    return 2 * shared - ahead, across - da * shared, towards - db * shared


@kernel(fastmath=True, error_model="numpy")
def _project(pose: np.ndarray, build: np.ndarray, mount: np.ndarray) -> tuple[np.ndarray, float]:
    hx, hy, centre_x, centre_y, length = mount[2], mount[3], mount[4], mount[5], mount[6]
    bends = pose.copy()
    for knot in range(1, BEND_KNOTS):
        bends[ACROSS + knot] += bends[ACROSS + knot - 1]
        bends[TOWARDS + knot] += bends[TOWARDS + knot - 1]
    x, y, z = mount[0] - hy * build[OFFSET] - centre_x, mount[1] + hx * build[OFFSET] - centre_y, 0.0
    nearness = build[PERSPECTIVE] / length  # one over the camera's distance
    points, across, towards = np.empty((PIECES + 1, 3)), 0.0, 0.0
    (tx, ty, tz), (ax, ay, az), (bx, by, bz) = (hx, hy, 0.0), (-hy, hx, 0.0), (0.0, 0.0, 1.0)
    for piece in range(PIECES + 1):
        along = piece / PIECES
        scale = 1 / max(0.2, 1 - nearness * z)
        log_radius = _between_knots(build, RADII, RADIUS_KNOTS, along) + _between_knots(pose, SWELL, SWELL_KNOTS, along)
        points[piece, 0], points[piece, 1] = centre_x + scale * x, centre_y + scale * y
        points[piece, 2] = scale * math.exp(min(log_radius, 4.0))
        along = min(1.0, along + 0.5 / PIECES)
        # A chamber bends the rod in the rod's own frame, so that frame is carried along it, without twist.
        da = _between_knots(bends, ACROSS, BEND_KNOTS, along) - across
        db = _between_knots(bends, TOWARDS, BEND_KNOTS, along) - towards
        across, towards = across + da, towards + db
        tx, ax, bx = _bent(tx, ax, bx, da, db)
        ty, ay, by = _bent(ty, ay, by, da, db)
        tz, az, bz = _bent(tz, az, bz, da, db)
        if piece < PIECES:
            step = length / PIECES * math.exp(min(_between_knots(pose, STRETCH, STRETCH_KNOTS, along), 3.0))
            x, y, z = x + step * tx, y + step * ty, z + step * tz
    ray_x, ray_y = nearness * scale * x, nearness * scale * y
    return respace(points, DISCS), (tz - tx * ray_x - ty * ray_y) / math.sqrt(1 + ray_x * ray_x + ray_y * ray_y)


@kernel()
def _all_features(states: np.ndarray, hidden: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    features = np.empty((len(states), 1 + states.shape[1] + len(pairs) + len(hidden)))
    for row in range(len(states)):
        _features(states[row], hidden, pairs, features[row])
    return features


@kernel()
def _all_shapes(poses: np.ndarray, build: np.ndarray, mount: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shapes, facings = np.empty((len(poses), DISCS, 3)), np.empty(len(poses))
    for row in range(len(poses)):
        discs, facings[row] = _project(poses[row], build, mount)
        for k in range(3 * DISCS):
            shapes[row, k // 3, k % 3] = discs[k // 3, k % 3]
    return shapes, facings


@kernel(inline="always")
def _slope(after: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    for k in range(3 * DISCS):
        out[k] = (after[k // 3, k % 3] - before[k // 3, k % 3]) / _STEP


@kernel(fastmath=True)
def _linearise(
    state: np.ndarray, hidden: np.ndarray, pairs: np.ndarray, weights: np.ndarray, build: np.ndarray, mount: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    features, jacobian = np.empty(len(weights)), np.empty((3 * DISCS + 1, len(state)))
    for channel in range(-1, len(state)):
        moved, pose = state.copy(), np.zeros(POSE)
        if channel >= 0:
            moved[channel] += _STEP
        _features(moved, hidden, pairs, features)
        for feature in range(len(features)):
            for k in range(POSE):
                pose[k] += features[feature] * weights[feature, k]
        if channel < 0:
            discs, facing = _project(pose, build, mount)
        else:
            moved_discs, moved_facing = _project(pose, build, mount)
            _slope(moved_discs, discs, jacobian[:, channel])
            jacobian[-1, channel] = (moved_facing - facing) / _STEP
    return discs, facing, jacobian


@kernel()
def _pose_jacobians(poses: np.ndarray, build: np.ndarray, mount: np.ndarray) -> np.ndarray:
    jacobians = np.empty((len(poses), POSE + BUILD, 3 * DISCS))
    for row in range(len(poses)):
        discs = _project(poses[row], build, mount)[0]
        for k in range(POSE + BUILD):
            pose, moved_build = poses[row].copy(), build.copy()
            if k < POSE:
                pose[k] += _STEP
            else:
                moved_build[k - POSE] += _STEP
            _slope(_project(pose, moved_build, mount)[0], discs, jacobians[row, k])
    return jacobians
