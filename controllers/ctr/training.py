"""Training a planner, ours or the paper's, from a robot file or from measurements."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from shapepilot.hardware.files import write_atomically
from shapepilot.models.ctr import fitting, network, objectives, poses
from shapepilot.models.ctr.dataset import Dataset
from shapepilot.models.ctr.fitting import Budget, Objective, State
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.learned_kinematics import LearnedKinematics
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import FLOW, METHODS, TrainedModel
from shapepilot.models.ctr.paper import RECIPES
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.errors import DataError

_FORWARD_SHARE = 0.4  # of the time, at most, for the forward model
_FORWARD_EPOCHS = 300  # beyond about this it starts to learn the noise
_ROWS_A_MINUTE, _FEWEST_ROWS, _MOST_ROWS = 60_000, 5_000, 300_000  # how many examples to make for the sampler
_PAPER_ROWS = 80_000
_ON_LIMITS = 0.1  # people ask for the edge of the workspace more often than an even spread would
_JITTER = 0.03  # in the unit box: fills the space between measured joints without leaving it


@dataclass(frozen=True)
class TrainingProgress:
    stage: str  # "forward" or "sampler"
    share: float  # of the whole training, 0 to 1
    loss: float


def train(
    source: Robot | Dataset,
    method: str = FLOW,
    minutes: float = 10.0,
    *,
    full_recipe: bool = False,
    device: str = "cpu",
    checkpoint: Path | None = None,
    forward: network.Weights | None = None,
    clock: Callable[[], float] = time.monotonic,
    seed: int = 0,
    on_progress: Callable[[TrainingProgress], None] = lambda progress: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> TrainedModel:
    """Train on a robot's mechanics, or on the training split of a data set, for `minutes` of `clock`.

    `full_recipe` runs the paper's 1,000 epochs instead, however long they take. A method that needs a forward
    model learns one within the same time, unless `forward` brings it. The same call resumes from `checkpoint`:
    delete it once the model is saved. A cancelled run returns the model so far, with `record["finished"]` false.
    """
    if method not in METHODS:
        raise DataError(f'There is no method "{method}": choose from {", ".join(METHODS)}.')
    if not 0 < minutes < math.inf:
        raise DataError(f"Training cannot take {minutes:g} minutes: give a time above zero.")
    if full_recipe and method == FLOW:
        raise DataError("The full recipe is the paper's: choose one of its methods, or give a time.")
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    rows = _PAPER_ROWS if full_recipe else int(np.clip(_ROWS_A_MINUTE * minutes, _FEWEST_ROWS, _MOST_ROWS))
    began, validation = clock(), None
    if isinstance(source, Robot):
        limits, identity = source.limits, source.model_dump_json().encode()
        data = _labelled(Mechanics(source), limits.sample(rows, rng, _ON_LIMITS * (method == FLOW)))
    else:
        data, validation, _ = source.split()
        limits, identity = Limits.spanning(source.joints), source.joints.tobytes() + source.frames[:100].tobytes()
    identity += f"{method} {full_recipe} {seed}".encode()
    run = _Run(checkpoint, identity, fitting.checked_device(device), on_progress, cancelled)

    budget = Budget(max(60 * minutes - (clock() - began), 30 * minutes), clock=clock)
    if forward is None and _needs_forward(method, source):
        first = replace(budget, seconds=_FORWARD_SHARE * budget.seconds, epochs=_FORWARD_EPOCHS)
        forward = run.stage("forward", objectives.forward_objective(data, limits, rng), first, _FORWARD_SHARE)
        budget = replace(budget, seconds=max(budget.seconds - run.spent_s("forward"), budget.seconds / 2))
    learned = LearnedKinematics(forward, limits) if forward else None
    if method != FLOW:
        objective = objectives.paper_objective(method, data, limits, forward, full_recipe, rng)
        budget = Budget(epochs=objectives.PAPER_EPOCHS, clock=clock) if full_recipe else budget
    else:
        if learned:  # its frames are free of the sensors' noise, which the sampler would otherwise copy
            unit = limits.to_unit(rng.choice(data.joints, rows))
            data = _labelled(learned, limits.to_joints(unit + rng.normal(0, _JITTER, unit.shape)))
        objective = objectives.flow_objective(data, limits, rng)
    sampler = run.stage("sampler", objective, budget, 1.0)

    done, steps, _, loss = run.states["sampler"]["progress"].tolist()
    record = {
        "finished": done >= 1,
        "minutes": sum(map(run.spent_s, run.states)) / 60,
        "epochs": steps * objective.batch / len(data),
        "loss": loss,
    }
    if learned and validation:
        misses = poses.distance_mm(learned.frames(validation.joints), validation.frames)
        record["validation_tip_mm"] = float(misses[:, 0].mean())
    return TrainedModel(method, limits, sampler, forward, source if isinstance(source, Robot) else None, record)


def _needs_forward(method: str, source: Robot | Dataset) -> bool:
    if isinstance(source, Robot):
        return method == "ik-cycle"
    return method == FLOW or not RECIPES[method].with_twists


def _labelled(kinematics: Kinematics, joints: np.ndarray) -> Dataset:
    return Dataset(joints, kinematics.frames(joints))


class _Run:
    """The stages of one training, their progress as a whole, and their checkpoint."""

    def __init__(
        self,
        checkpoint: Path | None,
        identity: bytes,
        device: torch.device,
        on_progress: Callable[[TrainingProgress], None],
        cancelled: Callable[[], bool],
    ) -> None:
        self.states: dict[str, State] = {}
        self._checkpoint, self._device = checkpoint, device
        self._on_progress, self._cancelled = on_progress, cancelled
        self._identity = np.frombuffer(hashlib.sha256(identity).digest(), np.uint8)
        self._share = 0.0
        if checkpoint and checkpoint.exists():
            try:
                arrays = safetensors.numpy.load_file(checkpoint)
            except safetensors.SafetensorError:
                arrays = {}
            if not np.array_equal(arrays.pop("identity", ()), self._identity):
                raise DataError(f"{checkpoint} is not from this training: delete it, or choose another output.")
            for key, array in arrays.items():
                stage, name = key.split("/")
                self.states.setdefault(stage, {})[name] = array

    def stage(self, name: str, objective: Objective, budget: Budget, until: float) -> network.Weights:
        start, self._share = self._share, until

        def report(done: float, loss: float) -> bool:
            self._on_progress(TrainingProgress(name, start + done * (until - start), loss))
            return not self._cancelled()

        return fitting.fit(objective, budget, self._device, self.states.setdefault(name, {}), self._save, report)

    def spent_s(self, name: str) -> float:
        return float(self.states[name]["progress"][2])

    def _save(self) -> None:
        if self._checkpoint:
            arrays = {f"{stage}/{name}": array for stage, state in self.states.items() for name, array in state.items()}
            write_atomically(self._checkpoint, safetensors.numpy.save(arrays | {"identity": self._identity}))
