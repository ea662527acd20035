"""What `rig.toml` may hold."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

RIG_FORMAT = 1
MAX_CHANNELS = 64

PerChannel = float | list[float]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Actuators(Section):
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
    minimum: PerChannel
    maximum: PerChannel
    rest: PerChannel = 0.0
    unit: str = ""
    full_range_s: Annotated[float, Field(gt=0)] = 0.5

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> Self:
        for name in ("minimum", "maximum", "rest"):
            value = getattr(self, name)
            if isinstance(value, list) and len(value) != self.channels:
                raise ValueError(f"{name} has {len(value)} numbers for {self.channels} channels")
        if np.any(np.asarray(self.minimum) > np.asarray(self.maximum)):
            raise ValueError("minimum is above maximum")
        return self


class Simulator(Section):
    name: str
    options: dict[str, Any] = {}


class Camera(Section):
    source: NonNegativeInt | str


class Valves(Section):
    driver: Literal["line", "firmware"]
    port: str
    template: str | None = None


class View(Section):
    """The part of the camera's picture that is used: cropped as x, y, width and height, then turned clockwise."""

    crop: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    rotation: Literal[0, 90, 180, 270] = 0


class Control(Section):
    rate_hz: Annotated[float, Field(ge=1, le=100)] = 10.0
    filter_gain: Annotated[float, Field(gt=0, le=1)] | None = None  # by default, the method's own


class Settings(Section):
    format: Literal[1]
    actuators: Actuators
    simulator: Simulator | None = None
    camera: Camera | None = None
    valves: Valves | None = None
    view: View = View()
    control: Control = Control()
