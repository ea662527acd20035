"""Seeded trials on a simulated arm. They are made and scored from the simulator's truth, never from the model."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from shapepilot.controllers.teleop.goals import Zone
from shapepilot.hardware.plant import open_simulator
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.simulators.stiff_flop import StiffFlop
from shapepilot.hardware.simulators.webcam import FRAME_PX
from shapepilot.hardware.view import VIEW_SIDE_PX

POSE_S = 3.0
WITNESS_ROOM_PX = 2.0  # a way round counts if the true arm has taken it with this much to spare
_SCALE = VIEW_SIDE_PX / FRAME_PX
_FINE = 4


class Filmed(StiffFlop):
    """Keeps the arm's true outline at every fifth of a tick, so that nothing slips between two frames."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.swept = np.zeros((_FINE * VIEW_SIDE_PX,) * 2, np.uint8)
        self.filming = True

    def step(self, command: np.ndarray, dt: float) -> None:
        pieces = max(1, round(dt / 0.02)) if self.filming else 1
        for _ in range(pieces):
            super().step(command, dt / pieces)
            if self.filming:
                pixels = self.lens.project(self._solids(*self._rod.sections()).rings)[0]
                for piece in np.rint(_in_view(pixels) * _FINE * 16).astype(np.int32):
                    cv2.fillConvexPoly(self.swept, cv2.convexHull(piece), (1,), cv2.LINE_8, 4)


def _in_view(pixels: np.ndarray) -> np.ndarray:
    return (pixels + 0.5) * _SCALE - 0.5


def true_line(simulator: Any) -> np.ndarray:
    return _in_view(simulator.centre_line())


def random_command(rig: Rig, random: np.random.Generator) -> np.ndarray:
    return random.uniform(rig.limits.minimum, rig.limits.maximum)


def posed_line(rig: Rig, command: np.ndarray) -> np.ndarray:
    simulator = open_simulator(rig)
    simulator.step(command, POSE_S)
    return true_line(simulator)


def sweep_of_lines(rig: Rig, random: np.random.Generator, seconds: float, speed_px_s: float) -> list[np.ndarray]:
    """One true centre line a tick, of an arm that glides through random commands, timed so its tip has that speed."""
    simulator, knots = open_simulator(rig), 4 + int(seconds * speed_px_s / 15)
    commands = CubicSpline(np.arange(knots), [random_command(rig, random) for _ in range(knots)], bc_type="clamped")
    simulator.step(commands(0), POSE_S)
    lines, travelled = [true_line(simulator)], [0.0]
    for place in np.arange(0, knots - 1, 0.02):
        simulator.step(np.clip(commands(place), rig.limits.minimum, rig.limits.maximum), 0.1)
        lines.append(true_line(simulator))
        travelled.append(travelled[-1] + float(np.linalg.norm(lines[-1][-1] - lines[-2][-1])) + 1e-9)
        if travelled[-1] > seconds * speed_px_s:
            break
    places = np.interp(np.arange(0, travelled[-1], speed_px_s * rig.period_s), travelled, np.arange(len(lines)))
    return [lines[int(at)] + at % 1 * (lines[int(at) + 1] - lines[int(at)]) for at in places]


@dataclass(frozen=True)
class Scene:
    start: np.ndarray | None  # a centre line, or None for rest
    goal: np.ndarray
    zone: Zone
    way_round: bool


def witness(rig: Rig, commands: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
    """The true centre line at each command, gone through in turn from rest, and all that the arm swept."""
    simulator, lines, last = Filmed(), [], rig.limits.rest
    for command in commands:
        for share in np.minimum(np.arange(1, 31) / 15, 1):
            simulator.step(last + share * (command - last), 0.1)
        lines.append(true_line(simulator))
        last = command
    # Friction leaves a used arm a little longer at rest than a fresh one, and that shape must be spared too.
    simulator.filming = False
    simulator.step(rig.limits.rest, 1.5)
    simulator.filming = True
    simulator.step(rig.limits.rest, 0.1)
    return lines, simulator.swept


def zone_across(direct: np.ndarray, spared: np.ndarray, random: np.random.Generator) -> Zone | None:
    """A disc or a bar that the `direct` sweep runs at least 3 px into, and that the `spared` sweep clears."""
    radius, half = random.uniform(2, 7), random.choice([0.0, random.uniform(3, 10)])
    room = cv2.distanceTransform(1 - spared, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) / _FINE
    centres = np.argwhere((direct > 0) & (room >= radius + WITNESS_ROOM_PX))[:, ::-1] / _FINE
    for centre in random.permutation(centres)[:50]:
        angle = random.uniform(0, np.pi)
        ends = centre + np.outer([-half, half], [np.cos(angle), np.sin(angle)])
        zone = Zone(points=ends, radius=radius)
        if depth_px(spared, zone) <= -WITNESS_ROOM_PX and depth_px(direct, zone) >= min(3, radius - 0.2):
            return zone
    return None


def wall_before(line: np.ndarray, random: np.random.Generator) -> Zone | None:
    """A wall down the whole picture, between the base and this shape's tip, so that no way round can exist."""
    base, tip = line[0, 0], line[-1, 0]
    if abs(tip - base) < 22:
        return None
    x = base + np.sign(tip - base) * random.uniform(12, abs(tip - base) - 8)
    return Zone(points=((x, -10.0), (x, VIEW_SIDE_PX + 10.0)), radius=random.uniform(1, 4))


def depth_px(swept: np.ndarray, zone: Zone) -> float:
    """How far the sweep went into a zone of two points; negative where it stayed clear."""
    places, (first, second) = np.argwhere(swept)[:, ::-1] / _FINE, np.array(zone.points)
    span = second - first
    shares = np.clip((places - first) @ span / (span @ span + 1e-9), 0, 1)
    return zone.radius - float(np.linalg.norm(places - first - shares[:, None] * span, axis=1).min())
