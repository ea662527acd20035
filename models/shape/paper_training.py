"""Training the paper's network on pairs of frames that lie seconds apart, with the paper's augmentation."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch

from shapepilot.models.errors import DataError
from shapepilot.models.shape.arm_model import tensors_of
from shapepilot.models.shape.budget import Budget
from shapepilot.models.shape.episodes import Footage
from shapepilot.models.shape.labelling import learn_arm, spread
from shapepilot.models.shape.learning import training_frames
from shapepilot.models.shape.lesson import Lesson
from shapepilot.models.shape.measures import grey
from shapepilot.models.shape.paper_network import FILTERS, SIDE, Z_ORDER, forward, input_blocks
from shapepilot.models.shape.verdict import SHEET_FRAMES

EPOCHS, BATCH = 1500, 32
LEARNING_RATE = 0.002
GAP_S = (1.0, 3.7)  # the paper's, in simulation and on its real arm; closer pairs teach only that nothing changes
AUGMENTED_SHARE = 0.15
SHIFT_PX, TURN_DEG, BOX_PX, SPECKLE = 8.0, 6.0, 30, 0.05


@dataclass(frozen=True)
class _Frames:
    pictures: np.ndarray  # (frames, pixels in Z-order), grey
    commands: np.ndarray  # the one in force when each was taken
    times_s: np.ndarray  # with a long gap between episodes

    def later(self, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """For each row, a frame some seconds later; itself, at the end of an episode."""
        wanted_s = self.times_s[rows] + random.uniform(GAP_S[0] - 0.5, GAP_S[1], len(rows))
        later = np.minimum(np.searchsorted(self.times_s, wanted_s), len(self.times_s) - 1)
        return np.where(self.times_s[later] - wanted_s < 60, later, rows)


def learn_paper(footage: Footage, budget: Budget, device: str) -> Lesson:
    rows, held_out = training_frames(footage), footage.held_out()
    budget.tell("Finding the background", 0.0)  # for the template that targets are drawn on
    rounds = learn_arm(footage, rows, np.random.default_rng(0))
    scene = next(rounds).scene
    if budget.left_s > 30:
        scene = next(rounds).scene
    if budget.stopped:
        raise DataError("Training was cancelled before there was a model: the earlier one stays current.")

    frames, random = _frames_of(footage), np.random.default_rng(0)
    weights = {name: value.to(device).requires_grad_() for name, value in _fresh(footage.channels).items()}
    optimiser = torch.optim.Adam(weights.values(), betas=(0.9, 0.99), fused=True)
    halved = device == "cpu" and torch.cpu._is_avx512_bf16_supported()  # twice as fast where the processor has it
    allowed_s, steps, progress, losses = budget.left_s + 1e-9, EPOCHS * len(rows) // BATCH, 0.0, list[float]()
    while progress < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1.0, (len(losses) + 1) / 300) * (1 - progress)
        now = random.choice(rows, BATCH)
        later = frames.later(now, random)
        later = np.where(held_out[later], now, later)
        targets, seen = (_augmented(frames.pictures[each], random) for each in (later, now))
        blocks = torch.from_numpy(input_blocks(targets, frames.commands[now], seen)).to(device)
        with torch.autocast("cpu", torch.bfloat16, enabled=halved):
            predicted = forward(weights, blocks, torch.relu_)
        loss = ((predicted.float() - torch.from_numpy(frames.commands[later]).to(device)) ** 2).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.5)
        optimiser.step()
        losses.append(loss.item() ** 0.5)
        progress = max(len(losses) / steps, 1 - budget.left_s / allowed_s)
        budget.tell("Training the network", len(losses) / steps, float(np.mean(losses[-50:])))

    trained = {name: value.detach().cpu().numpy() for name, value in weights.items()}
    tensors = tensors_of("scene", scene) | {f"network.{name}": value for name, value in trained.items()}
    return _judge(trained, tensors, footage, frames, losses)


def _frames_of(footage: Footage) -> _Frames:
    commands, times_s, start_s = [], [], 0.0
    for episode in footage.episodes:
        ticks = episode.frame_ticks
        if episode.times_s is None:
            commands.append(episode.commands[ticks])
            times_s.append(start_s + ticks)
        else:
            taken_s = episode.times_s[ticks] - episode.frame_ages_s
            commands.append(episode.commands[np.maximum(np.searchsorted(episode.times_s, taken_s - 1e-6) - 1, 0)])
            times_s.append(start_s + episode.times_s[ticks])
        start_s = times_s[-1][-1] + 1000
    pictures = np.stack([grey(view).ravel()[Z_ORDER] for view in footage.views])
    return _Frames(pictures, np.concatenate(commands).astype(np.float32), np.concatenate(times_s))


_ROW_ORDER = np.argsort(Z_ORDER)


def _augmented(pictures: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some of them shifted, turned, boxed or speckled, in place."""
    for row in np.flatnonzero(random.random(len(pictures)) < AUGMENTED_SHARE):
        picture, kind = pictures[row].take(_ROW_ORDER).reshape(SIDE, SIDE), random.integers(4)
        if kind < 2:
            matrix: np.ndarray = cv2.getRotationMatrix2D(
                (SIDE / 2, SIDE / 2), kind * random.uniform(-TURN_DEG, TURN_DEG), 1
            )
            matrix[:, 2] += (1 - kind) * random.uniform(-SHIFT_PX, SHIFT_PX, 2)
            picture = cv2.warpAffine(picture, matrix, (SIDE, SIDE))
        elif kind == 2:
            (x, y), (width, height) = random.integers(SIDE - 10, size=2), random.integers(10, BOX_PX, 2)
            picture[y : y + height, x : x + width] = 0
        else:
            picture = cv2.convertScaleAbs(picture * (1 + SPECKLE * random.standard_normal(picture.shape, np.float32)))
        pictures[row] = picture.take(Z_ORDER)
    return pictures


