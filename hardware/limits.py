"""The limits that every command passes on its way to the valves."""

from dataclasses import dataclass

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import Actuators


@dataclass(frozen=True)
class Limits:
    """One value a channel, in the rig's unit."""

    minimum: np.ndarray
    maximum: np.ndarray
    rest: np.ndarray
    rate_per_s: np.ndarray

    @classmethod
    def of(cls, actuators: Actuators) -> "Limits":
        low, high, rest = (
            np.full(actuators.channels, value, float)
            for value in (actuators.minimum, actuators.maximum, actuators.rest)
        )
        return cls(low, high, np.clip(rest, low, high), (high - low) / actuators.full_range_s)

    @property
    def span(self) -> np.ndarray:
        return self.maximum - self.minimum

    def apply(self, wanted: np.ndarray, previous: np.ndarray, dt: float) -> np.ndarray:
        """The nearest command to `wanted` that may follow `previous` after `dt` seconds."""
        if np.shape(wanted) != self.rest.shape or not np.isfinite(wanted).all():
            raise RigError(
                f"The controller did not give {len(self.rest)} finite numbers, so the arm was stopped: train again."
            )
        step = self.rate_per_s * dt
        return np.clip(np.clip(wanted, previous - step, previous + step), self.minimum, self.maximum)
