"""Moving one channel a little, to see that the arm follows and how soon the picture shows it."""

import threading
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation, run_loop
from shapepilot.controllers.response import glimpse, has_moved
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.plant import Plant
from shapepilot.hardware.rig import Rig

SHARE = 0.4  # of the way from rest to the farther limit: past friction, well short of harm
SHOWN_S = 1.0  # long enough for the operator to see it too
GIVE_UP_S = 3.0
STILL_S = 0.6
MAX_SETTLING_S = 6.0

_Script = Generator[np.ndarray, Observation, Any]


class Nudge:
    """`delays_s` gains each channel in turn: the time until the picture changed, or None if it never did."""

    def __init__(self, limits: Limits, channels: Iterable[int]) -> None:
        self.details: dict[str, Any] = {"kind": "nudge"}
        self.delays_s: dict[int, float | None] = {}
        self._limits = limits
        self._script = self._nudge_each(channels)
        next(self._script)

    def decide(self, observation: Observation) -> Decision | None:
        try:
            return Decision(self._script.send(observation))
        except StopIteration:
            return None

    def _nudge_each(self, channels: Iterable[int]) -> _Script:
        rest, low, high = self._limits.rest, self._limits.minimum, self._limits.maximum
        reach = np.where(high - rest >= rest - low, high, low) - rest
        for channel in channels:
            before = yield from self._settle()
            command = rest + SHARE * reach * (np.arange(len(rest)) == channel)
            picture, delay_s, now = glimpse(before.view), None, before
            while now.time_s - before.time_s < (GIVE_UP_S if delay_s is None else SHOWN_S):
                now = yield command
                if delay_s is None and has_moved(picture, glimpse(now.view)):
                    delay_s = max(0.0, now.time_s - now.frame_age_s - before.time_s)
            self.delays_s[channel] = delay_s

    def _settle(self) -> _Script:
        first = now = moved = yield self._limits.rest
        while now.time_s - moved.time_s < STILL_S and now.time_s - first.time_s < MAX_SETTLING_S:
            now = yield self._limits.rest
            if has_moved(glimpse(moved.view), glimpse(now.view)):
                moved = now
        return now


def nudge(rig: Rig, plant: Plant, channels: Iterable[int], stop: threading.Event) -> dict[int, float | None]:
    policy = Nudge(rig.limits, channels)
    run_loop(rig, plant, policy, record=not plant.simulated, stop=stop)
    return policy.delays_s


def live_channels(rig: Rig) -> list[int]:
    """Those whose limits leave them room to move."""
    return np.flatnonzero(rig.limits.span > 0).tolist()
