"""The one training loop: AdamW within a budget, with progress, cancelling and checkpoints."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch

from shapepilot.models.ctr import network
from shapepilot.models.errors import DataError

CHECKPOINT_S = 30.0
_WARM_UP = 0.02  # share of the budget
_GRADIENT_NORM = 1.0

State = dict[str, np.ndarray]
Tensors = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Objective:
    """`loss(weights, *batch)` gets the same rows of each array in `data`."""

    weights: network.Weights
    data: tuple[np.ndarray, ...]
    loss: Callable[..., torch.Tensor]
    learning_rate: float
    batch: int
    weight_decay: float = 0.01
    exact: bool = False  # keeps it out of bfloat16, whose three digits are too few for a position
    fixed: network.Weights = field(default_factory=dict)  # handed to the loss beside the weights, and not kept


@dataclass(frozen=True)
class Budget:
    """Seconds on `clock` or epochs, whichever runs out first."""

    seconds: float = math.inf
    epochs: float = math.inf
    clock: Callable[[], float] = time.monotonic


def checked_device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise DataError(f'This computer has no device "{name}" that torch can use: choose cpu.') from None


def fit(
    objective: Objective,
    budget: Budget,
    device: torch.device,
    state: State,
    save: Callable[[], None],
    report: Callable[[float, float], bool],
) -> network.Weights:
    """Train from `state`, which is kept up to date before each `save()`. An empty state starts afresh.

    `report(share done, loss)` is called a few times a second, and stops the training by returning False.
    """
    weights = {name: torch.tensor(state.get(name, array), device=device) for name, array in objective.weights.items()}
    trained = {name: tensor.requires_grad_() for name, tensor in weights.items() if network.is_trained(name)}
    visible = weights | {name: torch.tensor(array, device=device) for name, array in objective.fixed.items()}
    data = [torch.as_tensor(array, dtype=torch.float32, device=device) for array in objective.data]
    optimizer = torch.optim.AdamW(trained.values(), betas=(0.9, 0.99), weight_decay=objective.weight_decay, fused=True)
    done, steps, spent_s, loss_mean = state.get("progress", np.zeros(4)).tolist()
    if steps:
        for name, tensor in trained.items():
            moments = {key: torch.tensor(state[f"{key}.{name}"], device=device) for key in ("exp_avg", "exp_avg_sq")}
            optimizer.state[tensor] = {"step": torch.tensor(float(steps), device=device), **moments}

    def keep() -> None:
        for name, tensor in trained.items():
            state[name] = tensor.detach().cpu().numpy().copy()
            for key in ("exp_avg", "exp_avg_sq") if steps else ():
                state[f"{key}.{name}"] = optimizer.state[tensor][key].cpu().numpy().copy()
        state["progress"] = np.array([done, steps, spent_s, loss_mean])
        save()

    batch = min(objective.batch, len(data[0]))
    batches: list[torch.Tensor] = []
    narrow = torch.autocast(device.type, torch.bfloat16, enabled=not objective.exact and _has_bfloat16(device))
    before = budget.clock()
    reported = saved = time.monotonic()
    going = report(min(done, 1.0), loss_mean)
    while going and done < 1:
        if not batches:
            batches = list(torch.randperm(len(data[0]), device=device).split(batch))[: len(data[0]) // batch]
        rows = batches.pop()
        # Warm up, then fall in a line to zero at the end of the budget.
        optimizer.param_groups[0]["lr"] = objective.learning_rate * min(done / _WARM_UP + 0.02, 1 - done)
        with narrow:
            loss = objective.loss(visible, *(array[rows] for array in data))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained.values(), _GRADIENT_NORM)
        optimizer.step()
        steps += 1
        loss_mean += (loss.item() - loss_mean) / min(steps, 100)
        if not math.isfinite(loss_mean):
            raise DataError("The training diverged: check the data for rows far from the rest.")
        took_s, before = budget.clock() - before, budget.clock()
        spent_s += took_s
        done += max(1 / (budget.epochs * (len(data[0]) // batch) - 1e-6), took_s / budget.seconds)
        now = time.monotonic()
        if now - reported > 0.1:
            reported, going = now, report(min(done, 1.0), loss_mean)
        if now - saved > CHECKPOINT_S:
            saved = now
            keep()
    keep()
    return {name: tensor.detach().cpu().numpy() for name, tensor in weights.items()}


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
