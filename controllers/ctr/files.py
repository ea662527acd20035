"""Tables of joints, targets and measurements: their columns, their units, and errors that name the line."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapepilot.hardware.tables import Table, read_table
from shapepilot.models.ctr import dataset, poses
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.limits import SLACK, joint_names, with_gaps
from shapepilot.models.ctr.mechanics import NESTING_SLACK_MM, Mechanics
from shapepilot.models.ctr.poses import POSE_NAMES, RowError
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

_DEGREE = np.pi / 180
_RADIANS_IN = {"rad": 1.0, "radians": 1.0, "deg": _DEGREE, "degrees": _DEGREE, "°": _DEGREE}
_MM_IN = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
_MOST_RADIANS = 7 * np.pi  # a few turns are common in radians; more is plainly degrees
_ROUND_DEGREES = ((2 * np.pi, 5), (4 * np.pi, 1))  # so are multiples of five past a turn, and whole numbers past two
_LEAST_MM = 0.25  # translations that all stay under this are plainly metres
_FARTHEST_MM = 1e9


def pose_names(tube: int) -> list[str]:
    """x, y, z, qw, … for the tip (tube 1), and x2, y2, … for the end of tube 2."""
    return [f"{name}{tube if tube > 1 else ''}" for name in POSE_NAMES]


@contextmanager
def naming_lines(table: Table) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise DataError(f"{table.where(error.row)} {error.cause}") from None


def joints_in(table: Table, kinematics: Kinematics) -> np.ndarray:
    """The joint columns in rad and mm. They nest, and for a learned model they are in the range that it has seen."""
    tubes = kinematics.limits.tubes
    if f"alpha{tubes + 1}" in table:
        raise DataError(f"{table.path.name} has alpha{tubes + 1}, but the robot has {tubes} tubes: use --robot.")
    joints = _joints(table, _layout(table, tubes)[0])
    with naming_lines(table):
        if isinstance(kinematics, Mechanics):
            return kinematics.checked(joints)
        outside = np.abs(kinematics.limits.to_unit(joints)).max(axis=1, initial=0) > 1.05
        if outside.any():
            raise RowError(int(outside.argmax()), "is outside the range that the model learned: use a robot file.")
        return joints


@dataclass(frozen=True)
class TargetRows:
    """Targets as a table has them, which takes a fraction of their frames' memory. A slice gives `Targets`."""

    kind: Kind
    tubes: int
    values: np.ndarray  # (rows, tubes that are set, 7)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> Targets:
        given = poses.to_frames(self.values[rows])
        frames = np.tile(np.eye(4), (len(given), self.tubes, 1, 1))
        frames[:, : given.shape[1]] = given
        return Targets(self.kind, frames)


def targets_in(table: Table, kinematics: Kinematics, kind: Kind | None = None) -> Targets:
    return target_rows_in(table, kinematics, kind)[:]


def target_rows_in(table: Table, kinematics: Kinematics, kind: Kind | None = None) -> TargetRows:
    """The targets, of the richest kind that the columns give unless `kind` asks for less."""
    tubes = kinematics.limits.tubes
    columns = _layout(table, tubes)[1]
    kind = kind or _kind(table, columns)
    values = np.tile([0.0, 0, 0, 1, 0, 0, 0], (len(table), kind.positions(tubes), 1))
    for tube, names in enumerate(columns[: kind.positions(tubes)]):
        width = 7 if tube < kind.rotations(tubes) else 3
        values[:, tube, :width] = table.numbers(names[:width])
        values[:, tube, :3] *= _factors(table, names[:3], _MM_IN)
    tips = values[:, 0, :3]
    if len(table) and np.abs(tips).max() < 5 and not table.unit(columns[0][0]):
        known = kinematics.frames(kinematics.limits.sample(64, np.random.default_rng(0)))[:, 0, :3, 3]
        as_mm, as_metres = (np.linalg.norm(scale * tips - known.mean(axis=0), axis=1).mean() for scale in (1, 1000))
        if as_metres < as_mm or as_metres < 3 * np.linalg.norm(known.std(axis=0)) < as_mm:
            raise _wrong_unit(table, columns[0][0], "metres", "m", "mm")
    with naming_lines(table):
        if (far := np.abs(values[..., :3]).max(axis=(1, 2), initial=0) > _FARTHEST_MM).any():
            raise RowError(int(far.argmax()), "has a target over a thousand kilometres away: correct it.")
        poses.check_quaternions(values)
    return TargetRows(kind, tubes, values)


