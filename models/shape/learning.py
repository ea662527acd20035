"""Learning local IK from footage: the scene, the self-model and its dynamics, then the encoder."""

import numpy as np
import torch

from shapepilot.models.errors import DataError
from shapepilot.models.shape.arm_model import ArmModel, Habits, random_states
from shapepilot.models.shape.budget import Budget
from shapepilot.models.shape.encoder import network_input
from shapepilot.models.shape.encoder_training import imagined_inputs, train_encoder
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.labelling import ROUNDS, TIGHT, Progress, learn_arm, sight_of, spread
from shapepilot.models.shape.lesson import Lesson
from shapepilot.models.shape.targets import grain_inside
from shapepilot.models.shape.tip_gauge import TipGauge, fit_tip_gauge, tip_look
from shapepilot.models.shape.verdict import SHEET_FRAMES, judge

MIN_FRAMES = 50
LABELLING_SHARE = 0.35  # of the work; of a short budget it may take up to twice that
IMAGINED_FRAMES = 6000


def check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError):
        raise DataError(f"PyTorch cannot use the device {device!r} here: leave out --device, or use cpu.") from None


def training_frames(footage: Footage) -> np.ndarray:
    if len(footage.views) < MIN_FRAMES:
        raise DataError(f"There are only {len(footage.views)} frames to learn from: babble for a minute or more.")
    return np.flatnonzero(~footage.held_out())


def poor_lesson(footage: Footage, advice: str) -> Lesson:
    return Lesson(f"Poor: {advice}", False, footage.views[spread(np.arange(len(footage.views)), SHEET_FRAMES)])


def learn_local_ik(footage: Footage, budget: Budget, device: str) -> Lesson:
    budget.tell("Finding the arm", 0.0)
    encoder_s, began_s = (1 - 2 * LABELLING_SHARE) * budget.left_s, budget.used_s
    for number, learned in enumerate(learn_arm(footage, training_frames(footage), np.random.default_rng(0))):
        budget.tell("Learning how it moves", LABELLING_SHARE * (number + 1) / (len(ROUNDS) + 1), learned.error_px)
        if budget.stopped and number < len(ROUNDS):
            raise DataError("Training was cancelled before there was a model: the earlier one stays current.")
        round_s, began_s = budget.used_s - began_s, budget.used_s
        if number and budget.left_s - round_s < encoder_s:
            break

    habits, gauge = _habits(learned, footage), _tip_gauge(learned, footage)
    inputs, discs = _encoder_examples(learned, footage, habits, min(IMAGINED_FRAMES, int(200 * budget.left_s) + 200))
    allowed_s, losses = budget.left_s, []

    def on_step(done: float, loss: float) -> float:
        losses.append(loss)
        budget.tell(
            "Training the encoder", LABELLING_SHARE + (1 - LABELLING_SHARE) * done, float(np.mean(losses[-30:]))
        )
        return 1 - budget.left_s / allowed_s if allowed_s else 1.0

    encoder = train_encoder(inputs, discs, footage.views.shape[2:0:-1], on_step, device)
    model = ArmModel(learned.scene, learned.fit.model, learned.fit.dynamics, encoder, habits, gauge)
    return judge(model, footage, losses)


def _tip_gauge(learned: Progress, footage: Footage) -> TipGauge:
    labels, model = learned.labels, learned.fit.model
    facings = model.shapes(footage.states(learned.fit.dynamics)[labels.frames])[1]
    looks = [
        tip_look(sight_of(learned.scene, footage.views[frame]), discs, model.cap(facing))
        for frame, discs, facing in zip(labels.frames, labels.discs, facings, strict=True)
    ]
    return fit_tip_gauge(np.array(looks), facings)


def _habits(learned: Progress, footage: Footage) -> Habits:
    states, labels = footage.states(learned.fit.dynamics), learned.labels
    mismatches, grains = [], []
    for row in spread(np.arange(len(labels.frames)), 100):
        frame = labels.frames[row]
        sight = sight_of(learned.scene, footage.views[frame])
        snap = sight.snap(labels.discs[row], learned.fit.model.linearise(states[frame])[1], TIGHT, 1)
        mismatches.append(snap.mismatch_px / max(sight.area_px, 1))
        grains.append(grain_inside(sight, footage.views[frame]))
    grain = float(np.percentile(np.nan_to_num(grains), 20))
    return Habits(states.min(axis=0), states.max(axis=0), float(np.percentile(mismatches, 70)), grain)


def _encoder_examples(
    learned: Progress, footage: Footage, habits: Habits, imagined: int
) -> tuple[np.ndarray, np.ndarray]:
    labels, scene = learned.labels, learned.scene
    rows = np.flatnonzero(labels.trust.mean(axis=1) >= 0.5 * np.median(labels.trust))
    seen = np.stack([network_input(sight_of(scene, footage.views[frame]).evidence) for frame in labels.frames[rows]])
    repeats = max(1, imagined // (2 * len(rows)))  # real frames stay at least a third of the whole
    shapes, facings = learned.fit.model.shapes(random_states(habits.lowest, habits.highest, imagined))
    caps = np.array([learned.fit.model.cap(facing) for facing in facings])
    return (
        np.concatenate([*[seen] * repeats, imagined_inputs(scene, shapes, caps)]),
        np.concatenate([*[labels.discs[rows]] * repeats, shapes]),
    )
