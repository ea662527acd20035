"""Where the arm has been, from the pictures alone."""

import cv2
import numpy as np

from shapepilot.hardware.recording import Tick

CHANGED_LEVELS = 30  # from one tick to the next: well above a webcam's noise and flicker
FULL_VISITS = 150


class Coverage:
    """Counts how often something has moved over each pixel. Pass `add` to the loop as its `watch`."""

    def __init__(self) -> None:
        self._visits: np.ndarray = np.empty(0, np.float32)
        self.latest: Tick | None = None

    def add(self, tick: Tick) -> None:
        if self.latest is None:
            self._visits = np.zeros(tick.view.shape[:2], np.float32)
        else:
            blue, green, red = cv2.split(cv2.absdiff(tick.view, self.latest.view))
            self._visits += cv2.max(cv2.max(blue, green), red) > CHANGED_LEVELS
        self.latest = tick

    def picture(self) -> np.ndarray | None:
        """The scene in grey, with the visited area coloured from rare (violet) to often (yellow)."""
        if self.latest is None:
            return None
        visits = cv2.GaussianBlur(self._visits, (0, 0), 0.8)
        share = np.log1p(visits) / np.log1p(max(FULL_VISITS, visits.max()))
        colours = cv2.applyColorMap((255 * share).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
        grey = cv2.cvtColor(cv2.cvtColor(self.latest.view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        opacity = np.minimum(0.9, visits)[..., None]
        return (opacity * colours + (1 - opacity) * grey).astype(np.uint8)
