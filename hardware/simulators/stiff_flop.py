"""The STIFF-FLOP: two silicone segments of three chamber pairs each, hanging in a photo booth."""

from typing import Any, ClassVar

import cv2
import numpy as np

from shapepilot.hardware.simulators.arm import SimulatedArm, pushing_at, subdivide
from shapepilot.hardware.simulators.rod import Material, Rod
from shapepilot.hardware.simulators.webcam import FRAME_PX, Lens, Solids, between, rings

LINKS = 6  # a segment
LINK_M, LINK_KG, RADIUS_M = 0.059 / LINKS, 0.0011, 0.00575
FILL_S, VENT_S = 0.5, 0.3
# Rows are the upper and the lower segment; the upper is stiffer, as it carries the lower one's pipes.
BENDING_NM2 = np.array([2.0e-3, 1.5e-3])
AXIAL_N = np.array([9.0, 7.0])
BEND_RAD = np.radians([104.0, 128.0])  # from one full pair, without gravity or friction
STRETCH = np.array([0.115, 0.145])
CHAMBER_SPREAD = np.array([1.03, 0.96, 1.0, 0.97, 1.04, 1.0])  # no two casts are alike
HYSTERESIS = 0.13

_STIFFNESS = np.stack([BENDING_NM2, BENDING_NM2, AXIAL_N], 1) / LINK_M
_FULL_DEFLECTION = np.stack([BEND_RAD / LINKS, BEND_RAD / LINKS, STRETCH * LINK_M], 1)
_LOADS = np.zeros((2 * LINKS, 3, 6))
for _segment, _first_deg in enumerate((10.0, 18.0)):
    _LOADS[_segment * LINKS : (_segment + 1) * LINKS, :, 3 * _segment : 3 * _segment + 3] = (
        _STIFFNESS * _FULL_DEFLECTION
    )[_segment, :, None] * pushing_at(_first_deg + np.array([0, 120, 240]))
_COLOURS = np.tile([17.0, 14.0, 13.0], (4 * LINKS, 1))
_COLOURS[2 * LINKS] = 44  # the plate between the segments
_COLOURS[-1] = 78  # the tip


class StiffFlop(SimulatedArm):
    suggested_actuators: ClassVar[dict[str, Any]] = {"channels": 6, "minimum": 0.0, "maximum": 3.0, "unit": "V"}
    lens = Lens(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), np.array([0.001, 0.24, 0.072]), 264.0)

    def _build(self, stiffness: float, tip_load: float) -> Rod:
        material = Material(
            LINK_M,
            LINK_KG,
            RADIUS_M,
            stiffness * np.repeat(_STIFFNESS, LINKS, axis=0),
            damping_s=0.011,
            friction=HYSTERESIS / 2 * np.repeat(_FULL_DEFLECTION, LINKS, axis=0),
            creep_share=0.07,
            creep_s=4.0,
        )
        return Rod(material, (0, 0, 9.81), tip_load * 2 * LINKS * LINK_KG)

    def _drive_rate(self, wanted: np.ndarray) -> np.ndarray:
        return (wanted - self._drive) / np.where(wanted > self._drive, FILL_S, VENT_S)

    def _load(self, drive: np.ndarray) -> np.ndarray:
        return _LOADS @ (CHAMBER_SPREAD * drive * (0.7 + 0.3 * drive))  # a chamber balloons as it fills

    def _solids(self, centres: np.ndarray, orientations: np.ndarray) -> Solids:
        centres, orientations = subdivide(centres, orientations)
        sheen = 1 + 0.25 * orientations[1:, 1, 2:]
        return Solids(between(rings(centres, orientations, RADIUS_M)), _COLOURS * sheen)

    def _scenery(self) -> np.ndarray:
        y, x = np.mgrid[0 : 1 : FRAME_PX * 1j, 0 : 1 : FRAME_PX * 1j]
        wall = 172 + 62 * np.exp(-((x - 0.72) ** 2) / 0.2 - (y - 0.2) ** 2 / 0.06)
        wall -= 26 * np.exp(-((x - 0.72) ** 2) / 0.03 - (y - 0.57) ** 2 / 0.012)
        wall -= 22 * np.exp(-((x - 0.27) ** 2) / 0.02 - (y - 0.42) ** 2 / 0.06)
        wall += 14 * np.exp(-((y - 0.76) ** 2) / 0.002) - 12 * (y > 0.8) * (1 - x)
        booth = (wall[..., None] * (1.04, 0.99, 0.96)).clip(0, 255).astype(np.uint8)
        platform = [(0, 0), (255, 0), (255, 40), (231, 46), (128, 47), (20, 44), (0, 39)]
        cv2.fillPoly(booth, [np.array(platform)], (24, 21, 19), cv2.LINE_AA)
        for top, foot in (((30, 0), (36, 217)), ((225, 0), (218, 217))):
            cv2.line(booth, top, foot, (13, 11, 10), 13, cv2.LINE_AA)
        for index in range(9):
            cv2.circle(booth, (44 + 8 * index, 45), 2, (22, 20, 18), -1, cv2.LINE_AA)
            cv2.circle(booth, (52 + 19 * index, 12 + 9 * (index % 3)), 2, (58, 54, 52), -1, cv2.LINE_AA)
        return booth
