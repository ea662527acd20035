"""What a training run yields: the model's numbers, and how it did on frames that it never saw."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Lesson:
    verdict: str
    usable: bool
    views: np.ndarray  # held-out frames for the contact sheet
    tensors: dict[str, np.ndarray] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    discs: np.ndarray | None = None  # what was found in `views`
    losses: list[float] = field(default_factory=list)
    errors: np.ndarray | None = None  # one a held-out frame
    error_name: str = ""
    effects_px: np.ndarray | None = None  # how far each channel's whole range moves the arm
