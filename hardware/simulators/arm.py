"""What our simulated arms share: a rod, driven in substeps and filmed with a delay."""

import math
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from shapepilot.hardware.images import flatten, read_picture
from shapepilot.hardware.simulators.rod import SUBSTEP_S, Rod
from shapepilot.hardware.simulators.webcam import Lens, Solids, Webcam

CAMERA_DELAY_S = 0.08


class SimulatedArm(ABC):
    """
    `stiffness` scales the material, `tip_load` hangs that share of the arm's own weight on the tip, and
    `strength` scales what each channel does. `background` is a picture's path, from the rig's folder.
    """

    suggested_actuators: ClassVar[dict[str, Any]]
    options_name_files = True
    lens: ClassVar[Lens]

    def __init__(
        self,
        seed: int = 0,
        background: str | None = None,
        stiffness: float = 1.0,
        tip_load: float = 0.0,
        strength: list[float] | float = 1.0,
        folder: Path = Path(),
    ) -> None:
        if not 0.3 <= stiffness <= 1.5 or not 0 <= tip_load <= 2:
            raise ValueError("stiffness must be 0.3 to 1.5, and tip_load 0 to 2")
        channels = self.suggested_actuators["channels"]
        self._strength = np.full(channels, strength, float)
        self._drive = np.zeros(channels)  # what the actuators deliver, as a share of their range
        self._rod = self._build(stiffness, tip_load)
        scenery = self._scenery() if background is None else flatten(read_picture(folder / background))
        self._webcam = Webcam(self.lens, scenery, seed)
        self._time_s = 0.0
        self._history = deque([(self._time_s, self._rod.sections())])

    def step(self, command: np.ndarray, dt: float) -> None:
        wanted = np.clip(np.asarray(command, float) / self.suggested_actuators["maximum"], 0, 1.5)
        substeps = math.ceil(dt / SUBSTEP_S - 1e-9)
        for _ in range(substeps):
            self._drive += self._drive_rate(wanted) * (dt / substeps)
            self._rod.advance(self._load(self._drive * self._strength), dt / substeps)
            self._time_s += dt / substeps
            self._history.append((self._time_s, self._rod.sections()))
        while len(self._history) > 1 and self._history[1][0] <= self._time_s - CAMERA_DELAY_S + 1e-9:
            self._history.popleft()

    def frame(self) -> np.ndarray:
        return self._webcam.photograph(self._solids(*self._history[0][1]), self._time_s)

    def centre_line(self) -> np.ndarray:
        """The true centre line now, from base to tip, in the frame's pixels. For scoring alone."""
        return self.lens.project(subdivide(*self._rod.sections())[0])[0]

    @abstractmethod
    def _build(self, stiffness: float, tip_load: float) -> Rod: ...

    @abstractmethod
    def _drive_rate(self, wanted: np.ndarray) -> np.ndarray:
        """How fast the actuators move towards the command, in ranges a second."""

    @abstractmethod
    def _load(self, drive: np.ndarray) -> np.ndarray:
        """The torques and the force (links, 3) on each joint."""

    @abstractmethod
    def _solids(self, centres: np.ndarray, orientations: np.ndarray) -> Solids: ...

    @abstractmethod
    def _scenery(self) -> np.ndarray: ...


def subdivide(centres: np.ndarray, orientations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add a section in the middle of each link, on the cubic through its ends."""
    chords = np.linalg.norm(np.diff(centres, axis=0), axis=1, keepdims=True)
    middles = (centres[:-1] + centres[1:]) / 2 - chords * np.diff(orientations[:, :, 2], axis=0) / 8
    mean = orientations[:-1] + orientations[1:]
    fine_centres, fine_orientations = np.repeat(centres, 2, axis=0)[:-1], np.repeat(orientations, 2, axis=0)[:-1]
    fine_centres[1::2] = middles
    fine_orientations[1::2] = mean / np.linalg.norm(mean, axis=1, keepdims=True)
    return fine_centres, fine_orientations


def pushing_at(angles_deg: np.ndarray) -> np.ndarray:
    """Joint loads (3, actuators) of a unit push along the rod, a unit distance from its axis at each angle."""
    angles = np.radians(angles_deg)
    return np.stack([np.sin(angles), -np.cos(angles), np.ones_like(angles)])
