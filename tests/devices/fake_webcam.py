"""What lies past OpenCV's capture: a webcam with the habits that users report."""

import threading
import time
from types import SimpleNamespace

import cv2
import numpy as np


class Webcam:
    """Stands in for `cv2.VideoCapture`. `scene` gives the picture; `fault` names what is wrong now."""

    def __init__(self):
        self.index, self.name = 2, "Booth Cam"
        self.others = {}
        self.sizes = [(160, 120), (320, 240)]
        self.scene = lambda: np.full((120, 160, 3), 150, np.uint8)
        self.fault = None
        self.black_frames = 0
        self.true_exposure = True
        self.settings_made = []
        self.frames_read = self.open_count = 0
        self.unblock = threading.Event()
        self._properties = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_EXPOSURE: 156}
        self._random = np.random.default_rng(0)
        self._last = None

    def listed(self, _backend):
        cameras = self.others | ({} if self.fault == "unplugged" else {self.index: self.name})
        return [SimpleNamespace(index=index, name=name) for index, name in cameras.items()]

    def open(self, index):
        if index != self.index or self.fault == "busy" or self.open_count:
            return SimpleNamespace(isOpened=lambda: False, get=None, set=None, read=None, release=lambda: None)
        self.open_count += 1
        return self

    def isOpened(self):
        return True

    def release(self):
        self.open_count -= 1

    def get(self, key):
        return self._properties.get(key, 0)

    def set(self, key, value):
        self.settings_made.append((key, value))
        self._properties[key] = value
        return True

    def read(self):
        time.sleep(0.02)
        if self.fault == "blocks":
            self.unblock.wait()
        if self.fault in ("fails", "unplugged"):
            return False, None
        if self.fault != "repeats":
            self.frames_read += 1
            self._last = self._expose()
        return True, self._last.copy()

    def _expose(self):
        asked = self.get(cv2.CAP_PROP_FRAME_WIDTH), self.get(cv2.CAP_PROP_FRAME_HEIGHT)
        image = cv2.resize(self.scene(), asked if asked in self.sizes else self.sizes[0], interpolation=cv2.INTER_AREA)
        gain = 1.0 if self.true_exposure or self.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 3 else 0.4
        if self.fault == "flickers":
            gain *= 1 + 0.2 * (self.frames_read % 2)
        if self.frames_read <= self.black_frames:
            gain = 0
        return cv2.add(cv2.convertScaleAbs(image, alpha=gain), self._random.integers(0, 3, image.shape, np.uint8))
