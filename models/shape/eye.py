"""From a live view to the arm's coverage, through a bumped camera, changed light and things in the way."""

from dataclasses import replace

import cv2
import numpy as np

from shapepilot.models.shape.discs import outline_distance
from shapepilot.models.shape.registration import Placement, Registration
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.snapping import Sight

IN_PLACE, PLACEABLE = 0.7, 0.45  # agreement of the background's edges
RECOVERABLE_PX = 36  # any further, and much of where the arm goes is out of the picture
STILL_PX = 0.15  # a camera that seems to have moved less than this has not, and its frames are not resampled
_LEVER = np.array([1.0, 1.0, 50.0])  # what a pose moves a typical pixel by


class Eye:
    def __init__(self, scene: Scene, registration: Registration) -> None:
        self._scene, self._registration = scene, registration
        self._pose = np.zeros(3)
        self._searched_at = np.inf  # the agreement that the last search could not better
        self.image = scene.background  # the last view, in the scene's place and light

    @property
    def matrix(self) -> np.ndarray:
        """From the scene's pixels to the live view's."""
        return self._registration.matrix(self._pose)

    def look(self, view: np.ndarray, expected: np.ndarray) -> Sight | None:
        """`expected` is where the discs should be. None if the background is not to be found in the view."""
        placement = self._place(view)
        self.image, reached = self._registration.undo(view, placement)
        if placement.agreement < PLACEABLE or np.hypot(*placement.pose[:2]) > RECOVERABLE_PX:
            return None
        return without_obstacles(self._scene.look(self.image, reached), expected)

    def is_blocked(self, expected: np.ndarray) -> bool:
        """Whether the last view showed one flat colour on and round the arm: something in the way, not a new scene."""
        around = self.image[outline_distance(expected, self.image.shape, margin=4) < 4]
        if not len(around):
            return False
        spread = np.abs(around - np.median(around, axis=0)).mean(axis=1)
        return bool(np.percentile(spread, 90) < 6 + 3 * self._scene.noise)

    def _place(self, view: np.ndarray) -> Placement:
        placement = self._registration.follow(view, self._pose)
        if placement.agreement >= IN_PLACE:
            self._searched_at = np.inf
        elif abs(placement.agreement - self._searched_at) > 0.06:
            found = self._registration.search(view)
            if found.agreement > max(placement.agreement + 0.1, PLACEABLE):
                placement, self._pose = found, found.pose
            self._searched_at = placement.agreement
        if placement.agreement >= PLACEABLE:
            moved_px = np.abs((placement.pose - self._pose) * _LEVER).max()
            pose = self._pose + (1.0 if moved_px > STILL_PX else 0.2) * (placement.pose - self._pose)
            self._pose = pose if np.abs(pose * _LEVER).max() > STILL_PX else np.zeros(3)
        return replace(placement, pose=self._pose)


def without_obstacles(sight: Sight, expected: np.ndarray) -> Sight:
    """Blobs too wide to be the arm hide whatever is behind them, so they count neither for nor against it."""
    side = 2 * int(np.sort(expected[:, 2])[len(expected) // 2] + 1.5) + 1
    square, small = np.ones((side, side), np.uint8), np.ones((3, 3), np.uint8)
    solid = cv2.morphologyEx((sight.evidence > 0.3).view(np.uint8), cv2.MORPH_CLOSE, small)
    cores = cv2.erode(solid, square, borderValue=(0,))
    if not cv2.countNonZero(cores):
        return sight
    count, blobs = cv2.connectedComponents(cv2.dilate(cores, square))
    # A hook that touches the body is wide too, as is a tip near the camera, but they lie where the arm is expected.
    roomy = expected + np.outer(2 * expected[:, 2] > side - 2, (0, 0, 2.5))
    foreign = outline_distance(roomy, solid.shape, margin=1.2) >= 1.2
    share = np.bincount(blobs[foreign], minlength=count) / np.maximum(np.bincount(blobs.ravel()), 1)
    share[0] = 0
    hidden = cv2.dilate((share > 0.17).take(np.asarray(blobs, int)).view(np.uint8), small, iterations=2)
    return Sight(sight.cover, sight.trust * (1 - hidden), sight.shade)
