"""How the tubes twist each other: the boundary-value problem of unloaded Cosserat tubes, compiled.

With ψᵢ(s) the direction in which tube i wants to bend, kᵢ and gᵢ its bending and torsional stiffness and κᵢ its
pre-curvature,

    gᵢ ψᵢ'' = Σⱼ kᵢκᵢ kⱼκⱼ sin(ψᵢ - ψⱼ) / Σk,    ψᵢ' = 0 at the tube's tip,    αᵢ = ψᵢ(0) + βᵢ ψᵢ'(0).

We shoot from the tips to the actuators. The tip angles θ fix one α, even where an α has several equilibria, and
∂α/∂θ is singular exactly where the robot snaps.
"""

import math
from typing import NamedTuple

import numpy as np

from shapepilot.models.ctr.compiling import inlined, internal

LENGTH, CURVED_LENGTH, CURVATURE, BENDING, TORSION = range(5)  # the columns of `tubes`, in mm and N
ANGLES_ONLY, SENSITIVITY, STABILITY, WORST_CASE = np.arange(4)  # with Python's integers numba compiles one for each

_TOLERANCE_RAD = 1e-8
_LONGEST_STEP_RAD = 0.8  # longer Newton steps leap to other branches
_NEWTON_STEPS = 30
_STARTS_A_TUBE = 5


class Rod(NamedTuple):
    """The tubes at one set of translations, cut into steps, and room to integrate along them."""

    tubes: np.ndarray  # (n, 5)
    beta: np.ndarray  # (n,)
    steps: np.ndarray  # (1,) how many steps are in use
    arc: np.ndarray  # (steps + 1,) mm from the exit
    bend: np.ndarray  # (steps, n) kᵢκᵢ / Σk, or 0 where the tube is straight or has ended
    stiffness: np.ndarray  # (steps,) Σk
    angle: np.ndarray  # (steps + 1, n) ψ
    rate: np.ndarray  # (steps + 1, n) ψ'
    work: np.ndarray  # (6, 1 + n, n)
    shot: np.ndarray  # (1 + n, n) α, then ∂α/∂θₖ in row 1 + k
    square: np.ndarray  # (n, n + 1)


@internal
def new_rod(tubes: np.ndarray, step_mm: float) -> Rod:
    n = len(tubes)
    size = int(2 * tubes[:, LENGTH].max() / step_mm) + 2 * n + 2
    return Rod(
        tubes,
        np.zeros(n),
        np.zeros(1, np.int64),
        np.zeros(size + 1),
        np.zeros((size, n)),
        np.zeros(size),
        np.zeros((size + 1, n)),
        np.zeros((size + 1, n)),
        np.zeros((6, 1 + n, n)),
        np.zeros((1 + n, n)),
        np.zeros((n, n + 1)),
    )


@internal
def cut(rod: Rod, step_mm: float) -> None:
    """Lay out the steps for `rod.beta`, none across a point where a tube ends or starts to curve.

    Each stretch has whole steps and then a remainder, so that results vary continuously with β.
    """
    tubes, beta, arc, bend = rod.tubes, rod.beta, rod.arc, rod.bend
    count = 0
    while count < len(bend):
        here = arc[count]
        there = here + step_mm
        total = 0.0
        for i in range(len(tubes)):
            end = tubes[i, LENGTH] + beta[i]
            curve = end - tubes[i, CURVED_LENGTH]
            bend[count, i] = 0.0
            if end > here:
                total += tubes[i, BENDING]
                there = min(there, curve if curve > here else end)
                if curve <= here:
                    bend[count, i] = tubes[i, BENDING] * tubes[i, CURVATURE]
        if total == 0.0:
            break
        for i in range(len(tubes)):
            bend[count, i] /= total
        rod.stiffness[count] = total
        count += 1
        arc[count] = there
    rod.steps[0] = count


@inlined
def eliminate(square: np.ndarray) -> float:
    """The determinant of the first n columns; the last column becomes the solution of that system."""
    n = len(square)
    determinant = 1.0
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            if abs(square[i, k]) > abs(square[pivot, k]):
                pivot = i
        if pivot != k:
            determinant = -determinant
            for j in range(k, n + 1):
                square[k, j], square[pivot, j] = square[pivot, j], square[k, j]
        determinant *= square[k, k]
        for i in range(n):
            if i != k:
                factor = square[i, k] / square[k, k]
                for j in range(k + 1, n + 1):
                    square[i, j] -= factor * square[k, j]
    for i in range(n):
        square[i, n] /= square[i, i]
    return determinant