def _fresh(channels: int) -> dict[str, torch.Tensor]:
    random, weights = torch.Generator().manual_seed(0), {}
    for layer, (before, after) in enumerate(zip((3, *FILTERS), FILTERS, strict=False)):
        weights[f"filters{layer}"] = torch.randn(4 * before, after, generator=random) * (1.3 / (4 * before)) ** 0.5
        weights[f"bias{layer}"] = torch.zeros(after)
    weights["output"] = torch.randn(FILTERS[-1] * (SIDE >> len(FILTERS)) ** 2, channels, generator=random) * 0.005
    weights["output_bias"] = torch.full((channels,), 0.5)
    return weights


def _judge(
    weights: dict[str, np.ndarray],
    tensors: dict[str, np.ndarray],
    footage: Footage,
    frames: _Frames,
    losses: list[float],
) -> Lesson:
    now = spread(np.flatnonzero(footage.held_out()), 400)
    later = frames.later(now, np.random.default_rng(1))
    blocks = input_blocks(frames.pictures[later], frames.commands[now], frames.pictures[now])
    misses = forward(weights, blocks, lambda values: np.maximum(values, 0)) - frames.commands[later]
    error = float(np.sqrt((misses**2).mean()))
    unchanged = float(np.sqrt(((frames.commands[now] - frames.commands[later]) ** 2).mean()))
    summary = (
        f"held-out frames the network gives the next command to {error:.1%} of the range, "
        f"where leaving it unchanged is off by {unchanged:.1%}"
    )
    usable = error < 0.8 * unchanged
    verdict = f"Good: on {summary}." if usable else f"Poor: Babble and train for longer. (On {summary}.)"
    return Lesson(
        verdict, usable, footage.views[spread(now, SHEET_FRAMES)], tensors, {"command_error": error}, None, losses,
        100 * np.sqrt((misses**2).mean(axis=1)), "Next command: error (% of the range)",
    )  # fmt: skip
