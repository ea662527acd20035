"""A rig's trained models: one safetensors file each, which holds numbers and text and cannot run code."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import dated_path, write_atomically
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import View

MODEL_FORMAT = 2
OLDEST_FORMATS = {"local-ik": 2, "paper": 1}  # a development build's rod, in format 1, had other kinematics
TRAINED_METHODS = ("local-ik", "paper")
METHODS = (*TRAINED_METHODS, "broyden")
_CHOICES = "current.txt"  # model names, the most recently chosen first


class Header(BaseModel):
    format: int
    method: str
    created: str
    verdict: str
    minimum: list[float]
    maximum: list[float]
    view: View


@dataclass(frozen=True)
class ModelInfo:
    path: Path
    method: str
    created: str
    verdict: str

    @property
    def report(self) -> Path:
        return self.path.with_suffix(".png")


@dataclass(frozen=True)
class Range:
    """Commands as shares of the limits that a model was trained within."""

    minimum: np.ndarray
    span: np.ndarray

    @classmethod
    def between(cls, minimum: np.ndarray, maximum: np.ndarray) -> "Range":
        return cls(minimum, np.where(maximum > minimum, maximum - minimum, 1.0))

    def share(self, command: np.ndarray) -> np.ndarray:
        return (command - self.minimum) / self.span

    def command(self, share: np.ndarray) -> np.ndarray:
        return self.minimum + share * self.span


def save_model(rig: Rig, method: str, verdict: str, tensors: dict[str, np.ndarray]) -> Path:
    """Store a model beside the earlier ones, and make it the current one."""
    header = Header(
        format=MODEL_FORMAT,
        method=method,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        verdict=verdict,
        minimum=rig.limits.minimum.tolist(),
        maximum=rig.limits.maximum.tolist(),
        view=rig.settings.view,
    )
    path = dated_path(rig.models, method, ".safetensors")
    write_atomically(path, save(tensors, {"shapepilot": header.model_dump_json()}))
    make_current(rig, path)
    return path


def load_model(rig: Rig, path: Path) -> tuple[dict[str, np.ndarray], Range]:
    """A model's numbers, if it still suits the rig."""
    header, limits = _read_header(path), rig.limits
    minimum, maximum = np.array(header.minimum), np.array(header.maximum)
    again = "run `shapepilot babble` and `shapepilot train` again"
    if header.format < OLDEST_FORMATS[header.method]:
        raise RigError(f"{path} is from a development build of shapepilot: {again}.")
    if len(minimum) != len(limits.minimum):
        raise RigError(f"The model was trained for {len(minimum)} channels, not {len(limits.minimum)}: {again}.")
    if header.view != rig.settings.view:
        raise RigError(f"The model was trained for another crop or rotation: put that view back, or {again}.")
    if (limits.minimum < minimum - 1e-9).any() or (limits.maximum > maximum + 1e-9).any():
        raise RigError(f"The model was trained within narrower limits: put them back, or {again}.")
    tensors = load_file(path)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise damaged(path)
    return tensors, Range.between(minimum, maximum)


def list_models(rig: Rig) -> list[ModelInfo]:
    """The models that can be read, newest first."""
    models = []
    for path in _model_paths(rig):
        try:
            models.append(_describe(path))
        except RigError:
            continue
    return models


def current_model(rig: Rig, method: str | None = None) -> ModelInfo | None:
    """The model that was last trained or chosen: of all, or of those that `method` runs on."""
    paths, choices = _model_paths(rig), _read_choices(rig)
    for path in sorted(paths, key=lambda path: choices.index(path.name) if path.name in choices else len(choices)):
        info = _describe(path)
        if method is None or info.method == ("local-ik" if method == "broyden" else method):
            return info
    return None


def make_current(rig: Rig, path: Path) -> None:
    names = dict.fromkeys([path.name, *_read_choices(rig)])
    write_atomically(rig.models / _CHOICES, "".join(f"{name}\n" for name in names))


def damaged(path: Path) -> RigError:
    return RigError(f"{path} is damaged or is not a shapepilot model: remove it, or train again.")


def _model_paths(rig: Rig) -> list[Path]:
    return sorted(rig.models.glob("[!.]*.safetensors"), reverse=True)


def _read_choices(rig: Rig) -> list[str]:
    path = rig.models / _CHOICES
    return path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []


def _describe(path: Path) -> ModelInfo:
    header = _read_header(path)
    return ModelInfo(path, header.method, header.created, header.verdict)


def _read_header(path: Path) -> Header:
    try:
        with safe_open(path, "numpy") as file:
            header = Header.model_validate_json((file.metadata() or {})["shapepilot"])
    except (SafetensorError, ValidationError, KeyError):
        raise damaged(path) from None
    if header.format > MODEL_FORMAT or header.method not in TRAINED_METHODS:
        raise RigError(f"{path} is from a newer shapepilot: upgrade to use it, or train again.")
    return header
