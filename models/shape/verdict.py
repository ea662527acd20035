"""Judging a trained model on held-out frames, and saying in plain words what would make it better."""

import numpy as np

from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.background import TOO_LITTLE_MOTION
from shapepilot.models.shape.discs import DISCS, ROUND, silhouette
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.labelling import LOOSE, sight_of, spread
from shapepilot.models.shape.lesson import Lesson
from shapepilot.models.shape.snapping import Sight

JUDGED_FRAMES, SHEET_FRAMES = 200, 18
MIN_MOTION_PX = 2.5  # the tip's standard deviation
MIN_EFFECT_PX, MIN_EFFECT_SHARE = 1.0, 0.06  # a channel's, and of the strongest channel's
MIN_OVERLAP, MAX_PREDICTION_PX = 0.7, 4.0
ENOUGH_FRAMES = 600


def encode(model: ArmModel, sight: Sight) -> np.ndarray:
    """The encoder's discs for one frame, snapped to it."""
    cap = max(0.5, model.self_model.mount[-1] * ROUND)
    return sight.snap(model.encoder(sight.evidence), cap, LOOSE, 8, reach_px=4).discs


def judge(model: ArmModel, footage: Footage, losses: list[float]) -> Lesson:
    frames = spread(np.flatnonzero(footage.held_out()), JUDGED_FRAMES)
    states = footage.states(model.dynamics)
    sights = [sight_of(model.scene, footage.views[frame]) for frame in frames]
    found = np.array([encode(model, sight) for sight in sights])
    overlap = float(np.mean([_overlap(discs, sight) for discs, sight in zip(found, sights, strict=True)]))
    errors = np.linalg.norm((model.self_model.shapes(states[frames])[0] - found)[..., :2], axis=-1).mean(axis=1)
    motion_px = float(np.linalg.norm(model.self_model.shapes(states)[0][:, -1, :2].std(axis=0)))
    jacobians = np.array([model.self_model.linearise(state)[2] for state in states[frames]])
    moves = np.linalg.norm(jacobians.reshape(len(frames), DISCS, 3, -1), axis=2).max(axis=1)
    effects_px = np.median(moves, axis=0) * np.ptp(states, axis=0)

    faults = _faults(motion_px, effects_px, overlap, float(np.median(errors)))
    summary = (
        f"on held-out frames the discs overlap the arm by {overlap:.2f}, "
        f"and the commands alone predict its shape to {np.median(errors):.1f} px"
    )
    verdict = f"Poor: {' '.join(faults)} ({summary[0].upper()}{summary[1:]}.)" if faults else f"Good: {summary}."
    if footage.timed and len(footage.views) < ENOUGH_FRAMES:
        verdict += " There was little babbling: five minutes give the full accuracy."
    figures = {"overlap": overlap, "prediction_px": float(np.median(errors)), "motion_px": motion_px}
    sheet = spread(np.arange(len(frames)), SHEET_FRAMES)
    return Lesson(
        verdict, not faults, footage.views[frames[sheet]], model.tensors(), figures, found[sheet], losses,
        errors, "Shape predicted from the commands: error (px)", effects_px,
    )  # fmt: skip


def _overlap(discs: np.ndarray, sight: Sight) -> float:
    drawn = silhouette(discs, sight.cover.shape, 0.5)
    both, either = np.minimum(drawn, sight.cover), np.maximum(drawn, sight.cover)
    return float((both * sight.trust).sum() / max((either * sight.trust).sum(), 1))


def _faults(motion_px: float, effects_px: np.ndarray, overlap: float, prediction_px: float) -> list[str]:
    if motion_px < MIN_MOTION_PX:
        return [TOO_LITTLE_MOTION]
    faults = []
    dead = np.flatnonzero(effects_px < max(MIN_EFFECT_PX, MIN_EFFECT_SHARE * effects_px.max())) + 1
    if len(dead):
        names = f"Channel {dead[0]} seems" if len(dead) == 1 else f"Channels {', '.join(map(str, dead))} seem"
        faults.append(f"{names} dead, hardly moving the arm: check the valve, the tube and the limits.")
    if overlap < MIN_OVERLAP:
        faults.append("The arm is hard to tell from its background: light it evenly, against a contrasting backdrop.")
    if prediction_px > MAX_PREDICTION_PX:
        faults.append("The arm does not follow its commands closely: check for leaks, and babble for longer.")
    return faults
