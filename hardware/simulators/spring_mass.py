"""The spring-mass arm of Almanzor et al.: ten modules of three springs and a disc, in two sections."""

from typing import Any, ClassVar

import cv2
import numpy as np

from shapepilot.hardware.simulators.arm import SimulatedArm, pushing_at
from shapepilot.hardware.simulators.rod import Material, Rod
from shapepilot.hardware.simulators.webcam import FRAME_PX, Lens, Solids, between, rings

MODULES, SPRING_N_PER_M, DAMPER_NS_PER_M, FORCE_N = 10, 10_000.0, 10.0, 150.0
# The paper gives no sizes or masses. Light discs keep the arm close to static, as it describes.
MODULE_M, SPRING_CIRCLE_M, SPRING_RADIUS_M, DISC_RADIUS_M, DISC_KG = 0.06, 0.03, 0.013, 0.046, 0.0005
FORCE_LAG_S = 0.05
SPRING_ANGLES_DEG = np.array([20.0, 140.0, 260.0])

_ARMS = np.array([[SPRING_CIRCLE_M], [SPRING_CIRCLE_M], [1.0]]) * pushing_at(SPRING_ANGLES_DEG)
_LOADS = np.zeros((MODULES, 3, 6))
_LOADS[: MODULES // 2, :, :3] = _LOADS[MODULES // 2 :, :, 3:] = FORCE_N * _ARMS
_COLOURS = np.repeat([[96.0, 72, 60], [88, 66, 56], [104, 80, 66], [52, 50, 50]], MODULES, axis=0)


class SpringMass(SimulatedArm):
    suggested_actuators: ClassVar[dict[str, Any]] = {"channels": 6, "minimum": 0.0, "maximum": FORCE_N, "unit": "N"}
    lens = Lens(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), np.array([0.0, 1.7, 0.4]), 330.0)

    def _build(self, stiffness: float, tip_load: float) -> Rod:
        springs = stiffness * SPRING_N_PER_M * np.tile((_ARMS**2).sum(1), (MODULES, 1))
        damping_s = DAMPER_NS_PER_M / (stiffness * SPRING_N_PER_M)
        material = Material(MODULE_M, DISC_KG, DISC_RADIUS_M, springs, damping_s, steps=8)
        return Rod(material, (0, 0, 9.81), tip_load * MODULES * DISC_KG)

    def _drive_rate(self, wanted: np.ndarray) -> np.ndarray:
        return (wanted - self._drive) / FORCE_LAG_S

    def _load(self, drive: np.ndarray) -> np.ndarray:
        return _LOADS @ drive

    def _solids(self, centres: np.ndarray, orientations: np.ndarray) -> Solids:
        pieces = []
        for angle in np.radians(SPRING_ANGLES_DEG):
            seats = centres + SPRING_CIRCLE_M * orientations @ (np.cos(angle), np.sin(angle), 0)
            pieces.append(between(rings(seats, orientations, SPRING_RADIUS_M)))
        faces = [rings(centres - depth * orientations[:, :, 2], orientations, DISC_RADIUS_M) for depth in (0, 0.012)]
        return Solids(np.concatenate([*pieces, np.concatenate(faces, axis=1)[1:]]), _COLOURS)

    def _scenery(self) -> np.ndarray:
        screen = np.full((FRAME_PX, FRAME_PX, 3), 238, np.uint8)
        for line in range(16, FRAME_PX, 32):
            screen[line, :] = screen[:, line] = 208
        cv2.rectangle(screen, (96, 30), (159, 49), (150, 146, 144), -1)
        return screen