@inlined
def least_chord(cosine: float) -> float:
    """A lower bound on (sin(φ + d) - sin φ) / d over every d, from cos φ."""
    half = math.sqrt(max(0.0, 0.5 - 0.5 * cosine))
    return -0.22 - 0.57 * half - 0.215 * half * half


@internal
def shoot(rod: Rod, theta: np.ndarray, mode: np.int64) -> float:
    """Integrate from the tip angles to the actuators (Runge-Kutta-Nyström, fourth order), filling `rod.shot`.

    For `STABILITY`, returns det ∂α/∂θ if det ∂ψ/∂θ stayed positive all the way, which is Jacobi's condition for a
    stable equilibrium, and otherwise its lowest value. In `WORST_CASE` mode each cosine in the sensitivities is
    replaced by the least chord of the sine. The difference between two equilibria would obey an equation at least
    that stiff, so a positive result proves that this equilibrium is the only one.
    """
    tubes, work, bend, square = rod.tubes, rod.work, rod.bend, rod.square
    n = len(theta)
    rows, watch = 1 if mode == ANGLES_ONLY else 1 + n, mode >= STABILITY
    value, slope, stage = 3, 4, 5  # the planes of `work`, after the three stages' accelerations
    for row in range(rows):
        for i in range(n):
            work[value, row, i] = theta[i] if row == 0 else 1.0 * (row == i + 1)
            work[slope, row, i] = 0.0
    lowest = determinant = 1.0
    for step in range(rod.steps[0], -1, -1):
        for i in range(n):
            rod.angle[step, i], rod.rate[step, i] = work[value, 0, i], work[slope, 0, i]
        if step == 0:
            break
        h = rod.arc[step - 1] - rod.arc[step]
        curved = 0
        for i in range(n):
            curved += bend[step - 1, i] != 0.0
        for k in range(3):
            for row in range(rows):
                for i in range(n):
                    pull = work[k - 1, row, i] if k else 0.0
                    work[stage, row, i] = work[value, row, i] + k * h / 2 * (work[slope, row, i] + k * h / 4 * pull)
                    work[k, row, i] = 0.0
            for i in range(n if curved > 1 else 0):
                for j in range(i):
                    coupling = bend[step - 1, i] * bend[step - 1, j] * rod.stiffness[step - 1]
                    if coupling == 0.0:
                        continue
                    on_i, on_j = coupling / tubes[i, TORSION], coupling / tubes[j, TORSION]
                    apart = work[stage, 0, i] - work[stage, 0, j]
                    sine, cosine = math.sin(apart), math.cos(apart)
                    if mode == WORST_CASE:
                        cosine = least_chord(cosine)
                    for row in range(rows):
                        torque = cosine * (work[stage, row, i] - work[stage, row, j]) if row else sine
                        work[k, row, i] += on_i * torque
                        work[k, row, j] -= on_j * torque
        for row in range(rows):
            for i in range(n):
                work[value, row, i] += h * (work[slope, row, i] + h / 6 * (work[0, row, i] + 2 * work[1, row, i]))
                work[slope, row, i] += h / 6 * (work[0, row, i] + 4 * work[1, row, i] + work[2, row, i])
        if watch:
            for row in range(n):
                for i in range(n):
                    square[row, i] = work[value, 1 + row, i]
            lowest = min(lowest, eliminate(square))
    for share in range(1 if watch else 4, 5):  # the straight run behind the exit, in quarters
        for row in range(rows):
            for i in range(n):
                rod.shot[row, i] = work[value, row, i] + share / 4 * rod.beta[i] * work[slope, row, i]
                if row:
                    square[row - 1, i] = rod.shot[row, i]
        if watch:
            determinant = eliminate(square)
            lowest = min(lowest, determinant)
    return determinant if lowest > 0 else lowest


