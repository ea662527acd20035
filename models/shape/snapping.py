"""Moving a chain of discs onto the arm's outline, to a fraction of a pixel."""

from dataclasses import dataclass

import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.discs import DISCS, FAR, lengths_along, measure_outline, space_like

BAND_PX = 2.0  # pixels this near the outline pull on it, so one step moves it about this far
EDGE_SIGMA_PX = 0.35  # of one pixel's length of outline


@dataclass(frozen=True)
class Snap:
    discs: np.ndarray
    amounts: np.ndarray  # of each mode
    missing_px: float  # area inside the outline that does not look like arm
    stray_px: float  # area outside the outline that does
    visible: np.ndarray  # for each disc, the share of its outline that could be judged

    @property
    def mismatch_px(self) -> float:
        return self.missing_px + self.stray_px


class Sight:
    """How much of each pixel of one picture the arm covers, and how far that can be trusted."""

    def __init__(self, cover: np.ndarray, trust: np.ndarray, shade: np.ndarray | None = None) -> None:
        self.cover, self.trust = cover, trust
        self.shade = shade  # how much brighter than the arm's main colour; a drawing has none
        self.evidence = cover * trust
        self.area_px = float(self.evidence.sum())

    def snap(self, discs: np.ndarray, cap: float, modes: np.ndarray, steps: int, reach_px: float = BAND_PX) -> Snap:
        """Gauss-Newton from `discs` along the columns of `modes`, each with a unit normal prior.

        The first step looks `reach_px` outside the outline, and the later ones less.
        """
        moved, amounts, missing, explained, visible = _snap(
            self.cover, self.trust, discs, float(cap), np.ascontiguousarray(modes), steps, float(reach_px)
        )
        return Snap(moved, amounts, missing, self.area_px - explained, visible)


@kernel()
def solve_positive(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Cholesky's method. For systems this small, calling LAPACK costs more than solving."""
    size = len(vector)
    lower, result = np.zeros((size, size)), vector.copy()
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[i, j] = max(rest, 1e-12) ** 0.5 if i == j else rest / lower[j, j]
        for k in range(i):
            result[i] -= lower[i, k] * result[k]
        result[i] /= lower[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            result[i] -= lower[k, i] * result[k]
        result[i] /= lower[i, i]
    return result


@kernel(fastmath=True, error_model="numpy")
def _snap(
    covers: np.ndarray,
    trusts: np.ndarray,
    start: np.ndarray,
    cap: float,
    modes: np.ndarray,
    steps: int,
    reach: float,
) -> tuple[np.ndarray, np.ndarray, float, float, np.ndarray]:
    height, width = covers.shape
    distance = np.full((height, width), FAR)
    nearest, touched = np.empty((height, width, 4), np.float32), np.empty(height * width, np.int32)
    discs, amounts, slope = start.copy(), np.zeros(modes.shape[1]), np.empty(6)
    for step in range(steps + 1):
        blocks, pulls = np.zeros((DISCS - 1, 6, 6)), np.zeros((DISCS - 1, 6))
        judged, outline = np.zeros(DISCS), np.zeros(DISCS)
        missing = explained = 0.0
        outer = max(BAND_PX, reach * 0.65**step) if step < steps else BAND_PX
        for index in range(measure_outline(discs, cap, outer, distance, nearest, touched)):
            y, x = divmod(touched[index], width)
            signed, place = distance[y, x], nearest[y, x, 0]
            distance[y, x] = FAR
            cover, trust = covers[y, x], trusts[y, x]
            excess = cover - min(1.0, max(0.0, 0.5 - signed))
            missing += trust * max(0.0, -excess)
            explained += trust * (cover - max(0.0, excess))
            if signed <= -BAND_PX:
                continue
            # Summed across the band, the excess is how far the outline must move outwards.
            bump = (1 - (signed / (outer if signed > 0 else BAND_PX)) ** 2) ** 2
            outline[int(place + 0.5)] += bump
            judged[int(place + 0.5)] += bump * trust
            if step == steps:
                continue
            link = min(int(place), DISCS - 2)
            for k in range(3):
                slope[k + 3] = nearest[y, x, k + 1] * (place - link)
                slope[k] = nearest[y, x, k + 1] - slope[k + 3]
            weight = trust * bump / EDGE_SIGMA_PX**2
            for i in range(6):
                pulls[link, i] += weight * excess * slope[i]
                for j in range(6):
                    blocks[link, i, j] += weight * (2.2 / (BAND_PX + outer)) * slope[i] * slope[j]
        if step < steps:
            _advance(discs, amounts, modes, blocks, pulls)
    for disc in range(DISCS):
        judged[disc] /= outline[disc] + 1e-3
    # Spacing evenly would cut a tight hook's corner a little more on every frame.
    return space_like(discs, lengths_along(start)), amounts, missing, explained, judged


@kernel(fastmath=True)
def _advance(discs: np.ndarray, amounts: np.ndarray, modes: np.ndarray, blocks: np.ndarray, pulls: np.ndarray) -> None:
    """One step, in place, from each link's normal equations."""
    count = len(amounts)
    normal, gradient, row = np.zeros((count, count)), np.empty(count), np.empty(count)
    for m in range(count):
        normal[m, m], gradient[m] = 1.0, -amounts[m]
    for link in range(DISCS - 1):
        for i in range(6):
            for m in range(count):
                row[m] = 0.0
            for j in range(6):
                for m in range(count):
                    row[m] += blocks[link, i, j] * modes[3 * link + j, m]
            for m in range(count):
                share = modes[3 * link + i, m]
                gradient[m] += share * pulls[link, i]
                for n in range(m + 1):
                    normal[m, n] += share * row[n]
    change = solve_positive(normal, gradient)
    for m in range(count):
        amounts[m] += change[m]
        for k in range(3 * DISCS):
            discs[k // 3, k % 3] += modes[k, m] * change[m]
    for disc in range(DISCS):
        discs[disc, 2] = max(discs[disc, 2], 0.3)
