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
ON_TARGET_PX = 1.5  # nothing winds up this near the target
SETTLED_S = 1.5
FALLEN = 0.5  # friction and creep keep a vented arm from coming all the way back to its first picture

# Sweeps are shares of a channel's range. A small one may hide in friction or slack, so it counts only in a
# run in which nothing has moved at all, and must last longer.
LARGE_SWEEP = 0.5
SMALL_SWEEP = 0.15
SMALL_SWEEP_PATIENCE = 4.0


def glimpse(view: np.ndarray) -> np.ndarray:
    return cv2.resize(view, (GLIMPSE_PX, GLIMPSE_PX), interpolation=cv2.INTER_AREA)


def changed_area(before: np.ndarray, after: np.ndarray) -> int:
    """How many values of two glimpses differ by more than noise and a change of light explain."""
    gain = (sum(cv2.mean(after)) + 1) / (sum(cv2.mean(before)) + 1)
    difference = cv2.absdiff(cv2.convertScaleAbs(before, alpha=gain), after).ravel()
    sample = np.sort(difference[::23], kind="stable")
    clipping = 255 * abs(gain - 1)  # white does not brighten with the rest
    threshold = min(CHANGE_FLOOR + NOISE_MARGIN * float(sample[len(sample) // 2]) + clipping, PLAIN)
    return int(np.count_nonzero(difference > int(threshold)))


def has_moved(before: np.ndarray, after: np.ndarray) -> bool:
    return changed_area(before, after) > 0


class ResponseGuard:
    """Stops a run whose commands have swept far while the picture stood still, or are high while it shows rest.

    It needs no model. A still picture alone is never a fault, nor is a still command.
    """

    def __init__(self, limits: Limits, patience_s: float, starts_at_rest: bool) -> None:
        self._live = limits.span > 0
        self._span = limits.span[self._live]
        self._rest = self._lowest = self._highest = limits.rest[self._live]
        self._patience_s, self._starts_at_rest = patience_s, starts_at_rest
        self._first = self._still = np.empty(0)  # the run's first picture, and the one when the arm last moved
        self._ever_moved = False
        self._target: np.ndarray | None = None
        self._settled_area = 0  # how far from the first picture the arm has settled, under this target
        self._looked_s = self._stirred_s = -np.inf
        self._since_s: dict[str, float] = {}

    def check(self, tick: Tick) -> None:
        if tick.time_s - self._looked_s < LOOK_EVERY_S or not self._span.size:
            return
        self._looked_s = tick.time_s
        picture, command = glimpse(tick.view), tick.command[self._live]
        if not self._first.size:
            self._first = self._still = picture
        if tick.target is not self._target:
            self._target, self._settled_area, self._stirred_s = tick.target, 0, tick.time_s
        moved = has_moved(self._still, picture)
        if moved:
            self._ever_moved, self._stirred_s = True, tick.time_s
        if moved or _error_px(tick) < ON_TARGET_PX:
            self._still, self._lowest, self._highest = picture, command, command
        self._lowest, self._highest = np.minimum(self._lowest, command), np.maximum(self._highest, command)
        sweeps = np.sort((self._highest - self._lowest) / self._span)
        # Feedback winds up through any one channel. Without it, a dead channel or two is for training to report.
        sweep = sweeps[-1] if tick.target is not None else sweeps[(len(sweeps) - 1) // 2]
        for sign, present, patience_s in (
            ("large", sweep >= LARGE_SWEEP, self._patience_s),
            ("small", sweep >= SMALL_SWEEP and not self._ever_moved, SMALL_SWEEP_PATIENCE * self._patience_s),
            ("fallen", tick.target is not None and self._has_fallen(tick, picture, command), self._patience_s),
        ):
            if not present:
                self._since_s.pop(sign, None)
            elif tick.time_s - self._since_s.setdefault(sign, tick.time_s) >= patience_s and not _shows_target(tick):
                raise RigError(
                    "The arm does not respond to its commands, so it was brought to rest: check the air supply, "
                    "the tubes, that nothing blocks the arm, and that the camera sees it and has not frozen."
                )

    def _has_fallen(self, tick: Tick, picture: np.ndarray, command: np.ndarray) -> bool:
        """When the air fails in mid-run the commands wind up while the arm is still falling, and then hold."""
        area, on_target = changed_area(self._first, picture), _error_px(tick) < ON_TARGET_PX
        if on_target or (not self._settled_area and self._looked_s - self._stirred_s >= SETTLED_S):
            self._settled_area = area
        seen = np.isfinite(_error_px(tick))  # a box that hides the arm also takes some of the change away
        at_rest = (seen and area < FALLEN * self._settled_area) or (self._starts_at_rest and not area)
        return at_rest and not on_target and np.max(np.abs(command - self._rest) / self._span) >= LARGE_SWEEP


def _error_px(tick: Tick) -> float:
    """Infinite if the arm is hidden, or the method cannot tell."""
    return tick.measures.get("shape_error_px", np.inf)


def _shows_target(tick: Tick) -> bool:
    """For the methods that do not say how near they are."""
    return tick.target is not None and not has_moved(glimpse(tick.target), glimpse(tick.view))
