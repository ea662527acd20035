"""A pale, tapered, tendon-driven arm, mounted sideways in front of a cluttered bench."""

from typing import Any, ClassVar

import cv2
import numpy as np

from shapepilot.hardware.simulators.arm import SimulatedArm, pushing_at, subdivide
from shapepilot.hardware.simulators.rod import Material, Rod
from shapepilot.hardware.simulators.webcam import FRAME_PX, Lens, Solids, between, rings

LINKS, LINK_M, LINK_KG, TENSION_N = 12, 0.0165, 0.0016, 8.0
RADII_M = np.linspace(0.0085, 0.0055, 2 * LINKS + 1)
BENDING_NM2 = np.linspace(0.011, 0.0045, LINKS)
# Three tendons run to the tip, and two end half way.
TENDON_ANGLES_DEG = np.array([80.0, 200.0, 320.0, 95.0, 275.0])
TENDON_LINKS = np.array([LINKS, LINKS, LINKS, LINKS // 2, LINKS // 2])
TENDON_OFFSET_M = np.array([0.011, 0.011, 0.011, 0.012, 0.012])
SLACK, GUIDE_FRICTION = 0.06, 0.15
MOTOR_LAG_S, MOTOR_RANGES_PER_S = 0.15, 1.4

_LOADS = -TENSION_N * pushing_at(TENDON_ANGLES_DEG) * np.stack([TENDON_OFFSET_M, TENDON_OFFSET_M, np.ones(5)])
_LOADS = _LOADS * (np.arange(LINKS)[:, None, None] < TENDON_LINKS)
_COLOURS = np.tile([[214.0, 228, 236], [200, 216, 226]], (LINKS, 1))


class TendonArm(SimulatedArm):
    suggested_actuators: ClassVar[dict[str, Any]] = {"channels": 5, "minimum": 0.0, "maximum": TENSION_N, "unit": "N"}
    lens = Lens(np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]), np.array([0.5, 0.0, 0.105]), 400.0)

    def _build(self, stiffness: float, tip_load: float) -> Rod:
        joints = stiffness * np.stack([BENDING_NM2, BENDING_NM2, np.full(LINKS, 400.0)], 1) / LINK_M
        material = Material(LINK_M, LINK_KG, RADII_M.mean(), joints, 0.025, friction=np.array([0.007, 0.007, 0.0]))
        return Rod(material, (0, 9.81, 0), tip_load * LINKS * LINK_KG)

    def _drive_rate(self, wanted: np.ndarray) -> np.ndarray:
        return np.clip((wanted - self._drive) / MOTOR_LAG_S, -MOTOR_RANGES_PER_S, MOTOR_RANGES_PER_S)

    def _load(self, drive: np.ndarray) -> np.ndarray:
        bends = self._rod.deflection
        passed_on = np.exp(-GUIDE_FRICTION * np.cumsum(np.hypot(bends[:, 0], bends[:, 1])))  # the capstan equation
        return passed_on[:, None] * (_LOADS @ np.maximum(drive - SLACK, 0))

    def _solids(self, centres: np.ndarray, orientations: np.ndarray) -> Solids:
        centres, orientations = subdivide(centres, orientations)
        shading = 0.94 + 0.08 * orientations[1:, 1, 2:]
        return Solids(between(rings(centres, orientations, RADII_M)), _COLOURS * shading)

    def _scenery(self) -> np.ndarray:
        random = np.random.default_rng(7)  # the bench is the same whatever the noise's seed
        bench = np.full((FRAME_PX, FRAME_PX, 3), (84, 96, 104), np.uint8)
        for _ in range(110):
            colour = random.uniform(15, 205, 3).tolist()
            centre, size = random.uniform(0, FRAME_PX, 2), random.uniform(4, 48, 2)
            box = centre.tolist(), size.tolist(), float(random.uniform(0, 180))
            if random.random() < 0.4:
                cv2.ellipse(bench, box, colour, -1, cv2.LINE_AA)
            else:
                cv2.fillConvexPoly(bench, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
        cv2.rectangle(bench, (0, 104), (43, 151), (58, 52, 48), -1)
        return bench
