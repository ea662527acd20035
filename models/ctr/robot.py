"""What a robot file says: the tubes, their limits and, once calibrated, where the robot stands."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import tomlkit
from pydantic import Field, ValidationError, model_validator

from shapepilot.models.ctr.limits import SLACK, Limits
from shapepilot.models.ctr.toml_files import Section, check_format, read_toml, refusal

FORMAT = 1
MAX_BEND_RAD = 4 * math.pi  # a tube that curls further is a curvature typed in the wrong unit
MIN_BEND_RAD = math.radians(1)  # so is a robot whose most curved tube bends less
MIN_LENGTH_MM = 2.0  # a shorter tube was typed in metres

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]


class Tube(Section):
    """A straight part and then an arc. With no limits it turns freely and slides as far as it nests."""

    length_mm: Annotated[float, Field(gt=0, le=10_000)]
    curved_length_mm: NotNegative
    curvature_per_m: Annotated[float, Field(ge=0, le=10_000)]
    outer_diameter_mm: Positive
    inner_diameter_mm: NotNegative
    youngs_modulus_gpa: Positive = 50.0
    poisson_ratio: Annotated[float, Field(gt=-1, le=0.5)] = 0.3
    rotation_limits_deg: tuple[float, float] | None = None
    gap_limits_mm: tuple[NotNegative, NotNegative] | None = None
    torsion_factor: Positive = 1.0
    rotation_offset_deg: float = 0.0
    translation_offset_mm: float = 0.0

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.inner_diameter_mm >= self.outer_diameter_mm:
            raise ValueError("inner_diameter_mm must be less than outer_diameter_mm")
        if self.curved_length_mm > self.length_mm:
            raise ValueError("curved_length_mm cannot be more than length_mm")
        if self.length_mm <= max(self.outer_diameter_mm, MIN_LENGTH_MM):
            raise ValueError("length_mm is too small for a tube, so it is not in mm")
        if self.bend_rad > MAX_BEND_RAD:
            raise ValueError("curvature_per_m curls the tube more than twice round, so it is not in 1/m")
        for name in ("rotation_limits_deg", "gap_limits_mm"):
            if (limits := getattr(self, name)) and limits[0] > limits[1]:
                raise ValueError(f"{name} must give the lower limit first")
        return self

    @property
    def bend_rad(self) -> float:
        return self.curvature_per_m * self.curved_length_mm / 1000

    @property
    def bending_stiffness(self) -> float:
        """EI, in N mm²."""
        return 1e3 * self.youngs_modulus_gpa * math.pi / 64 * (self.outer_diameter_mm**4 - self.inner_diameter_mm**4)

    @property
    def torsional_stiffness(self) -> float:
        """GJ, in N mm²."""
        return self.torsion_factor * self.bending_stiffness / (1 + self.poisson_ratio)


class Placement(Section):
    """A pose; the quaternion is qw, qx, qy, qz."""

    position_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)
    quaternion: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        if abs(math.hypot(*self.quaternion) - 1) > 0.02:
            raise ValueError("quaternion must have length 1")
        return self


class Residual(Section):
    """What the mechanics miss at the tip: Gaussian bumps at `centres` (joints), as `residual.py` evaluates them."""

    length_scales: tuple[Positive, ...]
    centres: tuple[tuple[float, ...], ...] = Field(min_length=1)
    weights: tuple[tuple[float, float, float, float, float, float], ...]


class Robot(Section):
    """Tubes run from the innermost out. `base` is the exit in the tracker's frame; `sensor` sits on the tip."""

    format: int = FORMAT
    name: str = ""
    tubes: tuple[Tube, ...]
    base: Placement | None = None
    sensor: Placement | None = None
    residual: Residual | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not 2 <= len(self.tubes) <= 4:
            raise ValueError(f"a robot has two to four tubes, not {len(self.tubes)}")
        if 0 < max(tube.bend_rad for tube in self.tubes) < MIN_BEND_RAD:
            raise ValueError("no tube bends by one degree, so curvature_per_m is not in 1/m")
        for number, (inner, outer) in enumerate(pairwise(self.tubes), 1):
            if inner.outer_diameter_mm > outer.inner_diameter_mm:
                raise ValueError(f"tube {number} is too wide to go inside tube {number + 1} (the innermost is first)")
            if inner.length_mm < outer.length_mm:
                raise ValueError(f"tube {number} is shorter than tube {number + 1}, which is round it")
        for number, (tube, widest) in enumerate(zip(self.tubes, self.widest_gaps_mm, strict=True), 1):
            if tube.gap_limits_mm and tube.gap_limits_mm[1] > widest + SLACK:
                raise ValueError(f"gap_limits_mm of tube {number} go past {widest:g}, where its tip draws back inside")
        if self.residual:
            sizes = {len(self.residual.length_scales), *map(len, self.residual.centres)}
            if sizes != {2 * len(self.tubes)} or len(self.residual.centres) != len(self.residual.weights):
                raise ValueError("the residual does not match the number of tubes")
        return self

    @property
    def widest_gaps_mm(self) -> np.ndarray:
        """The gap at which each tube's tip is flush with the next tube's, or with the exit."""
        return -np.diff([tube.length_mm for tube in self.tubes], append=0.0)

    @property
    def limits(self) -> Limits:
        ranges = []
        for tube, widest in zip(self.tubes, self.widest_gaps_mm, strict=True):
            low, high = tube.rotation_limits_deg or (-180, 180)
            ranges += [np.radians((-180, 180) if high - low >= 360 else (low, high)), tube.gap_limits_mm or (0, widest)]
        return Limits(*np.array(ranges, dtype=float).T.copy())

    def to_toml(self) -> str:
        content = tomlkit.item(self.model_dump(mode="json", exclude_none=True))
        if self.residual:
            content["residual"]["centres"].multiline(True)
            content["residual"]["weights"].multiline(True)
        return tomlkit.dumps(content)


def make_robot(content: dict[str, Any], source: str = "The robot") -> Robot:
    """A robot from the keys of a robot file, or a `DataError` that names the tube and the key."""
    check_format(content, FORMAT, source)
    try:
        return Robot.model_validate(content)
    except ValidationError as error:
        raise refusal(error, source) from None


def load_robot(path: Path | str) -> Robot:
    path = Path(path)
    return make_robot(read_toml(path, "robot file"), path.name)
