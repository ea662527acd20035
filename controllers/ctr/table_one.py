"""Table I of the paper, with our planner beside it: every row on the same simulated data and the same budget."""

import time
from collections.abc import Callable
from pathlib import Path

import torch

from shapepilot.controllers.ctr.training import train
from shapepilot.hardware.files import write_atomically
from shapepilot.models.ctr import network
from shapepilot.models.ctr.dataset import Dataset
from shapepilot.models.ctr.model_file import TrainedModel, load_model

ROWS = 100_000


def trained_row(
    method: str,
    data: Dataset,
    minutes: float,
    folder: Path,
    forward: network.Weights | None,
    say: Callable[[str], None],
) -> TrainedModel:
    """The row's model from `folder`, trained first if it is not there.

    The budget is one thread's CPU time, so that rows stay comparable on a busy computer.
    """
    path = folder / f"{method}_{len(data)}-rows_{minutes:g}-min.safetensors"
    if not path.exists():
        say(f"Training {method} for {minutes:g} CPU-minutes")
        torch.set_num_threads(1)
        checkpoint = path.with_suffix(".checkpoint")
        model = train(data, method, minutes, checkpoint=checkpoint, forward=forward, clock=time.thread_time)
        write_atomically(path, model.to_bytes())
    return load_model(path)
