"""How well a recorded run kept to its deadlines."""

from dataclasses import dataclass

import numpy as np

ON_TIME_S = 0.005


@dataclass(frozen=True)
class Timing:
    rate_hz: float  # as asked for
    held_hz: float
    seconds: float
    ticks: int
    on_time: float  # the share that began within 5 ms of their deadline
    missed: int  # a whole period late, or more
    median_late_ms: float
    p99_late_ms: float
    worst_late_ms: float

    @classmethod
    def of(cls, rate_hz: float, late_s: np.ndarray, seconds: float) -> "Timing":
        median, p99, worst = (1000 * np.percentile(late_s, [50, 99, 100])).tolist()
        on_time, missed = float(np.mean(late_s <= ON_TIME_S)), int(np.sum(late_s >= 1 / rate_hz))
        return cls(rate_hz, len(late_s) / seconds, seconds, len(late_s), on_time, missed, median, p99, worst)

    def __str__(self) -> str:
        return (
            f"{self.rate_hz:g} Hz: held {self.held_hz:.2f} Hz for {self.seconds:.0f} s. {self.on_time:.2%} of "
            f"{self.ticks} ticks began within {1000 * ON_TIME_S:g} ms of their deadline, and {self.missed} were "
            f"missed. Lateness: median {self.median_late_ms:.2f} ms, 99th percentile {self.p99_late_ms:.2f} ms, "
            f"worst {self.worst_late_ms:.1f} ms."
        )
