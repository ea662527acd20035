"""A simulated webcam: perspective, a shadow, blur, flicker and noise, drawn with OpenCV."""

from dataclasses import dataclass

import cv2
import numpy as np

FRAME_PX = 256
_SUBPIXEL_BITS = 4
_RING = np.stack([np.cos(angles := np.linspace(0, 2 * np.pi, 12, endpoint=False)), np.sin(angles)], 1)


@dataclass(frozen=True)
class Lens:
    axes: np.ndarray  # rows: the camera's right, down and forward, in the rod's frame
    position: np.ndarray
    focal_px: float

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and depths of points (..., 3)."""
        local = (points - self.position) @ self.axes.T
        return self.focal_px * local[..., :2] / local[..., 2:] + (FRAME_PX - 1) / 2, local[..., 2]


@dataclass(frozen=True)
class Solids:
    """Short pieces of tube, each the hull of two rings."""

    rings: np.ndarray  # (pieces, points, 3)
    colours: np.ndarray  # (pieces, 3), BGR


def rings(centres: np.ndarray, orientations: np.ndarray, radius: np.ndarray | float) -> np.ndarray:
    """Circles (sections, 12, 3) round the z axis of each section."""
    return centres[:, None] + np.reshape(radius, (-1, 1, 1)) * (_RING @ orientations[:, :, :2].transpose(0, 2, 1))


def between(circles: np.ndarray) -> np.ndarray:
    """The pieces that join each ring to the next."""
    return np.concatenate([circles[:-1], circles[1:]], axis=1)


class Webcam:
    def __init__(self, lens: Lens, background: np.ndarray, seed: int) -> None:
        self.lens = lens
        self._background = cv2.resize(background, (FRAME_PX, FRAME_PX), interpolation=cv2.INTER_CUBIC)
        self._random = np.random.default_rng(seed)
        # Each frame takes a random window of this; fresh noise would cost more than the physics.
        self._noise = np.rint(3.0 * self._random.standard_normal(4 * self._background.size, np.float32)).astype(np.int8)

    def photograph(self, solids: Solids, time_s: float) -> np.ndarray:
        pixels, depths = self.lens.project(solids.rings)
        canvas = cv2.resize(self._shadowed(pixels), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        corners = np.rint((2 * pixels + 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        for piece in np.argsort(-depths.mean(1)):
            hull = cv2.convexHull(corners[piece])
            cv2.fillConvexPoly(canvas, hull, solids.colours[piece].tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)
        image = cv2.GaussianBlur(cv2.resize(canvas, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), (3, 3), 0.8)
        flicker = 1 + 0.025 * np.sin(2 * np.pi * 1.3 * time_s) + 0.01 * self._random.standard_normal()
        start = self._random.integers(len(self._noise) - image.size)
        noise = self._noise[start : start + image.size].reshape(image.shape)
        return cv2.add(cv2.convertScaleAbs(image, alpha=flicker), noise, dtype=cv2.CV_8U)

    def _shadowed(self, pixels: np.ndarray) -> np.ndarray:
        light: np.ndarray = np.full((FRAME_PX // 4, FRAME_PX // 4), 255, np.uint8)
        outline = np.rint((pixels / 4 + (4.0, 2.5)) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(light, list(outline), True, 205, 2, cv2.LINE_8, _SUBPIXEL_BITS)
        light = cv2.resize(cv2.GaussianBlur(light, (0, 0), 1.5), (FRAME_PX, FRAME_PX))
        return cv2.multiply(self._background, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)
