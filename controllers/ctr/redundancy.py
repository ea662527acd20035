"""The paper's redundancy analysis: how often different joints in a data set put the tip in the same pose."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shapepilot.controllers.ctr.terms import motion
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.dataset import Dataset

SAME_MM, SAME_DEG = 0.5, 1.0
MOST_ROWS = 100_000  # the paper's number: the share grows with the rows, so more would not compare
_NEIGHBOURS = 32


@dataclass(frozen=True)
class Redundancy:
    rows: int
    share: float  # of rows whose pose another, distinct configuration has too
    cluster_size: float  # the mean number of such configurations for a row, its own included


def counted_rows(count: int) -> slice:
    return slice(None, None, -(-count // MOST_ROWS))


def redundancy(data: Dataset) -> Redundancy:
    data = data[counted_rows(len(data))]
    tips = data.frames[:, 0]
    tree = KDTree(tips[:, :3, 3])
    _, neighbours = tree.query(tips[:, :3, 3], _NEIGHBOURS, distance_upper_bound=SAME_MM)
    rows, places = np.nonzero(neighbours < len(data))
    others = neighbours[rows, places]
    alike = poses.angle_deg(tips[rows], tips[others]) <= SAME_DEG
    distinct = motion(data.joints[rows], data.joints[others]) >= 1
    sizes = 1 + np.bincount(rows[alike & distinct], minlength=len(data))
    return Redundancy(len(data), float((sizes > 1).mean()), float(sizes.mean()))
