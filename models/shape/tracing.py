"""A first chain of discs from a mask alone, by geodesic distance from the base."""

import cv2
import numpy as np

from shapepilot.models.shape.discs import DISCS, length_px, respace
from shapepilot.models.shape.snapping import Sight


def trace_arm(sight: Sight, base: np.ndarray, radius: float) -> np.ndarray | None:
    """Discs from `base` to the far end of what is covered, ignoring anything much thinner than `radius`."""
    mask = cv2.morphologyEx((sight.evidence > 0.3).astype(np.uint8), cv2.MORPH_CLOSE, disc_kernel(3))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc_kernel(0.9 * radius))
    passable = (sight.trust < 0.5) & (cv2.dilate(mask, disc_kernel(3 * radius + 2)) > 0)
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return None
    # The root may still be part of the background: bridge it.
    nearest = np.argmin(np.hypot(columns - base[0], rows - base[1]))
    ends = tuple(np.rint(base).astype(int).tolist()), (int(columns[nearest]), int(rows[nearest]))
    way = np.maximum(cv2.line(passable.astype(np.uint8), *ends, 1, 3), mask)
    # Gaps are bridged only if much would be left out, or a hook's tip would be joined to the body.
    for gap_px in (3 * radius, 6 * radius):
        parts = cv2.connectedComponents(way)[1]
        if (parts[rows, columns] == parts[rows[nearest], columns[nearest]]).mean() < 0.7:
            way = np.maximum(way, cv2.dilate(mask, disc_kernel(gap_px + 2)))
    return _trace(mask, way, base)


def ridge_radius(masks: np.ndarray) -> float:
    """The typical half width of the bars in some masks; at least 1."""
    ridges = []
    for mask in masks[:: 1 + len(masks) // 60].astype(np.uint8):
        depth = cv2.distanceTransform(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, disc_kernel(3)), cv2.DIST_L2, 5)
        ridges.append(depth[(depth >= cv2.dilate(depth, disc_kernel(3))) & (depth > 0.5 * depth.max())])
    depths = np.concatenate(ridges)
    return max(1.0, float(np.median(depths))) if depths.size else 1.0


def _trace(mask: np.ndarray, passable: np.ndarray, start: np.ndarray) -> np.ndarray | None:
    """Discs along the middle of `mask`, from `start` (x, y) to its farthest point; None if nothing is in reach.

    The way may cross `passable` pixels, where the arm would not show, but does not end on them.
    """
    from skimage.graph import MCP_Geometric  # slow to import, and not needed to open the window

    mask, origin = mask.astype(bool), tuple(np.clip(np.rint(start[::-1]).astype(int), 0, np.array(mask.shape) - 1))
    region = mask | passable.astype(bool)
    region[origin] = True
    reach = MCP_Geometric(np.where(region, 1.0, np.inf)).find_costs([origin])[0]
    reach[~(mask & np.isfinite(reach))] = 0
    if reach.max() < 6:
        return None
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)
    middle = MCP_Geometric(np.where(region, 1 / (0.5 + depth) ** 2, np.inf))
    end = np.unravel_index(reach.argmax(), reach.shape)
    middle.find_costs([origin], [end])
    rows, columns = np.array(middle.traceback(end)).T
    radius = max(0.7, float(np.percentile(depth[rows, columns], 60)) - 0.3)
    # The way ends on the outline, a radius past the last disc's centre.
    path = np.stack([columns, rows], axis=1)[: max(3, len(rows) - round(0.8 * radius))].astype(float)
    path[0] = start
    if length_px(path) < 3:
        return None
    line = respace(path, 3 * DISCS - 2)
    for _ in range(3):
        line[1:-1] = (line[:-2] + line[1:-1] + line[2:]) / 3
    return np.column_stack([respace(line, DISCS), np.full(DISCS, radius)])


def disc_kernel(diameter: float) -> np.ndarray:
    size = 2 * int(diameter / 2) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
