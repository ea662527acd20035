"""What an operator or a script asks for, as plain values. Places are (x, y) in pixels of the view, y downwards."""

import base64
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import cv2
import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError, model_validator

from shapepilot.hardware.errors import RigError

MAX_POINTS, MAX_ZONES, MAX_STEPS = 2000, 200, 1000
MAX_PICTURE_SIDE = 4096


def _listed(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _picture(value: Any) -> np.ndarray:
    if isinstance(value, str):
        png = base64.b64decode(value)
        sides = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
        if png[1:4] != b"PNG" or max(sides) > MAX_PICTURE_SIDE:
            raise ValueError(f"it must be a PNG in base64, at most {MAX_PICTURE_SIDE} pixels a side")
        value = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if not isinstance(value, np.ndarray) or value.dtype != np.uint8 or value.shape[2:] not in ((3,), (4,)):
        raise ValueError("it must be a BGR or BGRA picture of 8 bits")
    return value


Number = Annotated[float, Field(strict=True), BeforeValidator(_listed)]
Coordinate = Annotated[Number, Field(ge=-1000, le=1000)]
Point = Annotated[tuple[Coordinate, Coordinate], BeforeValidator(_listed)]
Points = Annotated[tuple[Point, ...], Field(min_length=1, max_length=MAX_POINTS), BeforeValidator(_listed)]
Picture = Annotated[
    np.ndarray,
    BeforeValidator(_picture),
    PlainSerializer(lambda picture: base64.b64encode(cv2.imencode(".png", picture)[1].data).decode()),
]
Depth = Literal["towards", "away"]


class Value(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True)

    def but(self, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})


class Zone(Value):
    """All within `radius` of the line through `points`; one point gives a disc. `filled` adds its inside."""

    points: Points
    radius: Annotated[Number, Field(ge=0, le=500)] = 0.0
    filled: bool = False

    if TYPE_CHECKING:

        def __init__(self, **values: Any) -> None: ...  # lists and arrays do as well as tuples

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if not self.radius and not (self.filled and len(self.points) > 2):
            raise ValueError("a zone needs a radius, or three points and `filled`")
        return self


class Pin(Value):
    """The point `along` the arm, from 0 at its base to 1 at its tip, goes to `at`."""

    along: Annotated[Number, Field(gt=0, le=1)]
    at: Point


class Goal(Value):
    """Either a whole shape, as `line` or `picture`, or any of `tip`, `direction_deg`, `part` and `pins` together."""

    line: Points | None = None  # the centre line, from the base to the tip
    picture: Picture | None = None  # a drawing or a photograph
    tip: Point | None = None
    direction_deg: Number | None = None  # of the tip: 0 is to the right and 90 is down
    part: Points | None = None  # some stretch of the body lies along this line
    pins: Annotated[tuple[Pin, ...], Field(max_length=16)] = ()
    depth: Depth | None = None  # which way the tip faces, where both fit

    if TYPE_CHECKING:

        def __init__(self, **values: Any) -> None: ...  # lists and arrays do as well as tuples

    @property
    def is_whole(self) -> bool:
        return self.line is not None or self.picture is not None

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        partial = any(each is not None for each in (self.tip, self.direction_deg, self.part)) or bool(self.pins)
        if (self.line is not None) + (self.picture is not None) + partial != 1:
            raise ValueError("give `line`, or `picture`, or any of `tip`, `direction_deg`, `part` and `pins`")
        if self.line is not None and len(set(self.line)) < 2:
            raise ValueError("a line needs two different points")
        return self


class Step(Goal):
    hold_s: Annotated[Number, Field(ge=0, le=86400)] | None = None  # from its arrival


class Programme(Value):
    """One target or a sequence, and the zones that bind throughout."""

    targets: Annotated[tuple[Step, ...], Field(max_length=MAX_STEPS)] = ()
    keep_out: Annotated[tuple[Zone, ...], Field(max_length=MAX_ZONES)] = ()
    repeat: Annotated[int, Field(ge=1, strict=True)] | Literal["forever"] = 1


def as_step(goal: Goal, hold_s: float | None = None) -> Step:
    return Step(**{**dict(goal), "hold_s": hold_s})


def complaint(error: ValidationError, where: object) -> RigError:
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"][:3])
    key = "repeat" if key.startswith("repeat") else key
    if problem["type"] == "extra_forbidden":
        return RigError(f"{where} has an unknown key, {key}: correct or remove it.")
    cause = problem["msg"].removeprefix("Value error, ")
    return RigError(f"{where} has a bad {key} ({cause[0].lower()}{cause[1:]}): correct it.")
