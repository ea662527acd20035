"""Noticing that the arm does not follow its commands: no air, a leak, a blocked arm or a camera that looks away."""

import cv2
import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.recording import Tick

LOOK_EVERY_S = 0.29  # every third tick at 10 Hz
GLIMPSE_PX = 64
CHANGE_FLOOR = 10.0  # grey levels; compression and shading stay under this
NOISE_MARGIN = 8.0  # times the median difference, which is 5.4 standard deviations of the noise
PLAIN = 60.0  # grey levels that no noise explains, however much of the picture differs
EXPLAINED_PX = 1.5  # an arm this near its target, or to where its model puts it, is responding

# Sweeps are shares of a channel's range. A small one may hide in friction or slack, so it counts only in a
# run in which nothing has moved at all, and must last longer.
LARGE_SWEEP = 0.5
SMALL_SWEEP = 0.15
SMALL_SWEEP_PATIENCE = 4.0


def glimpse(view: np.ndarray) -> np.ndarray:
    return cv2.resize(view, (GLIMPSE_PX, GLIMPSE_PX), interpolation=cv2.INTER_AREA)


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two glimpses differ anywhere by more than noise and a change of light explain."""
    gain = (sum(cv2.mean(after)) + 1) / (sum(cv2.mean(before)) + 1)
    difference = cv2.absdiff(cv2.convertScaleAbs(before, alpha=gain), after).ravel()
    sample = np.sort(difference[::23], kind="stable")
    clipping = 255 * abs(gain - 1)  # white does not brighten with the rest
    return bool(difference.max() > min(CHANGE_FLOOR + NOISE_MARGIN * float(sample[len(sample) // 2]) + clipping, PLAIN))


class ResponseGuard:
    """Stops a run whose commands have swept far while the picture has stood still.

    It needs no model. A still picture alone is never a fault, nor is a still command.
    """

    def __init__(self, limits: Limits, patience_s: float, starts_at_rest: bool) -> None:
        self._live = limits.span > 0
        self._span = limits.span[self._live]
        self._rest = self._lowest = self._highest = limits.rest[self._live]
        self._patience_s, self._starts_at_rest = patience_s, starts_at_rest
        self._still: np.ndarray | None = None  # the picture when the arm last moved
        self._at_rest: np.ndarray | None = None
        self._ever_moved = False
        self._looked_s = -np.inf
        self._since_s: dict[str, float] = {}

    def check(self, tick: Tick) -> None:
        if tick.time_s - self._looked_s < LOOK_EVERY_S or not self._span.size:
            return
        self._looked_s = tick.time_s
        picture, command = glimpse(tick.view), tick.command[self._live]
        if self._still is None:
            self._still, self._at_rest = picture, picture if self._starts_at_rest else None
        elif has_moved(self._still, picture):
            self._ever_moved = True
            self._begin_again(picture, command)
        elif _is_explained(tick):
            self._begin_again(picture, command)
        else:
            self._weigh(tick, picture, command)

    def _begin_again(self, picture: np.ndarray, command: np.ndarray) -> None:
        self._still, self._lowest, self._highest = picture, command, command
        self._since_s.clear()

    def _weigh(self, tick: Tick, picture: np.ndarray, command: np.ndarray) -> None:
        self._lowest, self._highest = np.minimum(self._lowest, command), np.maximum(self._highest, command)
        sweeps = np.sort((self._highest - self._lowest) / self._span)
        # Feedback winds up through any one channel. Without it, a dead channel or two is for training to report.
        sweep = sweeps[-1] if tick.target is not None else sweeps[(len(sweeps) - 1) // 2]
        # When the air fails in mid-run the commands wind up while the arm is still falling, and then hold.
        fallen = (
            tick.target is not None
            and self._at_rest is not None
            and np.max(np.abs(command - self._rest) / self._span) >= LARGE_SWEEP
            and not has_moved(self._at_rest, picture)
        )
        for sign, present, patience_s in (
            ("large", sweep >= LARGE_SWEEP, self._patience_s),
            ("small", sweep >= SMALL_SWEEP and not self._ever_moved, SMALL_SWEEP_PATIENCE * self._patience_s),
            ("fallen", fallen, self._patience_s),
        ):
            if not present:
                self._since_s.pop(sign, None)
            elif tick.time_s - self._since_s.setdefault(sign, tick.time_s) >= patience_s:
                if tick.target is not None and not has_moved(glimpse(tick.target[..., :3]), picture):
                    self._begin_again(picture, command)  # on target, by a method that does not say so
                    return
                raise RigError(
                    "The arm does not respond to its commands, so it was brought to rest: check the air supply, "
                    "the tubes, that nothing blocks the arm, and that the camera sees it and has not frozen."
                )


def _is_explained(tick: Tick) -> bool:
    return any(tick.measures.get(name, np.inf) < EXPLAINED_PX for name in ("shape_error_px", "model_error_px"))
