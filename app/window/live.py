"""The camera's picture, as it comes."""

from collections.abc import Callable

import cv2
import numpy as np

from shapepilot.app.window.picture import Picture
from shapepilot.app.window.widgets import Card
from shapepilot.controllers.export.series import steady_overlay
from shapepilot.controllers.pilot import Pilot
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Frame
from shapepilot.hardware.view import resize, to_view

ZOOM = 4  # at most this many of the camera's pixels are shown for each of the view's, along a side
ALIKE_LEVELS = 24


class LiveFrames:
    """Shows each of the camera's frames once, cropped as the view is but with more of its pixels."""

    def __init__(self, pilot: Pilot, view: Picture) -> None:
        self._pilot, self._view = pilot, view
        self._shown: Frame | None = None

    def refresh(self, dress: Callable[[np.ndarray], np.ndarray] = lambda picture: picture) -> bool:
        """Whether there was a new frame."""
        frame = self._pilot.frame
        self._view.say(self._view.caption, self._absence())
        if frame is self._shown:
            return False
        self._shown = frame
        try:
            picture = to_view(frame.image, self._pilot.rig.settings.view, ZOOM) if frame else None
        except RigError:  # the loop meets the same bad crop, and reports it
            picture = None
        self._view.show_picture(None if picture is None else dress(picture))
        return True

    def _absence(self) -> str:
        if self._pilot.plant is None and not self._pilot.connecting:
            return "There is no picture. Press Arm to connect again, or check the rig under Set-up."
        return "Starting the simulator…" if self._pilot.simulated else "Opening the camera…"


class LiveCard(Card):
    def __init__(self, pilot: Pilot) -> None:
        super().__init__("Camera")
        self.view = Picture()
        self.frames = LiveFrames(pilot, self.view)
        self.add(self.view, grow=True)


def sharp_overlay(target: np.ndarray, picture: np.ndarray, pale_arm: bool) -> np.ndarray:
    """The overlay on a picture that is finer than its target.

    Wherever the two agree at the target's size, the picture is shown in plain grey. Otherwise every sharp edge of the
    scene would have a red and cyan fringe.
    """
    size = picture.shape[1::-1]
    if size == target.shape[1::-1]:
        return steady_overlay(target, picture, pale_arm)
    coarse = steady_overlay(target, resize(picture, target.shape[1::-1]), pale_arm)
    apart = cv2.dilate(cv2.absdiff(coarse[..., 0], coarse[..., 2]), np.ones((3, 3), np.uint8))
    share = cv2.resize(np.minimum(apart / np.float32(ALIKE_LEVELS), 1), size)
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return cv2.blendLinear(steady_overlay(target, picture, pale_arm), grey, share, 1 - share)