def read_measurements(path: Path | str, mechanics: Mechanics) -> tuple[np.ndarray, Targets]:
    """Joints, and the tip's position or pose that the tracker saw."""
    table = read_table(path)
    joints = joints_in(table, mechanics)
    names = _layout(table, mechanics.limits.tubes)[1][0]
    values = table.numbers(names if any(name in table for name in names[3:]) else names[:3])
    values[:, :3] *= _factors(table, names[:3], _MM_IN)
    if len(table) > 1 and 0 < np.ptp(values[:, :3], axis=0).max() < 1 and not table.unit(names[0]):
        raise _wrong_unit(table, names[0], "metres", "m", "mm")
    with naming_lines(table):
        return joints, Targets.tip(values)


def read_layout(path: Path | str) -> np.ndarray:
    """The rows of a file in the public data set's layout, with or without a header. Columns go by their place."""
    table = read_table(path)
    try:
        tubes = dataset.tubes_in_layout(len(table.names))
    except DataError as error:
        raise DataError(f"{table.path.name} cannot be used. {error}") from None
    if any(name in table and table.column(name) != place for place, name in enumerate(joint_names(tubes))):
        raise DataError(f"The columns of {table.path.name} are out of order: a data set starts alpha1, beta1, alpha2.")
    rows = table.numbers()
    rows[:, : 2 * tubes] = _joints(table, table.names[: 2 * tubes], rows[:, : 2 * tubes])
    if len(rows) > 1 and np.ptp(rows[:, -7:-4], axis=0).max() < 1:
        raise DataError(f"The tip moves less than 1 mm in all of {table.path.name}: give its positions in mm.")
    with naming_lines(table):
        if (crossed := (with_gaps(rows[:, : 2 * tubes])[:, 1::2] < -NESTING_SLACK_MM).any(axis=1)).any():
            raise RowError(int(crossed.argmax()), "has joints that do not nest: they need beta1 ≤ beta2 ≤ … ≤ 0.")
        poses.check_quaternions(dataset.poses_in_layout(rows))
    return rows


def looks_like_degrees(alpha: np.ndarray) -> bool:
    largest = np.abs(alpha).max(initial=0)
    return largest > _MOST_RADIANS or any(largest > past and (alpha % unit == 0).all() for past, unit in _ROUND_DEGREES)


def _layout(table: Table, tubes: int) -> tuple[list[str], list[list[str]]]:
    """The names of the joint columns, and of each tube's pose columns. Only the data set's layout needs no header."""
    if table.has_header or len(table.names) != 7 + 11 * tubes:
        return joint_names(tubes), [pose_names(tube) for tube in range(1, tubes + 1)]
    return table.names[: 2 * tubes], [table.names[::-1][7 * tube : 7 * tube + 7][::-1] for tube in range(tubes)]


def _kind(table: Table, columns: list[list[str]]) -> Kind:
    turned = any(name in table for name in columns[0][3:])
    if any(name in table for names in columns[1:] for name in names[3:]):
        return Kind.FRAMES
    if any(name in table for names in columns[1:] for name in names[:3]):
        return Kind.SHAPE if turned else Kind.POINTS
    return Kind.TIP if turned else Kind.POSITION


def _joints(table: Table, names: list[str], values: np.ndarray | None = None) -> np.ndarray:
    joints = table.numbers(names) if values is None else values
    joints[:, ::2] *= _factors(table, names[::2], _RADIANS_IN)
    joints[:, 1::2] *= _factors(table, names[1::2], _MM_IN)
    alpha = joints[:, ::2][:, [not table.unit(name) for name in names[::2]]]
    if looks_like_degrees(alpha):
        raise _wrong_unit(table, names[0], "degrees", "deg", "rad")
    beta = joints[:, 1::2][:, [not table.unit(name) for name in names[1::2]]]
    if NESTING_SLACK_MM + SLACK < np.abs(beta).max(initial=0) < _LEAST_MM:
        raise _wrong_unit(table, names[1], "metres", "m", "mm")
    return joints


def _factors(table: Table, names: Sequence[str], units: dict[str, float]) -> np.ndarray:
    found = [table.unit(name) for name in names]
    for name, unit in zip(names, found, strict=True):
        if unit and unit not in units:
            raise DataError(f'Column "{name}" of {table.path.name} is in "{unit}": give it in {", ".join(units)}.')
        if not unit and any(units.get(other, 1.0) != 1 for other in found):
            raise DataError(f'Column "{name}" of {table.path.name} has no unit, unlike its fellows: give it one.')
    return np.array([units.get(unit, 1.0) for unit in found])


def _wrong_unit(table: Table, name: str, looks_like: str, unit: str, usual: str) -> DataError:
    remedy = f"convert them to {usual}"
    if table.has_header:
        remedy += f', or name the unit in each header, as in "{name} ({unit})" or "{name} ({usual})"'
    return DataError(f'Column "{name}" of {table.path.name} and its fellows look like {looks_like}: {remedy}.')
