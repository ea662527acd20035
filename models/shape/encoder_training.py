"""Training the encoder on snapped frames, and on silhouettes that the self-model imagines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from shapepilot.models.shape.discs import DISCS, silhouette
from shapepilot.models.shape.encoder import FILTERS, HIDDEN, INPUT_PX, OUTPUT_SCALE, Encoder, forward, network_input
from shapepilot.models.shape.scene import Scene

STEPS, BATCH, LEARNING_RATE = 4000, 48, 3e-3
SHIFT_PX = 2  # of the network's input


def imagined_inputs(scene: Scene, shapes: np.ndarray, caps: np.ndarray) -> np.ndarray:
    """Babbling visits a few hundred poses; the self-model fills the gaps between them."""
    size = scene.contrast.shape
    return np.stack(
        [network_input(silhouette(discs, size, cap) * scene.contrast) for discs, cap in zip(shapes, caps, strict=True)]
    )


def train_encoder(
    inputs: np.ndarray,
    discs: np.ndarray,
    view_size: tuple[int, int],
    on_step: Callable[[float, float], float],
    device: str = "cpu",
) -> Encoder:
    """`on_step(share of the steps, loss in px)` returns the share of the time used; training ends when either is 1."""
    random = torch.Generator().manual_seed(0)
    images = functional.pad(torch.from_numpy(inputs)[:, None], [SHIFT_PX] * 4).to(device)
    wanted = torch.from_numpy((discs.reshape(len(discs), -1) / OUTPUT_SCALE).astype(np.float32)).to(device)
    weights = {name: value.to(device).requires_grad_() for name, value in _fresh(wanted.mean(0), random).items()}
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=0.02, fused=True)
    convolve = partial(functional.conv2d, stride=2, padding=1)
    progress, step = 0.0, 0
    while progress < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1.0, (step + 1) / 40) * min(1.0, 1.5 * (1 - progress))
        rows = torch.randint(len(images), (BATCH,), generator=random)
        x, y = torch.randint(2 * SHIFT_PX + 1, (2,), generator=random).tolist() if step % 2 else (SHIFT_PX, SHIFT_PX)
        batch = images[rows, :, y : y + INPUT_PX, x : x + INPUT_PX]
        batch = batch * (0.7 + 0.4 * torch.rand(BATCH, 1, 1, 1, generator=random)).to(device)
        shift = np.tile([(SHIFT_PX - x) * view_size[0], (SHIFT_PX - y) * view_size[1], 0], DISCS) / INPUT_PX
        moved = wanted[rows] + torch.tensor(shift / OUTPUT_SCALE, dtype=torch.float32, device=device)
        predicted = forward(weights, batch.contiguous(memory_format=torch.channels_last), convolve)
        loss = functional.smooth_l1_loss(predicted, moved, beta=0.05)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        step += 1
        progress = max(step / STEPS, on_step(step / STEPS, loss.item() * OUTPUT_SCALE[0]))
    return Encoder({name: value.detach().cpu().numpy() for name, value in weights.items()})


def _fresh(mean: torch.Tensor, random: torch.Generator) -> dict[str, torch.Tensor]:
    weights = {}
    for layer, (before, after) in enumerate(zip((1, *FILTERS), FILTERS, strict=False)):
        weights[f"filters{layer}"] = torch.randn(after, before, 3, 3, generator=random) * (2 / (9 * before)) ** 0.5
        weights[f"bias{layer}"] = torch.zeros(after)
    flat = FILTERS[-1] * (INPUT_PX >> len(FILTERS)) ** 2
    weights["hidden"] = torch.randn(flat, HIDDEN, generator=random) * (2 / flat) ** 0.5
    weights["hidden_bias"] = torch.zeros(HIDDEN)
    weights["output"] = torch.randn(HIDDEN, len(mean), generator=random) * 0.01
    weights["output_bias"] = mean.clone()
    return weights
