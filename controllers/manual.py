"""Moving the arm without a model: by hand, or in a slow sway that shows a simulated arm is alive."""

from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.hardware.limits import Limits


class Manual:
    """Holds whatever `set` last asked for, which may be called from any thread."""

    def __init__(self, command: np.ndarray) -> None:
        self.details: dict[str, Any] = {"kind": "manual"}
        self.command = command.copy()

    def set(self, channel: int, value: float) -> None:
        self.command = np.where(np.arange(len(self.command)) == channel, value, self.command)

    def decide(self, observation: Observation) -> Decision:
        return Decision(self.command)


class Sway:
    PERIOD_S = 9.0
    AMPLITUDE = 0.5

    def __init__(self, limits: Limits) -> None:
        self.details: dict[str, Any] = {"kind": "sway"}
        self._limits = limits
        # Periods that share no small multiple, so that the motion does not visibly repeat.
        self._rates = 2 * np.pi / self.PERIOD_S * (0.6 + (np.arange(len(limits.rest)) * 0.618) % 1)

    def decide(self, observation: Observation) -> Decision:
        share = self.AMPLITUDE * (1 - np.cos(self._rates * observation.time_s)) / 2
        return Decision(self._limits.rest + share * (self._limits.maximum - self._limits.rest))
