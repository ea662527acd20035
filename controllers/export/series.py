"""A run's numbers and pictures as people read them: named, and in the rig's physical units where it has any."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from shapepilot.hardware.recording import Recording, Tick
from shapepilot.models.shape.measures import overlay


@dataclass(frozen=True)
class Units:
    command: str = ""
    kpa_per_unit: float | None = None
    mm_per_px: float | None = None

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Units":
        scales = settings.get("scales", {})
        return cls(settings.get("actuators", {}).get("unit", ""), scales.get("kpa_per_unit"), scales.get("mm_per_px"))

    @property
    def drive(self) -> tuple[str, str, float]:
        """The name and unit under which commands are shown, and the factor that takes them there."""
        return ("Pressure", "kPa", self.kpa_per_unit) if self.kpa_per_unit else ("Command", self.command, 1.0)

    @property
    def length(self) -> tuple[str, float]:
        return ("mm", self.mm_per_px) if self.mm_per_px else ("px", 1.0)


def units_of(run: Recording) -> Units:
    return Units.of(run.details.get("settings", {}))


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def errors_of(run: Recording) -> dict[str, np.ndarray]:
    """Each error by its column name. The Otsu error is always there, as NaN where the run had no target."""
    errors = {"otsu_error": np.full(len(run), np.nan)}
    scale = units_of(run).mm_per_px
    for name, values in run.measures.items():
        if "error" in name:
            errors[name] = values
            if scale and name.endswith("_px"):
                errors[name.removesuffix("_px") + "_mm"] = values * scale
    return errors


def picture_of(run: Recording, tick: Tick) -> np.ndarray:
    """The view, under the red and cyan overlay if there was a target."""
    pale_arm = bool(run.details.get("pale_arm"))
    return tick.view if tick.target is None else steady_overlay(tick.target, tick.view, pale_arm)


def steady_overlay(target: np.ndarray, view: np.ndarray, pale_arm: bool) -> np.ndarray:
    """The overlay, with the target brought to the view's size and light, so that flicker does not tint the scene."""
    target = cv2.resize(target, view.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    seen, wanted = (picture[::8, ::8].sum(axis=2) + 1.0 for picture in (view, target))
    return overlay(cv2.convertScaleAbs(target, alpha=float(np.median(seen / wanted))), view, pale_arm)
