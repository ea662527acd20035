"""The time that training may take, and what it says of its progress."""

import time
from collections.abc import Callable
from dataclasses import dataclass

TELL_EVERY_S = 0.2


@dataclass(frozen=True)
class TrainingProgress:
    stage: str
    fraction: float
    seconds_left: float
    loss: float | None = None


class Budget:
    def __init__(
        self,
        seconds: float,
        listener: Callable[[TrainingProgress], None] | None = None,
        is_stopped: Callable[[], bool] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._seconds, self._listener, self._is_stopped, self._clock = seconds, listener, is_stopped, clock
        self._began, self._told = clock(), ("", 0.0)

    @property
    def stopped(self) -> bool:
        return self._is_stopped is not None and self._is_stopped()

    @property
    def used_s(self) -> float:
        return self._clock() - self._began

    @property
    def left_s(self) -> float:
        return 0.0 if self.stopped else max(0.0, self._seconds - self.used_s)

    def tell(self, stage: str, work_done: float, loss: float | None = None) -> None:
        """Training ends when its work is done or its time is up, so whichever is further along counts."""
        used_s = self.used_s
        if self._listener and (stage != self._told[0] or used_s - self._told[1] > TELL_EVERY_S):
            self._told = stage, used_s
            fraction = min(1.0, max(work_done, used_s / self._seconds, 1e-6))
            left_s = min(self.left_s, used_s * (1 - fraction) / fraction) if work_done else self.left_s
            self._listener(TrainingProgress(stage, fraction, left_s, loss))
