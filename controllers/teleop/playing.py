"""Going through targets in turn, each for a fixed time or for a hold after it arrives."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Target
from shapepilot.controllers.shape.reaching import Reach
from shapepilot.controllers.teleop.goals import Programme
from shapepilot.controllers.teleop.resolving import Resolver
from shapepilot.hardware.errors import RigError
from shapepilot.models.errors import DataError
from shapepilot.models.shape.roadmap import KeepOut

MAX_TRAVEL_S = 20.0  # an arm that has not arrived by then is taken to have
BLIND_TRAVEL_S = 5.0  # the same, for the methods that cannot tell


@dataclass(frozen=True, eq=False)
class Leg:
    name: str
    target: Target
    seconds: float
    from_arrival: bool


def legs_of(
    programme: Programme,
    name: str,
    resolver: Resolver,
    keep_out: KeepOut | None,
    seconds: float,
    frame_size: tuple[int, int] | None = None,
) -> list[Leg]:
    """A target with no hold time is given `seconds` in all."""
    legs: list[Leg] = []
    for number, step in enumerate(programme.targets, 1):
        title = name if len(programme.targets) == 1 else f"{name}, target {number}"
        try:
            target = resolver.target(step, keep_out, frame_size=frame_size)
        except (DataError, RigError) as error:
            raise RigError(f"{title}: {error}") from None
        legs.append(Leg(title, target, seconds if step.hold_s is None else step.hold_s, step.hold_s is not None))
    return legs


def repeated(legs: Sequence[Leg], times: int | str) -> Iterator[Leg]:
    rounds = itertools.repeat(legs, times) if isinstance(times, int) else itertools.repeat(legs)
    return itertools.chain.from_iterable(rounds if legs else ())


class Player(Reach):
    """After the last leg it comes home. Aiming it by hand drops the legs that are left."""

    _legs: Iterator[Leg] | None = None
    _playing: Iterator[Leg] | None = None
    _began_s = _ends_s = 0.0
    leg: Leg | None = None
    begun = 0  # how many legs, in this run

    @property
    def playing(self) -> bool:
        return self._legs is not None and not self.homing

    def play(self, legs: Iterable[Leg]) -> None:
        self._legs = iter(legs)

    def aim(self, target: Target) -> None:
        self._legs = None
        super().aim(target)

    def decide(self, observation: Observation) -> Decision | None:
        legs, now = self._legs, observation.time_s
        if legs is None or self.homing:
            self.leg = None
            return super().decide(observation)
        if legs is not self._playing:
            self._playing, self._ends_s = legs, now
        elif self.leg and self.leg.from_arrival and self._has_arrived(now):
            self._ends_s = min(self._ends_s, now + self.leg.seconds)
        if now >= self._ends_s - 1e-9:
            self._begin(next(legs, None), now)
        return super().decide(observation)

    def _has_arrived(self, now: float) -> bool:
        return self.arrived or now - self._began_s >= (MAX_TRAVEL_S if self.local else BLIND_TRAVEL_S)

    def _begin(self, leg: Leg | None, now: float) -> None:
        self.leg, self._began_s = leg, now
        if leg is None:
            self.come_home()
        else:
            self.begun += 1
            self._ends_s = float("inf") if leg.from_arrival else self._ends_s + leg.seconds
            super().aim(leg.target)
