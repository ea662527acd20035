"""Everything that local IK learns about one arm, and its form on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from shapepilot.models.shape import ik
from shapepilot.models.shape.dynamics import TYPICAL, Dynamics
from shapepilot.models.shape.encoder import Encoder
from shapepilot.models.shape.registration import Registration
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.self_model import BUILD, POSE, SelfModel
from shapepilot.models.shape.tip_gauge import TipGauge

LIBRARY_SIZE = 3000


@dataclass(frozen=True)
class Habits:
    """What was usual while the arm babbled."""

    lowest: np.ndarray  # state
    highest: np.ndarray
    mismatch: float  # between snapped discs and the picture, as a share of the arm's area
    grain: float  # the spread of grey levels inside the arm


@dataclass(frozen=True)
class ArmModel:
    scene: Scene
    self_model: SelfModel
    dynamics: Dynamics
    encoder: Encoder
    habits: Habits
    tip_gauge: TipGauge

    @cached_property
    def registration(self) -> Registration:
        return Registration(self.scene)

    @cached_property
    def library(self) -> tuple[np.ndarray, np.ndarray]:
        """States across the babbled range, and the discs predicted for them."""
        states = random_states(self.habits.lowest, self.habits.highest, LIBRARY_SIZE)
        return states, self.self_model.shapes(states)[0]

    def nearest_states(self, terms: Sequence[ik.Term], count: int) -> np.ndarray:
        states, shapes = self.library
        return states[np.argsort(ik.cost(terms, shapes))[:count]]

    def tensors(self) -> dict[str, np.ndarray]:
        tensors = {f"encoder.{name}": value for name, value in self.encoder.weights.items()}
        for part in ("scene", "self_model", "dynamics", "habits", "tip_gauge"):
            tensors |= tensors_of(part, getattr(self, part))
        return tensors

    @classmethod
    def from_tensors(cls, tensors: dict[str, np.ndarray]) -> "ArmModel":
        model = cls(
            Scene(**part_of("scene", tensors)),
            SelfModel(**part_of("self_model", tensors)),
            Dynamics(**part_of("dynamics", tensors)),
            Encoder(part_of("encoder", tensors)),
            Habits(**part_of("habits", tensors)),
            TipGauge(**part_of("tip_gauge", tensors)),
        )
        model._check_sizes()
        return model

    def _check_sizes(self) -> None:
        """Compiled code does not check its indices, so a file from someone else must not reach it unchecked."""
        channels, rod = len(self.habits.lowest), self.self_model
        sizes = [
            (self.habits.highest, (channels,)),
            (self.dynamics.parameters, (channels, len(TYPICAL))),
            (rod.hidden, (len(rod.hidden), channels + 1)),
            (rod.pairs, (len(rod.pairs), 2)),
            (rod.weights, (1 + channels + len(rod.pairs) + len(rod.hidden), POSE)),
            (rod.build, (BUILD,)),
            (rod.mount, (8,)),
        ]
        if any(array.shape != shape for array, shape in sizes) or not np.isin(rod.pairs, range(channels)).all():
            raise ValueError("The model's parts do not fit together.")


def random_states(lowest: np.ndarray, highest: np.ndarray, count: int) -> np.ndarray:
    shares = np.random.default_rng(0).uniform(-0.1, 1.1, (count, len(lowest))).clip(0, 1)
    return lowest + shares * (highest - lowest)


def tensors_of(part: str, value: Any) -> dict[str, np.ndarray]:
    return {f"{part}.{field.name}": np.array(getattr(value, field.name), order="C") for field in fields(value)}


def part_of(part: str, tensors: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        name.removeprefix(f"{part}."): value if value.ndim else value.item()
        for name, value in tensors.items()
        if name.startswith(f"{part}.")
    }
