"""A trained planner as one safetensors file: arrays and a JSON description, and nothing that can run."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from shapepilot.models.ctr import network
from shapepilot.models.ctr.flow import Flow
from shapepilot.models.ctr.learned_kinematics import LearnedKinematics
from shapepilot.models.ctr.limits import Limits
from shapepilot.models.ctr.paper import RECIPES, PaperModel
from shapepilot.models.ctr.robot import Robot, make_robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

FORMAT = 1
FLOW = "flow"
METHODS = (FLOW, *RECIPES)
_KEY = "shapepilot.ctr"


@dataclass(frozen=True)
class TrainedModel:
    """`robot` is set if it was trained on a robot file's mechanics, and `forward` if it learned a forward model."""

    method: str
    limits: Limits
    sampler: network.Weights
    forward: network.Weights | None = None
    robot: Robot | None = None
    record: dict[str, Any] = field(default_factory=dict)  # how it was trained

    @property
    def title(self) -> str:
        return "Ours" if self.method == FLOW else RECIPES[self.method].title

    def flow(self) -> Flow:
        return Flow(self.sampler, self.limits)

    def paper_model(self) -> PaperModel:
        return PaperModel(RECIPES[self.method], self.sampler, self.limits)

    def learned_kinematics(self) -> LearnedKinematics | None:
        return LearnedKinematics(self.forward, self.limits) if self.forward else None

    def to_bytes(self) -> bytes:
        """The sampler's parameters are kept in half precision, which is far finer than its own error."""
        arrays = {f"forward/{name}": array for name, array in (self.forward or {}).items()}
        for name, array in self.sampler.items():
            arrays[f"sampler/{name}"] = array.astype(np.float16) if name.startswith("blocks.") else array
        description = {
            "format": FORMAT,
            "method": self.method,
            "limits": [self.limits.lower.tolist(), self.limits.upper.tolist()],
            "robot": self.robot and self.robot.model_dump(mode="json", exclude_none=True),
            "record": self.record,
        }
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return safetensors.numpy.save(contiguous, {_KEY: json.dumps(description)})


def load_model(path: Path | str) -> TrainedModel:
    path = Path(path)
    path.stat()  # safetensors' own error for a missing file does not name it
    try:
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {})[_KEY])
            if description["format"] != FORMAT:
                raise DataError(f"{path.name} has format {description['format']}, and this version reads {FORMAT}.")
            parts: dict[str, network.Weights] = {"sampler": {}, "forward": {}}
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                part, name = key.split("/")
                parts[part][name] = file.get_tensor(key).astype(np.float32)
        model = TrainedModel(
            METHODS[METHODS.index(description["method"])],
            Limits(*np.array(description["limits"], dtype=float)),
            parts["sampler"],
            parts["forward"] or None,
            description["robot"] and make_robot(description["robot"], f"The robot in {path.name}"),
            description["record"],
        )
        if not _works(model):
            raise ValueError
        return model
    except DataError:
        raise
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError):
        raise DataError(f"{path.name} is not a whole CTR model: make one with `shapepilot ctr train`.") from None


def _works(model: TrainedModel) -> bool:
    """Whether it answers one question with numbers, which it does only if all of its parts fit together."""
    if model.robot and len(model.robot.tubes) != model.limits.tubes:
        return False
    frames, rng = np.tile(np.eye(4), (1, model.limits.tubes, 1, 1)), np.random.default_rng(0)
    if model.method == FLOW:
        joints = model.flow().draw(Targets(Kind.TIP, frames), 1, rng)
    else:
        joints, _ = model.paper_model().sample(Targets(RECIPES[model.method].kind, frames), 1, rng)
    learned = model.learned_kinematics()
    return bool(np.isfinite(learned.frames(joints) if learned else joints).all())
