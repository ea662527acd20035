"""An arm in a picture: a chain of discs (x, y, radius), evenly spaced from its base to its tip."""

import math

import numpy as np

from shapepilot.models.compiling import kernel

DISCS = 16
ROUND = 1.0  # a tip's `cap` runs from 0, cut square at the last disc's centre, to this
BLUR_PX = 1.2  # no corner looks sharper than this
FAR = np.float32(1e3)


@kernel()
def lengths_along(points: np.ndarray) -> np.ndarray:
    lengths = np.zeros(len(points))
    for i in range(1, len(points)):
        dx, dy = points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
        lengths[i] = lengths[i - 1] + math.sqrt(dx * dx + dy * dy) + 1e-9
    return lengths


@kernel()
def respace(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points at equal fractions of a polyline's length. Columns past x and y are carried along."""
    places = np.empty(count)
    for k in range(count):
        places[k] = k
    return space_like(points, places)


@kernel()
def space_like(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Points along a polyline, spaced in proportion to `places`, which rise from 0."""
    lengths, spaced = lengths_along(points), np.empty((len(places), points.shape[1]))
    i = 0
    for k in range(len(places)):
        wanted = lengths[-1] * places[k] / places[-1]
        while i < len(points) - 2 and lengths[i + 1] < wanted:
            i += 1
        share = (wanted - lengths[i]) / (lengths[i + 1] - lengths[i])
        for column in range(points.shape[1]):
            spaced[k, column] = points[i, column] + share * (points[i + 1, column] - points[i, column])
    return spaced


def length_px(line: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(line[:, :2], axis=0), axis=1).sum())


def gap_px(first: np.ndarray, second: np.ndarray) -> float:
    """The mean distance between two chains' discs."""
    return float(np.hypot(first[:, 0] - second[:, 0], first[:, 1] - second[:, 1]).sum()) / DISCS


def centre_line_error(first: np.ndarray, second: np.ndarray) -> float:
    """The mean distance between two lines at 32 equal fractions of their lengths."""
    first, second = (respace(np.ascontiguousarray(line[:, :2], float), 32) for line in (first, second))
    return float(np.linalg.norm(first - second, axis=1).mean())


@kernel(fastmath=True)
def measure_outline(
    discs: np.ndarray, cap: float, margin: float, distance: np.ndarray, nearest: np.ndarray, touched: np.ndarray
) -> int:
    """Signed distance to the outline, for the pixels within `margin` of the arm.

    `distance` (height, width) must hold FAR. `nearest` (height, width, 4) receives the place along the chain, in discs,
    the outward normal, and how fast the outline follows the radius. Returns how many flat indices are in `touched`.
    """
    height, width = distance.shape
    count = 0
    for link in range(len(discs) - 1):
        x0, y0, r0 = discs[link, 0], discs[link, 1], discs[link, 2]
        x1, y1, r1 = discs[link + 1, 0], discs[link + 1, 1], discs[link + 1, 2]
        length = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2) + 1e-6
        tx, ty = (x1 - x0) / length, (y1 - y0) / length
        is_tip = link == len(discs) - 2
        reach = max(r0, r1) * (1.4 if is_tip else 1.0) + margin
        for y in range(max(0, int(min(y0, y1) - reach + 1)), min(height, int(max(y0, y1) + reach + 1))):
            for x in range(max(0, int(min(x0, x1) - reach + 1)), min(width, int(max(x0, x1) + reach + 1))):
                along, across = (x - x0) * tx + (y - y0) * ty, (y - y0) * tx - (x - x0) * ty
                if link == 0 and along < 0:
                    continue  # behind the base lies the mount
                share = min(1.0, max(0.0, along / length))
                radius = r0 + share * (r1 - r0)
                if is_tip and along > 0:  # a box with rounded corners, of the area of the rim's ellipse
                    corner = max(math.sqrt(cap) * radius, min(radius, BLUR_PX))
                    side, ahead = abs(across) - radius + corner, along - length - cap * radius + corner
                    if side > 0 and ahead > 0:
                        gap = math.sqrt(side * side + ahead * ahead)
                        side, ahead = side / gap, ahead / gap
                    else:
                        gap = max(side, ahead)
                        side, ahead = (1.0, 0.0) if side > ahead else (0.0, 1.0)
                    signed, growth = gap - corner, cap + (1 - cap) * side
                    side = side if across > 0 else -side
                else:
                    ahead = along - share * length
                    gap = math.sqrt(across * across + ahead * ahead) + 1e-9
                    signed, growth, side, ahead = gap - radius, 1.0, across / gap, ahead / gap
                if signed < margin and signed < distance[y, x]:
                    if distance[y, x] == FAR:
                        touched[count] = y * width + x
                        count += 1
                    distance[y, x] = signed
                    nearest[y, x, 0] = link + share
                    nearest[y, x, 1] = ahead * tx - side * ty
                    nearest[y, x, 2] = ahead * ty + side * tx
                    nearest[y, x, 3] = growth
    return count


def outline_distance(discs: np.ndarray, size: tuple[int, ...], cap: float = ROUND, margin: float = 1.0) -> np.ndarray:
    """Signed distance (height, width) to the arm's outline; FAR beyond `margin`."""
    distance = np.full(size[:2], FAR)
    nearest, touched = np.empty((*size[:2], 4), np.float32), np.empty(distance.size, np.int32)
    measure_outline(np.ascontiguousarray(discs, float), float(cap), float(margin), distance, nearest, touched)
    return distance


def silhouette(discs: np.ndarray, size: tuple[int, ...], cap: float = ROUND) -> np.ndarray:
    """How much of each pixel the arm covers, 0 to 1."""
    return np.clip(0.5 - outline_distance(discs, size, cap), 0, 1)


def smooth_modes(position_px: float, radius_px: float, bends: int = 7) -> np.ndarray:
    """Likely smooth changes to a chain, as columns (DISCS * 3, modes), each one standard deviation long."""
    along = np.linspace(0, 1, DISCS)
    columns = []
    for axis in (0, 1):
        waves = [position_px * np.sin((k + 0.5) * np.pi * along) / (1 + k) for k in range(bends)]
        columns += [np.outer(wave, np.eye(3)[axis]) for wave in waves]
    columns += [np.outer(radius_px * np.cos(k * np.pi * along) / (1 + k), np.eye(3)[2]) for k in range(3)]
    return np.stack([column.ravel() for column in columns], axis=1)


def sideways_base(heading: np.ndarray, sigma_px: float) -> np.ndarray:
    """A mode (DISCS * 3,) that moves the base across the arm. Along it, nothing in a picture would hold it."""
    return np.outer(sigma_px * np.linspace(1, 0, DISCS) ** 4, (-heading[1], heading[0], 0)).ravel()
