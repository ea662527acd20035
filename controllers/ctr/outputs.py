"""The tables that forward and inverse kinematics write, as named columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from shapepilot.controllers.ctr.files import pose_names
from shapepilot.hardware.tables import writing_table
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.kinematics import Shapes
from shapepilot.models.ctr.limits import joint_names
from shapepilot.models.errors import DataError

Columns = dict[str, np.ndarray]


def joint_columns(joints: np.ndarray) -> Columns:
    return dict(zip(joint_names(joints.shape[1] // 2), joints.T, strict=True))


def frame_columns(frames: np.ndarray) -> Columns:
    """The pose of each of the (rows, tubes, 4, 4) frames, under the names that targets are read from."""
    names = [name for tube in range(frames.shape[1]) for name in pose_names(tube + 1)]
    return dict(zip(names, poses.to_poses(frames).reshape(len(frames), len(names)).T, strict=True))


def stability_columns(shapes: Shapes) -> Columns:
    return {"snap_margin": shapes.snap_margin, "equilibria": shapes.equilibria}


def backbone_columns(backbone: np.ndarray, rows_before: int = 0) -> Columns:
    """One line a point; `row` counts the shapes from 1."""
    if len(backbone) and not backbone.shape[1]:
        raise DataError("A model learned from data knows the tubes' ends and no backbone: add --robot for that.")
    rows = np.repeat(rows_before + 1 + np.arange(len(backbone)), backbone.shape[1])
    return {"row": rows} | dict(zip("xyz", backbone.reshape(-1, 3).T, strict=True))


def write_columns(path: Path | str, columns: Columns) -> None:
    with writing_columns(path) as add:
        add(columns)


@contextmanager
def writing_columns(path: Path | str | None) -> Iterator[Callable[[Columns], None]]:
    """Yields `add(columns)`, to be called for each block of rows. With no path nothing is written."""
    if path is None:
        yield lambda columns: None
        return
    with writing_table(path) as add_rows:
        headed = False

        def add(columns: Columns) -> None:
            nonlocal headed
            if not headed:
                add_rows([list(columns)])
            headed = True
            add_rows(np.column_stack(list(columns.values())).astype(float))

        yield add
