"""What every method of shape control offers, so that they can stand in for one another."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.store import Range
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import flatten
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.view import resize, to_view
from shapepilot.models.shape.discs import DISCS, gap_px
from shapepilot.models.shape.ik import Term
from shapepilot.models.shape.roadmap import KeepOut
from shapepilot.models.shape.scene import Scene

PROPORTION_TOLERANCE = 0.025
REACHABLE_PX = 1.5  # mean distance from a target to the nearest shape


@dataclass(frozen=True, eq=False)
class Target:
    picture: np.ndarray  # BGR, at the view's size
    terms: list[Term] = field(default_factory=list)  # what the IK step is to meet
    discs: np.ndarray | None = None  # the shape that was asked for
    state: np.ndarray | None = None  # the state that comes nearest to it
    nearest: np.ndarray | None = None  # that state's discs
    reachable: bool = True
    keep_out: KeepOut | None = None  # put here by `Reach`, whose zones bind every target
    moving: bool = False  # it carries on from the last target, so the arm may lead it
    depth: str = ""  # "towards" or "away", where the other would fit too

    def miss_px(self, discs: np.ndarray) -> float:
        """The mean distance from a whole shape; for other targets, the distance from the term that is met worst."""
        if self.discs is not None:
            return gap_px(discs, self.discs)
        return max((float(np.linalg.norm(term.residuals(discs))) for term in self.terms), default=0.0) / DISCS**0.5


class Steering(Protocol):
    def step(self, observation: Observation, target: Target | None) -> Decision:
        """The wanted command, before the low-pass filter. It and the observation's are shares of the model's range."""


class Controller(ABC):
    method: ClassVar[str]
    filter_gain: ClassVar[float]

    def __init__(self, rig: Rig, name: str, scale: Range, scene: Scene) -> None:
        self.name, self.scale, self.scene = name, scale, scene
        self.template, self.pale_arm = scene.template, scene.pale_arm
        self.arm_width_px, self.base_px = 2 * scene.radius, (float(scene.base[0]), float(scene.base[1]))
        self.bounds = scale.share(rig.limits.minimum), scale.share(rig.limits.maximum)
        self.rest = scale.share(rig.limits.rest)
        self._view = rig.settings.view

    def read_target(self, picture: np.ndarray, frame_size: tuple[int, int] | None = None) -> Target:
        """From a BGR picture, or a BGRA one with the stroke in its alpha, of the crop's proportions or the frame's.

        `frame_size` is the camera's (width, height), needed only for a whole frame that has been scaled.
        """
        return self._read(self.fit_to_view(picture, frame_size))

    @abstractmethod
    def begin(self) -> Steering:
        """Steering for one run, which starts from rest."""

    @abstractmethod
    def _read(self, picture: np.ndarray) -> Target: ...

    def painted(self, cover: np.ndarray) -> np.ndarray:
        """The template, with the arm's colour wherever `cover` is 1."""
        return np.rint(self.template + cover[..., None] * (self.scene.colour - self.template)).astype(np.uint8)

    def fit_to_view(self, picture: np.ndarray, frame_size: tuple[int, int] | None = None) -> np.ndarray:
        height, width = self.template.shape[:2]
        size, crop = picture.shape[1::-1], self._view.crop
        readings = [resize(picture, (width, height))] if _alike(size, (width, height)) else []
        if crop is None and self._view.rotation:
            frame_size = (width, height) if self._view.rotation == 180 else (height, width)
        elif crop and frame_size is None and size[0] >= crop[0] + crop[2] and size[1] >= crop[1] + crop[3]:
            frame_size = size
        if frame_size and _alike(size, frame_size):
            readings.append(resize(to_view(resize(picture, frame_size), self._view), (width, height)))
        if not readings:
            raise RigError(
                f"The target is {size[0]}×{size[1]}, which has neither the frame's proportions nor the crop's "
                f"({width}:{height}): draw it on the template."
            )
        if picture.shape[2] == 4 and picture[..., 3].mean() > 127:  # a picture with holes, not a stroke on nothing
            readings = [flatten(reading, self.template) for reading in readings]
        # Where both would fit, the right one matches the background or, for a bare stroke, has it at the base.
        return min(readings, key=self._misfit)

    def _misfit(self, picture: np.ndarray) -> float:
        if picture.shape[2] == 3:
            return float(np.abs(picture - self.scene.background).mean())
        inked = np.argwhere(picture[..., 3] > 32)[:, ::-1]
        return float(np.linalg.norm(inked - self.scene.base, axis=1).min(initial=np.inf))


def _alike(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < PROPORTION_TOLERANCE
