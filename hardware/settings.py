"""What `rig.toml` may hold."""

import re
from string import Formatter
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

RIG_FORMAT = 1
MAX_CHANNELS = 64
ROUNDING_ALLOWED = 0.01  # of a channel's range
FIRMWARE_CHANNELS = 8
FIRMWARE_MIN_RATE_HZ = 2.5  # the board vents after 500 ms without a command

# A number's format with no fill character, which could add digits, and no grouping, which adds commas.
_NUMBER_FORMAT = re.compile(r"([<>^][-+ ]?z?([1-9]\d?)?|[-+ ]?z?\d{0,2})(\.\d{1,2})?[efgEFG]?")

PerChannel = float | list[float]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_values(cls, value: Any, info: ValidationInfo) -> Any:
        """Pydantic would read `maximum = true` as 1."""
        is_switch = cls.model_fields[str(info.field_name)].annotation is bool
        if not is_switch and any(isinstance(each, bool) for each in (value if isinstance(value, list) else [value])):
            raise ValueError("it cannot be true or false")
        return value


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
    size: tuple[PositiveInt, PositiveInt] | None = None  # by default, the camera's own
    lock_exposure: bool = True


class Valves(Section):
    driver: Literal["line", "firmware"]
    port: str
    serial_number: str | None = None  # with either of these, the board is found whatever its port is called
    usb_socket: str | None = None
    baud: PositiveInt = 115200
    template: str | None = None
    full_scale_v: PositiveFloat | list[PositiveFloat] | None = None


class Safety(Section):
    stale_frame_s: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    stall_s: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    response_s: Annotated[float, Field(ge=1, le=600)] = 4.0


class Scales(Section):
    """For plots and exports alone."""

    kpa_per_unit: PositiveFloat | None = None
    mm_per_px: PositiveFloat | None = None  # a pixel of the view, not of the camera's frame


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
    safety: Safety = Safety()
    scales: Scales = Scales()

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if self.simulator and (self.camera or self.valves):
            raise ValueError("[simulator] stands beside [camera] or [valves], but a rig is either simulated or real")
        if self.valves and self.valves.driver == "firmware":
            _check_firmware(self.valves, self.actuators, self.control)
        elif self.valves and self.valves.template is not None:
            _check_template(self.valves.template, self.actuators)
        return self


def _check_firmware(valves: Valves, actuators: Actuators, control: Control) -> None:
    if valves.full_scale_v is None:
        raise ValueError("the firmware driver needs valves.full_scale_v, which the Set-up page measures")
    if isinstance(valves.full_scale_v, list) and len(valves.full_scale_v) != actuators.channels:
        raise ValueError(f"valves.full_scale_v must be one number or {actuators.channels}")
    if actuators.channels > FIRMWARE_CHANNELS:
        raise ValueError(f"actuators.channels is over {FIRMWARE_CHANNELS}, the most that the firmware drives")
    if actuators.unit not in ("V", ""):
        raise ValueError('the firmware driver works in volts, so actuators.unit must be "V"')
    if np.min(actuators.minimum) < 0 or np.any(np.asarray(actuators.maximum) > np.asarray(valves.full_scale_v)):
        raise ValueError("actuators.minimum and maximum must lie between 0 and valves.full_scale_v")
    if control.rate_hz < FIRMWARE_MIN_RATE_HZ:
        raise ValueError(f"control.rate_hz is under {FIRMWARE_MIN_RATE_HZ}, at which the firmware would time out")
    if valves.template is not None or valves.baud != Valves.model_fields["baud"].default:
        raise ValueError("valves.template and valves.baud are for the line driver alone")


def _check_template(template: str, actuators: Actuators) -> None:
    channels = actuators.channels
    bounds = np.stack([np.full(channels, bound, float) for bound in (actuators.minimum, actuators.maximum)], axis=1)
    try:
        fields = [
            (name, spec or "", conversion)
            for _, name, spec, conversion in Formatter().parse(template)
            if name is not None
        ]
        # Anything but a plain index would let a rig file reach into Python's objects.
        if any(re.search(r"\D", name) or other or not _NUMBER_FORMAT.fullmatch(spec) for name, spec, other in fields):
            raise ValueError
        template.format(*[0.0] * channels)
        specs = [(int(name) if name else place, spec) for place, (name, spec, _) in enumerate(fields)]
        written = [(channel, [float(format(bound, spec)) for bound in bounds[channel]]) for channel, spec in specs]
    except (ValueError, IndexError):
        raise ValueError(
            f"valves.template must hold fields such as {{0:.2f}} or {{0:.0f}}, numbered 0 to {channels - 1}"
        ) from None
    for channel, (low, high) in written:
        least, most = bounds[channel]
        if max(least - low, high - most) > ROUNDING_ALLOWED * (most - least) > 0:
            raise ValueError(f"valves.template would round field {{{channel}}} past its limits; it needs more decimals")
    if unused := sorted(set(range(channels)) - set(dict(specs))):
        raise ValueError(f"valves.template has no field {{{unused[0]}}}, so that channel would never be sent")
    if "\\n" in template or "\\r" in template:
        raise ValueError("valves.template is in single quotes, where \\n is not a line end; it needs double quotes")
