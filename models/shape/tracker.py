"""Following the arm from frame to frame, and learning how it differs from the self-model today."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import DISCS, smooth_modes
from shapepilot.models.shape.locating import MODEL_ERROR, slide_onto, valley_steps
from shapepilot.models.shape.snapping import Sight, Snap

SURPRISE = 0.03  # how far the state may be from its prediction, as a share of the range
STEADINESS = 300.0  # keeps the offset as it was, against squared pixels summed over the discs
# Each frame the offset and the bias fade by these shares, and the picture restores what it can vouch for.
# Without that they drift wherever the picture says nothing.
OFFSET_FADE, BIAS_FADE = 0.2, 0.3
SOFTNESS_GAIN = 0.3
MAX_BIAS_PX = np.array([3.0, 3.0, 0.5])
MIN_VISIBLE = 0.15
ODD_OFFSET = 0.15  # beyond what softness explains
DOUBT = 1.3  # times the usual mismatch
_ANYTHING = smooth_modes(2.0, 0.3)


@dataclass(frozen=True)
class Seen:
    discs: np.ndarray
    visible: float  # the share of the outline that could be judged


class Tracker:
    """Keeps `seen = self_model(state + offset) + bias`: the offset takes what it can, and the bias the rest."""

    def __init__(self, model: ArmModel) -> None:
        self._model = model
        channels = len(model.habits.lowest)
        self.offset, self.bias = np.zeros(channels), np.zeros((DISCS, 3))
        self._rest: np.ndarray | None = None
        self._softness, self._tries = 0.0, 0
        self._bounds = np.full(channels, -0.6), np.full(channels, 1.6)

    def expect(self, state: np.ndarray) -> np.ndarray:
        """Where the discs should be, if the commands have brought the actuators to `state`."""
        self._state = state
        if self._rest is None:
            self._rest = state
        # The part of the offset that a softer or stiffer arm would explain does not fade.
        effort = state - self._rest
        self._softness += SOFTNESS_GAIN * (self.offset - self._softness * effort) @ effort / (effort @ effort + 0.3)
        self._likely_offset = self._softness * effort
        self._offset = self.offset + OFFSET_FADE * (self._likely_offset - self.offset)
        discs, self._cap, self._jacobian, self._facing, _ = self._model.self_model.linearise(state + self._offset)
        self._expected = discs + (1 - BIAS_FADE) * self.bias
        return self._expected

    def motion_px(self, change: np.ndarray) -> float:
        """How far a change of state would move the discs from here, as a root mean square."""
        return float(np.linalg.norm(self._jacobian @ change)) / DISCS**0.5

    def observe(self, sight: Sight) -> Seen | None:
        """Snap to the picture from the last expectation; None if too little of the arm shows."""
        modes = np.hstack([SURPRISE * self._jacobian, MODEL_ERROR])
        snap, steps = sight.snap(self._expected, self._cap, modes, 4, reach_px=3.5), 1
        if not self._fits(snap, sight):
            snap, steps = self._recover(sight, snap, modes), 4
        snap = self._try_elsewhere(sight, snap)
        visible = float(snap.visible.mean())
        inside_px = visible * 2 * snap.discs[:, 2].mean() * DISCS * np.linalg.norm(snap.discs[1] - snap.discs[0])
        if visible < MIN_VISIBLE or snap.missing_px > 0.5 * inside_px or sight.area_px - snap.stray_px < 15:
            return None
        weights = ik.LINE_AND_WIDTH * np.sqrt(0.05 + 0.95 * snap.visible)[:, None]
        state = ik.solve(
            self._model.self_model,
            [ik.MatchDiscs(snap.discs, weights)],
            self._state + self._offset,
            self._bounds,
            steps,
            pull=STEADINESS,
            facing=self._model.tip_gauge.read(sight, snap.discs, self._cap, self._facing),
        )
        self.offset = state - self._state
        self.bias = (snap.discs - self._model.self_model.shapes(state[None])[0][0]) * snap.visible[:, None]
        self.bias = np.clip(self.bias, -MAX_BIAS_PX, MAX_BIAS_PX)
        return Seen(snap.discs, visible)

    def _fits(self, snap: Snap, sight: Sight) -> bool:
        return snap.mismatch_px < (2 * self._model.habits.mismatch + 0.03) * sight.area_px + 5

    def _try_elsewhere(self, sight: Sight, snap: Snap) -> Snap:
        """One other state a frame, in case the tracker has settled on the wrong one of two look-alikes.

        Towards and away are such a pair, and steering by the wrong one pushes the arm ever further.
        """
        doubtful = snap.mismatch_px > DOUBT * self._model.habits.mismatch * sight.area_px + 2
        oddness = np.abs(self._offset - self._likely_offset).max()
        if not doubtful and oddness < ODD_OFFSET:
            return snap
        offsets = [self._likely_offset]
        for step in valley_steps(self._jacobian) if doubtful else []:
            offsets += [self._offset + step, self._likely_offset]
        self._tries += 1
        start = np.clip(self._state + offsets[self._tries % len(offsets)], *self._bounds)
        state = slide_onto(self._model, sight, start, self._bounds, 4).state
        discs, cap, jacobian, facing, _ = self._model.self_model.linearise(state)
        other = sight.snap(discs, cap, np.hstack([SURPRISE * jacobian, MODEL_ERROR]), 3)
        # A state that the commands make much likelier need only fit as well; any other, clearly better.
        likelier = np.abs(state - self._state - self._likely_offset).max() < oddness - ODD_OFFSET / 2
        if other.mismatch_px > (snap.mismatch_px + 0.5 if likelier else 0.8 * snap.mismatch_px - 1):
            return snap
        self._offset, self._cap, self._facing = state - self._state, cap, facing
        return other

    def _recover(self, sight: Sight, snap: Snap, modes: np.ndarray) -> Snap:
        """Look further afield, and ask the encoder. Neither is believed unless it explains clearly more."""
        wide = sight.snap(self._expected, self._cap, modes, 7, reach_px=12)
        encoded = sight.snap(self._model.encoder(sight.evidence), self._cap, _ANYTHING, 5, reach_px=4)
        best = min(wide, encoded, key=lambda each: each.mismatch_px + (5 if each is encoded else 0))
        return best if best.mismatch_px < snap.mismatch_px - 0.04 * sight.area_px - 3 else snap