@inlined
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@internal
def newton(rod: Rod, alpha: np.ndarray, theta: np.ndarray) -> bool:
    """Move `theta` to a nearby equilibrium by damped Newton steps. False if there is none in reach."""
    n = len(alpha)
    square = rod.square
    before, share = math.inf, 1.0
    for _ in range(_NEWTON_STEPS):
        shoot(rod, theta, SENSITIVITY)
        miss = 0.0
        for i in range(n):
            miss += _wrapped(alpha[i] - rod.shot[0, i]) ** 2
        if miss < _TOLERANCE_RAD**2:
            return True
        share = min(1.0, 2 * share) if miss < before else share / 4
        if share < 0.01:
            break
        before = miss
        for i in range(n):
            square[i, n] = _wrapped(alpha[i] - rod.shot[0, i])
            for k in range(n):
                square[i, k] = rod.shot[1 + k, i]
        eliminate(square)
        longest = _LONGEST_STEP_RAD
        for i in range(n):
            longest = max(longest, abs(square[i, n]))
        for i in range(n):
            theta[i] += share * _LONGEST_STEP_RAD / longest * square[i, n]
    return False


@internal
def _energy(rod: Rod) -> float:
    """The elastic energy of the last shot, less a constant (trapezoid rule)."""
    energy = 0.0
    for i in range(len(rod.beta)):
        energy -= rod.beta[i] * rod.tubes[i, TORSION] * rod.rate[0, i] ** 2 / 2
    for step in range(rod.steps[0]):
        for node in (step, step + 1):
            x = y = twisting = 0.0
            for i in range(len(rod.beta)):
                x += rod.bend[step, i] * math.cos(rod.angle[node, i])
                y += rod.bend[step, i] * math.sin(rod.angle[node, i])
                twisting += rod.tubes[i, TORSION] * rod.rate[node, i] ** 2
            energy += (rod.arc[step + 1] - rod.arc[step]) * (twisting - rod.stiffness[step] * (x * x + y * y)) / 4
    return energy


@internal
def search(rod: Rod, alpha: np.ndarray, theta: np.ndarray) -> int:
    """Count the stable equilibria from a grid of starts, and leave the one of least energy in `theta`."""
    n = len(alpha)
    starts = _STARTS_A_TUBE ** (n - 1)
    found = np.empty((starts + 1, n))
    count, least = 0, math.inf
    for start in range(starts + 1):
        trial = found[count]
        for i in range(n):
            turn = start // _STARTS_A_TUBE**i % _STARTS_A_TUBE
            trial[i] = theta[i] if start == 0 else alpha[i] + 2 * math.pi * turn / _STARTS_A_TUBE
        fresh = newton(rod, alpha, trial)
        for known in range(count):
            apart = 0.0
            for i in range(n):
                apart += abs(_wrapped(trial[i] - found[known, i]))
            fresh &= apart > 1e-3
        if fresh and shoot(rod, trial, STABILITY) > 0:
            count += 1
            energy = _energy(rod)
            if energy < least - 1e-9:
                least = energy
                for i in range(n):
                    theta[i] = trial[i] - rod.shot[0, i] + alpha[i]  # without the whole turns of the start
    return count


@internal
def settle(rod: Rod, alpha: np.ndarray, theta: np.ndarray, follow: bool, count: bool) -> tuple[float, int]:
    """Find a stable equilibrium from the guess `theta`: its margin to snapping, and how many there are.

    With `follow` the guess's branch is kept while it exists; otherwise the least energy wins. Without `count`
    the first stable one is taken, and the number is 1. It is 0 if nothing converged.
    """
    margin = shoot(rod, theta, STABILITY) if newton(rod, alpha, theta) else -1.0
    kept = follow and margin > 0
    if not margin > 0:
        for i in range(len(theta)):
            theta[i] = alpha[i] + _wrapped(alpha[-1] - alpha[i])  # aligned tubes are always stable
        margin = shoot(rod, theta, STABILITY) if newton(rod, alpha, theta) else -1.0
    if margin > 0 and (not count or shoot(rod, theta, WORST_CASE) > 0):
        return margin, 1
    best = theta.copy()
    equilibria = search(rod, alpha, best)
    if not kept:
        for i in range(len(theta)):
            theta[i] = best[i] if equilibria else alpha[i]
    return shoot(rod, theta, STABILITY), equilibria
