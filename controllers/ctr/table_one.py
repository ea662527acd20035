"""Table I of the paper, with our planner beside it: every row on the same simulated data and the same budget."""

import time
from collections.abc import Callable
from pathlib import Path

import torch

from shapepilot.controllers.ctr.evaluation import Score, score, truth_for
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.controllers.ctr.training import train
from shapepilot.hardware.files import write_atomically
from shapepilot.models.ctr import network
from shapepilot.models.ctr.dataset import Dataset
from shapepilot.models.ctr.model_file import FLOW, TrainedModel, load_model
from shapepilot.models.ctr.paper import RECIPES
from shapepilot.models.ctr.targets import Kind

OUR_KINDS = (Kind.FRAMES, Kind.SHAPE, Kind.POINTS, Kind.TIP)


def table_one(
    data: Dataset, minutes: float, queries: int, folder: Path, say: Callable[[str], None]
) -> tuple[list[Score], Dataset]:
    """The scores of the paper's nine rows and then ours, and the test rows that they are on.

    `data` is the benchmark robot's, with noise, and no model sees anything else. Targets are the test joints'
    true frames. Ours learns its forward model within its budget; the paper's rows that need one get it free.
    """
    truth = truth_for(benchmark_robot(), data[:1000])
    assert truth is not None
    joints = data.split()[2].joints[:queries]
    test = Dataset(joints, truth(joints))
    ours = trained_row(FLOW, data, minutes, folder, None, say)
    scores = []
    for method, recipe in RECIPES.items():
        model = trained_row(method, data, minutes, folder, None if recipe.with_twists else ours.forward, say)
        say(f"Scoring {method}")
        scores.append(score(model, test, truth, ranker=ours.learned_kinematics()))
    return scores + [score(ours, test, truth, kind) for kind in OUR_KINDS], test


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
        checkpoint.unlink()
    return load_model(path)
