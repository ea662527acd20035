"""From a camera frame to the view: the small picture that is recorded, learned from and drawn on."""

import math

import cv2
import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import View

VIEW_SIDE_PX = 128
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def view_size(width: int, height: int) -> tuple[int, int]:
    """The size with these proportions and as many pixels as a 128 px square."""
    scale = VIEW_SIDE_PX / math.sqrt(width * height)
    return round(width * scale), round(height * scale)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Scale to (width, height) without aliasing."""
    # Halving is OpenCV's fast case; averaging over uneven areas is several times slower.
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if image.shape[1] >= size[0] else cv2.INTER_LINEAR)


def to_view(frame: np.ndarray, view: View, zoom: float = 1.0) -> np.ndarray:
    """Crop, shrink and turn a frame. For display, `zoom` keeps more of its pixels, as far as it has them."""
    if view.crop is not None:
        x, y, width, height = view.crop
        if x + width > frame.shape[1] or y + height > frame.shape[0]:
            raise RigError(
                f"The crop {list(view.crop)} does not fit in the {frame.shape[1]}×{frame.shape[0]} picture: "
                "change view.crop in rig.toml."
            )
        frame = frame[y : y + height, x : x + width]
    width, height = view_size(frame.shape[1], frame.shape[0])
    zoom = max(min(zoom, frame.shape[1] / width), 1.0)
    small = resize(frame, (round(zoom * width), round(zoom * height)))
    return cv2.rotate(small, _TURNS[view.rotation]) if view.rotation else small
