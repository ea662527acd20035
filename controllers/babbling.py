"""Motor babbling: random, smooth motion that shows the camera what each channel does."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.recording import read_details
from shapepilot.hardware.rig import Rig

MAX_MINUTES = 24 * 60
OVERSIZE = 0.15  # goals come from a box this much too large and are clipped, so that the limits are visited
GENTLE_START_S = 30.0
LONG_HOLD_DWELLS, GOALS_PER_LONG_HOLD = 4, 25  # creep shows only in a hold that outlasts the lag


@dataclass(frozen=True)
class BabblePlan:
    minutes: float = 5.0
    amplitude: float = 1.0  # share of the way from rest to the limits
    dwell_s: float = 1.5  # the usual time from one goal to the next
    seed: int = 0
    gentle: bool = False  # grow the amplitude over the first half minute
    paper: bool = False  # the paper's babbling: a goal every 5 s, reached along a sigmoid

    def __post_init__(self) -> None:
        if not 0 < self.minutes <= MAX_MINUTES:
            raise RigError(
                f"Babbling cannot last {self.minutes:g} minutes: give more than 0 and at most {MAX_MINUTES}."
            )
        if not 0 < self.amplitude <= 1:
            raise RigError(f"An amplitude of {self.amplitude:g} is not a share of the range: give above 0, up to 1.")
        if not 0.2 <= self.dwell_s <= 60:
            raise RigError(f"A dwell of {self.dwell_s:g} s is out of range: give 0.2 to 60 s.")
        if self.seed < 0:
            raise RigError("The seed is negative: give 0 or more.")


def babbling_runs(rig: Rig) -> int:
    """How often the rig has babbled. As a seed, it gives each new run new motion."""
    return sum(read_details(path)["kind"] == "babble" for path in rig.recordings.glob("*_babble.mcap"))


class Babble:
    def __init__(self, limits: Limits, plan: BabblePlan) -> None:
        self.details: dict[str, Any] = {"kind": "babble", "plan": asdict(plan)}
        self._limits, self._plan = limits, plan
        self._random = np.random.default_rng(plan.seed)
        self._origin = self._goal = limits.rest
        self._began_s, self._ramp_s, self._next_s = 0.0, 1.0, 0.0
        self._goals = 0

    def decide(self, observation: Observation) -> Decision | None:
        now, plan = observation.time_s, self._plan
        progress = now / (60 * plan.minutes)
        if progress >= 1 - 1e-9:
            return None
        if now >= self._next_s:
            self._choose_goal(now)
        if plan.paper:
            share = 1 / (1 + np.exp(-3 * (now - self._began_s - 2)))
        else:
            share = 0.5 - 0.5 * np.cos(np.pi * min(1.0, (now - self._began_s) / self._ramp_s))
        wanted = self._origin + share * (self._goal - self._origin)
        amplitude = plan.amplitude * (min(1.0, 0.2 + 0.8 * now / GENTLE_START_S) if plan.gentle else 1.0)
        return Decision(self._limits.rest + amplitude * (wanted - self._limits.rest), {"progress": progress})

    def _choose_goal(self, now: float) -> None:
        margin = 0.0 if self._plan.paper else OVERSIZE / 2
        share = np.clip(self._random.uniform(-margin, 1 + margin, len(self._goal)), 0, 1)
        self._origin, self._goal = self._goal, self._limits.minimum + share * self._limits.span
        # Varied ramps and holds let training tell lag from hysteresis.
        length_s = 5.0 if self._plan.paper else self._plan.dwell_s * self._random.uniform(0.5, 1.5)
        self._began_s, self._next_s = now, now + length_s
        self._ramp_s = length_s * self._random.uniform(0.2, 0.8)
        self._goals += 1
        if self._goals % GOALS_PER_LONG_HOLD == 0 and not self._plan.paper:
            self._next_s += LONG_HOLD_DWELLS * self._plan.dwell_s
