"""Following the arm from frame to frame, and learning how it differs from the self-model today."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import DISCS, smooth_modes
from shapepilot.models.shape.locating import MODEL_ERROR
from shapepilot.models.shape.snapping import Sight, Snap

SURPRISE = 0.03  # how far the state may be from its prediction, as a share of the range
# Against squared pixels summed over the discs: keeping the offset as it was, and letting it fade where nothing shows.
STEADINESS, FORGETTING = 150.0, 4.0
MIN_VISIBLE = 0.15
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
        self._bounds = np.full(channels, -0.6), np.full(channels, 1.6)

    def expect(self, state: np.ndarray) -> np.ndarray:
        """Where the discs should be, if the commands have brought the actuators to `state`."""
        self._state = state
        discs, self._cap, self._jacobian, *_ = self._model.self_model.linearise(state + self.offset)
        self._expected = discs + self.bias
        return self._expected

    def observe(self, sight: Sight) -> Seen | None:
        """Snap to the picture from the last expectation; None if too little of the arm shows."""
        modes = np.hstack([SURPRISE * self._jacobian, MODEL_ERROR])
        snap, steps = sight.snap(self._expected, self._cap, modes, 4, reach_px=3.5), 1
        if not self._fits(snap, sight):
            snap, steps = self._recover(sight, snap, modes), 4
        visible = float(snap.visible.mean())
        inside_px = visible * 2 * snap.discs[:, 2].mean() * DISCS * np.linalg.norm(snap.discs[1] - snap.discs[0])
        if visible < MIN_VISIBLE or snap.missing_px > 0.5 * inside_px or sight.area_px - snap.stray_px < 15:
            return None
        weights = ik.LINE_AND_WIDTH * np.sqrt(0.05 + 0.95 * snap.visible)[:, None]
        pull = STEADINESS + FORGETTING
        state = ik.solve(
            self._model.self_model,
            [ik.MatchDiscs(snap.discs, weights)],
            self._state + self.offset,
            self._bounds,
            steps,
            anchor=self._state + self.offset * STEADINESS / pull,
            pull=pull,
            facing=self._model.tip_gauge.read(sight, snap.discs, self._cap),
        )
        self.offset = state - self._state
        self.bias = (snap.discs - self._model.self_model.shapes(state[None])[0][0]) * snap.visible[:, None]
        self.bias = np.clip(self.bias, -3, 3)
        return Seen(snap.discs, visible)

    def _fits(self, snap: Snap, sight: Sight) -> bool:
        return snap.mismatch_px < (2 * self._model.habits.mismatch + 0.03) * sight.area_px + 5

    def _recover(self, sight: Sight, snap: Snap, modes: np.ndarray) -> Snap:
        """Look further afield, and ask the encoder. Neither is believed unless it explains clearly more."""
        wide = sight.snap(self._expected, self._cap, modes, 7, reach_px=12)
        encoded = sight.snap(self._model.encoder(sight.evidence), self._cap, _ANYTHING, 5, reach_px=4)
        best = min(wide, encoded, key=lambda each: each.mismatch_px + (5 if each is encoded else 0))
        return best if best.mismatch_px < snap.mismatch_px - 0.04 * sight.area_px - 3 else snap
