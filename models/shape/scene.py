"""What the camera sees apart from the arm, and how the arm is told from it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.snapping import Sight

# A pixel this far towards the arm's colour is still background (a shadow); this close to it, wholly arm (shading).
DEAD_ZONE = 0.25
MAIN_COLOUR_SHARE = 0.8  # with a neighbour this near the arm's main colour, a pixel is judged by that colour


@dataclass(frozen=True)
class Scene:
    background: np.ndarray  # (height, width, 3) float32, without the arm
    colour: np.ndarray  # the arm's main colour, float32
    noise: float  # grey levels
    darkest_shadow: float  # the share of the light that the arm's shadow leaves
    base: np.ndarray  # x, y
    heading: np.ndarray  # the unit vector along which the arm leaves its base
    radius: float
    steady: np.ndarray  # (height, width) uint8: 1 where neither the arm nor its shadow often is
    blind: np.ndarray  # (height, width) uint8: 1 where something fixed stands in front of the arm

    def __post_init__(self) -> None:
        """Compiled code does not check its indices, and a scene may come from someone else's file."""
        height, width = self.steady.shape
        sizes = self.background.shape, self.blind.shape, self.colour.shape, self.base.shape, self.heading.shape
        if sizes != ((height, width, 3), (height, width), (3,), (2,), (2,)):
            raise ValueError("The scene's parts do not fit together.")

    @property
    def template(self) -> np.ndarray:
        return np.rint(self.background.clip(0, 255)).astype(np.uint8)

    @property
    def pale_arm(self) -> bool:
        return bool(self.colour.mean() > np.median(self.background))

    @cached_property
    def tolerance(self) -> np.ndarray:
        """How far a pixel may stray and still be background, squared. Edges never line up exactly, so they get more."""
        edges = cv2.morphologyEx(self.background, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return (3 * (8 + 4 * self.noise) ** 2 + ((0.3 * edges) ** 2).sum(axis=-1)).astype(np.float32)

    @cached_property
    def _faint(self) -> float:
        return 3 * (12 + 5 * self.noise) ** 2

    @cached_property
    def contrast(self) -> np.ndarray:
        """How well the arm would show on each pixel, 0 to 1: not at all where the background has its colour."""
        squared = ((self.background - self.colour) ** 2).sum(axis=-1)
        return ((1 - self.blind) * squared**2 / (squared**2 + self._faint**2)).astype(np.float32)

    def look(self, image: np.ndarray, reached: np.ndarray | None = None) -> Sight:
        """The arm in a float32 picture that is in the scene's place and light. `reached` is 0 where it has no pixel."""
        cover, trust = self.coverage(image)
        shade = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) - float(self.colour @ (0.114, 0.587, 0.299))) / 40
        return Sight(cover, trust if reached is None else trust * reached, shade)

    def coverage(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much of each pixel is covered, and how far that can be trusted; both 0 to 1."""
        cover, trust = np.zeros_like(self.contrast), self.contrast.copy()
        _coverage(image, self.background, self.tolerance, self.colour, self._faint, self.darkest_shadow, cover, trust)
        return cover, trust * (1 - self.blind)


@kernel(fastmath=True, inline="always")
def _share(
    image: np.ndarray, background: np.ndarray, y: int, x: int, colour: np.ndarray, light: float
) -> tuple[float, float]:
    """How far a pixel lies from its background, in that light, towards `colour`; and their squared distance."""
    contrast, towards = 1e-3, 0.0
    for channel in range(3):
        behind = light * background[y, x, channel]
        contrast += (colour[channel] - behind) ** 2
        towards += (colour[channel] - behind) * (image[y, x, channel] - behind)
    return towards / contrast, contrast


@kernel(fastmath=True, inline="always")
def _light_beside(lits: np.ndarray, powers: np.ndarray, near_arm: np.ndarray, y: int, x: int) -> float:
    """The light on the background next to the arm. Its own shadow would otherwise pull its edge outwards."""
    lit = power = 1000.0  # about one dark pixel's worth of full light
    for j in range(max(0, y - 2), min(len(lits), y + 3)):
        for i in range(max(0, x - 2), min(lits.shape[1], x + 3)):
            if not near_arm[j + 1, i + 1]:
                lit, power = lit + lits[j, i], power + powers[j, i]
    return lit / power


@kernel(fastmath=True, error_model="numpy")
def _coverage(
    image: np.ndarray,
    background: np.ndarray,
    tolerance: np.ndarray,
    colour: np.ndarray,
    faint: float,
    darkest_shadow: float,
    cover: np.ndarray,
    trust: np.ndarray,
) -> None:
    height, width = cover.shape
    # For pixels that are neither the background nor a shadow on it: how far off they are, squared; negative
    # for the main colour.
    change = np.zeros((height + 2, width + 2), np.float32)
    near_change, near_main = np.zeros((height + 2, width + 2), np.uint8), np.zeros((height + 2, width + 2), np.uint8)
    lits, powers = np.empty((height, width), np.float32), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            lit = power = seen = np.float32(1e-3)
            for channel in range(3):
                lit += image[y, x, channel] * background[y, x, channel]
                power += background[y, x, channel] * background[y, x, channel]
                seen += image[y, x, channel] * image[y, x, channel]
            lits[y, x], powers[y, x] = lit, power
            if seen - 2 * lit + power < tolerance[y, x]:
                continue
            light = min(1.1, max(darkest_shadow, float(lit / power)))
            off = seen - 2 * light * lit + light * light * power
            main = trust[y, x] > 0.5 and _share(image, background, y, x, colour, 1.0)[0] > MAIN_COLOUR_SHARE
            # A grey tip may be only a little darker than a shadow, so little is allowed past the darkest one.
            if main or off > tolerance[y, x] * (0.2 if light == darkest_shadow else 1.0):
                change[y + 1, x + 1] = -off if main else off
                for k in range(9):
                    near_change[y + k // 3, x + k % 3] = 1
                    near_main[y + k // 3, x + k % 3] |= main
    for y in range(height):
        for x in range(width):
            if not near_change[y + 1, x + 1]:
                continue
            light = _light_beside(lits, powers, near_change, y, x)
            share, contrast = _share(image, background, y, x, colour, light)
            # A tip or a cap has a colour of its own, so its edge is judged against the clearest pixel beside it.
            # The blurred edge of the main colour does not show that it has one.
            clearest, row, column, has_own_colour = 0.0, y, x, False
            for k in range(9):
                j, i = y + k // 3, x + k % 3
                has_own_colour |= change[j, i] > 0 and not near_main[j, i]
                if change[j, i] > clearest:
                    clearest, row, column = change[j, i], j - 1, i - 1
            if has_own_colour and (change[y + 1, x + 1] or not near_main[y + 1, x + 1]):
                main_share = share if near_main[y + 1, x + 1] else 0.0
                share, contrast = _share(image, background, y, x, image[row, column], light)
                share = max(share, main_share)
            cover[y, x] = min(1.0, max(0.0, (share - DEAD_ZONE) / (1 - 2 * DEAD_ZONE)))
            trust[y, x] = contrast * contrast / (contrast * contrast + faint * faint)
