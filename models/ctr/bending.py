"""From the tubes' twist to frames along the backbone, and their derivatives, compiled.

The backbone's curvature is the stiffness-weighted sum of the tubes' own. It is integrated on SE(3) by the
fourth-order Magnus rule, which is exact for an arc.
"""

import math

import numpy as np

from shapepilot.models.ctr import torsion
from shapepilot.models.ctr.compiling import compiled, inlined, internal
from shapepilot.models.ctr.torsion import ANGLES_ONLY, LENGTH, Rod

_GAUSS = math.sqrt(3) / 6
_NUDGE = 1e-6  # rad or mm, for differences


@inlined
def _curvature(rod: Rod, step: int, share: float) -> tuple[float, float]:
    """At a share of the way along a step, with ψ from its cubic Hermite."""
    h = rod.arc[step + 1] - rod.arc[step]
    rest = 1 - share
    x = y = 0.0
    for i in range(len(rod.beta)):
        if rod.bend[step, i] != 0.0:
            angle = rod.angle[step, i] + share * share * (3 - 2 * share) * (rod.angle[step + 1, i] - rod.angle[step, i])
            angle += h * share * rest * (rest * rod.rate[step, i] - share * rod.rate[step + 1, i])
            x += rod.bend[step, i] * math.cos(angle)
            y += rod.bend[step, i] * math.sin(angle)
    return x, y


@inlined
def _advance(rod: Rod, step: int, share: float, nodes: np.ndarray, to: int) -> None:
    """`nodes[to]` becomes the untwisted frame a share of the way along a step."""
    h = share * (rod.arc[step + 1] - rod.arc[step])
    x1, y1 = _curvature(rod, step, share * (0.5 - _GAUSS))
    x2, y2 = _curvature(rod, step, share * (0.5 + _GAUSS))
    bracket = _GAUSS / 2 * h * h
    wx, wy, wz = h / 2 * (x1 + x2), h / 2 * (y1 + y2), bracket * (x1 * y2 - y1 * x2)
    vx, vy, vz = bracket * (y1 - y2), bracket * (x2 - x1), h
    # Rodrigues' coefficients as series: a step turns by well under a radian.
    t = wx * wx + wy * wy + wz * wz
    b = 1 / 2 - t * (1 / 24 - t * (1 / 720 - t * (1 / 40320 - t / 3628800)))
    c = 1 / 6 - t * (1 / 120 - t * (1 / 5040 - t * (1 / 362880 - t / 39916800)))
    a = 1 - t * c
    for row in range(3):
        x, y, z = nodes[step, row, 0], nodes[step, row, 1], nodes[step, row, 2]
        px, py, pz = y * wz - z * wy, z * wx - x * wz, x * wy - y * wx
        qx, qy, qz = py * wz - pz * wy, pz * wx - px * wz, px * wy - py * wx
        along = (x + b * px + c * qx) * vx + (y + b * py + c * qy) * vy + (z + b * pz + c * qz) * vz
        nodes[to, row, 0] = x + a * px + b * qx
        nodes[to, row, 1] = y + a * py + b * qy
        nodes[to, row, 2] = z + a * pz + b * qz
        nodes[to, row, 3] = nodes[step, row, 3] + along


