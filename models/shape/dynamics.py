"""From commands to the actuators' state: two lags, hysteresis, creep and a delay.

Commands and states are shares of each channel's range. Hysteresis is a bank of play operators, since no
linear filter can represent it.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapepilot.models.compiling import kernel

PLAYS = np.array([0.02, 0.05, 0.1, 0.2])
CREEP, CREEP_S = 3, 4.0  # its place among the parameters, and its time
# A channel's parameters: the lag when rising, when falling and of the body (s), the creep's share, each play's share.
TYPICAL = np.array([0.3, 0.3, 0.04, 0.0, 0.0, 0.0, 0.0, 0.0])
LOWEST = np.array([0.01, 0.01, 0.005, 0.0, 0.0, 0.0, 0.0, 0.0])
HIGHEST = np.array([5.0, 5.0, 1.0, 0.4, 0.9, 0.9, 0.9, 0.5])
MAX_DELAY_S = 1.0
# A channel's memory: the state, the first lag, the creep, each play.
MEMORY = 3 + len(PLAYS)
_SUBSTEP_S = 0.026


@dataclass(frozen=True)
class Dynamics:
    parameters: np.ndarray  # (channels, 8)
    delay_s: float  # from the state to its picture

    @classmethod
    def typical(cls, channels: int) -> "Dynamics":
        return cls(np.tile(TYPICAL, (channels, 1)), 0.05)

    @cached_property
    def slowest_s(self) -> float:
        return float(self.parameters[:, :2].mean(axis=0).max() + self.parameters[:, 2].mean())

    def settled(self, command: np.ndarray) -> np.ndarray:
        """The memory (channels, MEMORY) of an arm that has long been held at `command`. Column 0 is the state."""
        return np.repeat(np.asarray(command, float)[:, None], MEMORY, axis=1)

    def advance(self, memory: np.ndarray, command: np.ndarray, dt: float) -> None:
        _advance(self.parameters, memory, command, dt)

    def states(self, times_s: np.ndarray, commands: np.ndarray, frame_times_s: np.ndarray) -> np.ndarray:
        """The state that each frame shows, when each command is held from its time until the next one's."""
        at_ticks = _run(self.parameters, self.settled(commands[0]), times_s, commands)
        return np.stack([np.interp(frame_times_s - self.delay_s, times_s, each) for each in at_ticks.T], axis=1)

    def command_for(
        self, memory: np.ndarray, goal: np.ndarray, horizon_s: float, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """The command within the limits that, if held, brings the state to `goal` in `horizon_s`."""
        return _invert(self.parameters, memory, goal, horizon_s, low, high)


@kernel(fastmath=True)
def _advance_channel(parameters: np.ndarray, memory: np.ndarray, command: float, dt: float) -> None:
    substeps = min(40, int(dt / _SUBSTEP_S) + 1)
    dt /= substeps
    first = 1 - math.exp(-dt / (parameters[0] if command > memory[1] else parameters[1]))
    second, creep = 1 - math.exp(-dt / parameters[2]), 1 - math.exp(-dt / CREEP_S)
    shares = 1e-9
    for k in range(len(PLAYS)):
        shares += parameters[4 + k]
    for _ in range(substeps):
        memory[1] += first * (command - memory[1])
        # Creep acts before friction: an arm that is held still goes on relaxing, while its friction stays as it is.
        memory[2] += creep * (memory[1] - memory[2])
        held = pushed = memory[1] + parameters[CREEP] * (memory[2] - memory[1])
        for k in range(len(PLAYS)):
            memory[3 + k] = min(pushed + PLAYS[k], max(pushed - PLAYS[k], memory[3 + k]))
            held += parameters[4 + k] / max(1.0, shares) * (memory[3 + k] - pushed)
        memory[0] += second * (held - memory[0])


@kernel()
def _advance(parameters: np.ndarray, memory: np.ndarray, command: np.ndarray, dt: float) -> None:
    for channel in range(len(command)):
        _advance_channel(parameters[channel], memory[channel], command[channel], dt)


@kernel()
def _run(parameters: np.ndarray, memory: np.ndarray, times_s: np.ndarray, commands: np.ndarray) -> np.ndarray:
    states = np.empty(commands.shape)
    for tick in range(len(commands)):
        if tick:
            _advance(parameters, memory, commands[tick - 1], times_s[tick] - times_s[tick - 1])
        for channel in range(commands.shape[1]):
            states[tick, channel] = memory[channel, 0]
    return states


@kernel()
def _invert(
    parameters: np.ndarray, memory: np.ndarray, goal: np.ndarray, horizon_s: float, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    command = np.empty(len(goal))
    for channel in range(len(goal)):
        below, above = low[channel], high[channel]
        for _ in range(16):  # the state rises with the command, so bisect
            command[channel] = (below + above) / 2
            future = memory[channel].copy()
            _advance_channel(parameters[channel], future, command[channel], horizon_s)
            if future[0] < goal[channel]:
                below = command[channel]
            else:
                above = command[channel]
    return command
