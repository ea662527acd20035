"""Moving the arm without a model: by hand, in turn with reaching, or in a sway that shows it is alive."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation, Policy
from shapepilot.hardware.limits import Limits


class Manual:
    """Holds whatever `set` last asked for, which may be called from any thread.

    `details` name the model that may take the run over.
    """

    def __init__(self, command: np.ndarray, details: dict[str, Any] | None = None) -> None:
        self.details: dict[str, Any] = {**(details or {}), "kind": "manual"}
        self.command = command.copy()

    def set(self, channel: int, value: float) -> None:
        self.command = np.where(np.arange(len(self.command)) == channel, value, self.command)

    def decide(self, observation: Observation) -> Decision:
        return Decision(self.command)


class Relay:
    """One run whose `policy` may be replaced from any thread. Each policy's clock starts at zero."""

    def __init__(self, policy: Policy) -> None:
        self.details = policy.details
        self.policy = self._deciding = policy
        self._began_s = 0.0

    def can_record(self, policy: Policy) -> bool:
        """Whether what the recording says of the run, such as its model, holds for this policy too."""
        return all(key == "kind" or self.details.get(key) == value for key, value in policy.details.items())

    def decide(self, observation: Observation) -> Decision | None:
        if (policy := self.policy) is not self._deciding:
            self._deciding, self._began_s = policy, observation.time_s
        return policy.decide(replace(observation, time_s=observation.time_s - self._began_s))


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