@internal
def _shape(rod: Rod, nodes: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` from the last shot: each tube's end frame (16 numbers), then evenly spaced points (3 each)."""
    n, steps = len(rod.beta), rod.steps[0]
    for step in range(steps):
        _advance(rod, step, 1.0, nodes, step + 1)
    for i in range(n):
        node = steps
        while node > 0 and rod.arc[node] > rod.tubes[i, LENGTH] + rod.beta[i] + 1e-9:
            node -= 1
        cosine, sine = math.cos(rod.angle[node, i]), math.sin(rod.angle[node, i])
        for row in range(3):
            at = 16 * i + 4 * row
            out[at] = cosine * nodes[node, row, 0] + sine * nodes[node, row, 1]
            out[at + 1] = cosine * nodes[node, row, 1] - sine * nodes[node, row, 0]
            out[at + 2], out[at + 3] = nodes[node, row, 2], nodes[node, row, 3]
        out[16 * i + 15] = 1.0
    points = (len(out) - 16 * n) // 3
    step, spare = 0, len(nodes) - 1
    for point in range(points if steps else 0):
        arc = rod.arc[steps] * point / max(points - 1, 1)
        while step < steps - 1 and rod.arc[step + 1] < arc:
            step += 1
        _advance(rod, step, (arc - rod.arc[step]) / (rod.arc[step + 1] - rod.arc[step]), nodes, spare)
        for row in range(3):
            out[16 * n + 3 * point + row] = nodes[spare, row, 3]


@internal
def _differentiate(rod: Rod, step_mm: float, theta: np.ndarray, nodes: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[1 + j]` with ∂`out[0]`/∂(joint j), from the sensitivities of the last shot.

    Nudging θ or β needs no new boundary-value solve. Each nudge moves α too, which ∂α/∂θ then takes back out.
    """
    n, size = len(theta), out.shape[1]
    shot, square = rod.shot.copy(), rod.square
    nudged = np.zeros((2 * n, size))
    wanted = np.zeros((2 * n, n))  # the change of α that θ has to make, for each joint
    for joint in range(2 * n):
        tube = joint % n
        moved = theta if joint < n else rod.beta
        before = moved[tube]
        moved[tube] -= _NUDGE  # inwards, since β may be at the exit
        if joint >= n:
            torsion.cut(rod, step_mm)
        torsion.shoot(rod, theta, ANGLES_ONLY)
        _shape(rod, nodes, nudged[joint])
        moved[tube] = before
        for k in range(size):
            nudged[joint, k] = (out[0, k] - nudged[joint, k]) / _NUDGE
        for i in range(n):
            wanted[joint, i] = 1.0 * (i == tube) if joint < n else (rod.shot[0, i] - shot[0, i]) / _NUDGE
    for joint in range(2 * n):
        for i in range(n):
            square[i, n] = wanted[joint, i]
            for k in range(n):
                square[i, k] = shot[1 + k, i]
        torsion.eliminate(square)
        for k in range(size):
            total = 0.0 if joint < n else nudged[joint, k]
            for i in range(n):
                total += square[i, n] * nudged[i, k]
            out[1 + 2 * (joint % n) + joint // n, k] = total


@compiled
def solve_rows(
    tubes: np.ndarray,
    step_mm: float,
    follow: bool,
    count: bool,
    joints: np.ndarray,
    windup: np.ndarray,
    out: np.ndarray,
    margin: np.ndarray,
    equilibria: np.ndarray,
) -> None:
    """Solve each row of `joints` from its `windup` (θ - α), which is updated.

    `out` is (rows, 1, size) for the shape alone, or (rows, 1 + joints, size) for its derivatives too.
    """
    n = len(tubes)
    rod = torsion.new_rod(tubes, step_mm)
    nodes = np.zeros((len(rod.arc) + 1, 3, 4))
    nodes[0, 0, 0] = nodes[0, 1, 1] = nodes[0, 2, 2] = 1.0
    alpha, theta = np.empty(n), np.empty(n)
    for row in range(len(joints)):
        for i in range(n):
            alpha[i], rod.beta[i] = joints[row, 2 * i], joints[row, 2 * i + 1]
            theta[i] = alpha[i] + windup[row, i]
        torsion.cut(rod, step_mm)
        margin[row], equilibria[row] = torsion.settle(rod, alpha, theta, follow, count)
        for i in range(n):
            windup[row, i] = theta[i] - rod.shot[0, i]
        _shape(rod, nodes, out[row, 0])
        if out.shape[1] > 1:
            _differentiate(rod, step_mm, theta, nodes, out[row])
