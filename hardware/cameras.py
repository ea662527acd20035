"""Webcams and video files. A thread drains each one, so that the frame handed out is always the newest."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cv2_enumerate_cameras import enumerate_cameras

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Frame
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import Camera

BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)
# Each system has its own numbers for automatic and manual exposure.
_AUTOMATIC, _MANUAL = (3.0, 1.0) if BACKEND == cv2.CAP_V4L2 else (1.0, 0.0)
FIRST_FRAME_S = 10.0
BLACK_FOR_S = 4.0  # the longest that a camera is allowed to start with black frames
SETTLE_S = 0.7  # for the exposure to follow a change
BLACK_LEVEL = 24  # video-range black is 16

# Failures are told in our own words.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True)
class CameraInfo:
    index: int
    name: str


def list_cameras() -> list[CameraInfo]:
    return [CameraInfo(each.index, each.name) for each in sorted(enumerate_cameras(BACKEND), key=lambda c: c.index)]


def lasting_source(index: int) -> int | str:
    """The camera's name, which survives a replug, unless another camera shares it."""
    cameras = list_cameras()
    names = [each.name for each in cameras]
    return next((each.name for each in cameras if each.index == index and names.count(each.name) == 1), index)


def is_video_file(source: int | str, folder: Path) -> bool:
    return isinstance(source, str) and os.path.isfile(folder / source)  # noqa: PTH113 (a long name is no error here)


def ask_permission(rig: Rig | None = None) -> None:
    """macOS asks the user for the camera only from the main thread, so call this from there first."""
    camera = rig.settings.camera if rig else Camera(source=0)
    if sys.platform == "darwin" and camera and not (rig and is_video_file(camera.source, rig.folder)):
        cv2.VideoCapture(0, BACKEND).release()


class Feed:
    """The newest frame of a camera or a video file. Opening waits for the first good one."""

    def __init__(self, settings: Camera, folder: Path, stale_s: float) -> None:
        self.is_file = is_video_file(settings.source, folder)
        self.name = f"video {settings.source}" if self.is_file else f"camera {settings.source}"
        self.exposure_locked = False
        self.frame_count = 0
        self._stale_s = stale_s
        self._newest: tuple[np.ndarray, float] | None = None
        self._repeating = False
        self._failure: str | None = None
        self._started, self._closing = threading.Event(), threading.Event()
        source = (lambda: self._play(folder / str(settings.source))) if self.is_file else (lambda: self._film(settings))
        # A daemon, because a read from a faulty camera may never return.
        self._thread = threading.Thread(target=self._drain, args=[source], name="camera", daemon=True)
        self._thread.start()
        if not self._started.wait(FIRST_FRAME_S) or self._newest is None:
            self.close()
            raise RigError(self._failure or f"The {self.name} gives no picture: unplug it and plug it in again.")

    def newest(self) -> Frame:
        assert self._newest is not None
        image, taken_s = self._newest
        age_s = time.perf_counter() - taken_s
        if self._failure:
            raise RigError(self._failure)
        if age_s > self._stale_s:
            cause = "is frozen, repeating one frame" if self._repeating else "is stale, with no new frame"
            raise RigError(
                f"The picture from the {self.name} {cause} for {age_s:.1f} s: check its cable, and that the "
                "computer is neither asleep nor overloaded."
            )
        return Frame(image, age_s)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2.0)

    def _drain(self, source: Callable[[], Iterator[np.ndarray]]) -> None:
        try:
            for image in source():
                if self._newest and image.shape != self._newest[0].shape:
                    raise RigError(f"The {self.name} changed its picture's size: set camera.size in rig.toml.")
                # A sensor's noise makes every true frame differ. A file may well hold a still picture.
                self._repeating = not self.is_file and self._newest is not None and _same(image, self._newest[0])
                if not self._repeating:
                    self._newest = image, time.perf_counter()
                    self.frame_count += 1
                self._started.set()
        except RigError as error:
            self._failure = str(error)
        except cv2.error as error:
            self._failure = f"The {self.name} failed ({error.err}): unplug it and plug it in again."
        finally:
            self._started.set()

    def _play(self, path: Path) -> Iterator[np.ndarray]:
        due_s, stale_s = time.perf_counter(), self._stale_s
        while True:
            with closing(_Capture(str(path), cv2.CAP_ANY)) as video:
                rate_hz = video.get(cv2.CAP_PROP_FPS)
                period_s = 1 / rate_hz if 0.01 < rate_hz <= 1000 else 1 / 30
                self._stale_s = stale_s + period_s
                if (image := video.read()) is None:
                    raise RigError(f"{path} cannot be played as a video: save it again as MP4 or AVI.")
                while image is not None:
                    if self._closing.wait(max(0.0, due_s - time.perf_counter())):
                        return
                    yield image
                    due_s = max(due_s + period_s, time.perf_counter() - 1.0)
                    image = video.read()

    def _film(self, settings: Camera) -> Iterator[np.ndarray]:
        with closing(_Capture(_device(settings.source), BACKEND)) as camera:
            if not camera.is_open:
                raise RigError(
                    f"The {self.name} cannot be opened: close other programs that use it, and allow this one to "
                    "(the video group on Linux, the privacy settings elsewhere)."
                )
            # Uncompressed, 1080p comes at 5 frames a second. Some systems heed the format only before the size
            # is set, others only after.
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            if settings.size:
                camera.set(cv2.CAP_PROP_FRAME_WIDTH, settings.size[0])
                camera.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.size[1])
                camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            _set_automatic(camera)  # a lock left by an earlier run may not suit today's light
            image = self._warm_up(camera)
            if settings.size and image.shape[1::-1] != settings.size:
                raise RigError(
                    f"The {self.name} gives {image.shape[1]}×{image.shape[0]}, not {settings.size[0]}×"
                    f"{settings.size[1]}: set camera.size to a size that it has, and check the crop."
                )
            try:
                self.exposure_locked = settings.lock_exposure and self._lock_exposure(camera, image)
                while not self._closing.is_set():
                    yield self._read(camera)
            finally:
                _set_automatic(camera)

    def _read(self, camera: "_Capture", after_s: float = 0.0) -> np.ndarray:
        """The first frame that comes `after_s` from now. A dropped frame or two is no failure."""
        due_s = time.perf_counter() + after_s
        last_good_s = time.perf_counter()
        while True:
            if (image := camera.read()) is not None:
                last_good_s = time.perf_counter()
                if last_good_s >= due_s:
                    return image
            elif self._closing.wait(0.02) or time.perf_counter() - last_good_s > self._stale_s / 2:
                raise RigError(
                    f"The {self.name} has stopped giving frames: check its cable, and give it a USB port of its "
                    "own if another camera is on."
                )

    def _warm_up(self, camera: "_Capture") -> np.ndarray:
        given_up_s = time.perf_counter() + BLACK_FOR_S
        while self._read(camera).max() <= BLACK_LEVEL:
            if time.perf_counter() > given_up_s:
                raise RigError(f"The {self.name} gives only black frames: uncover it and light the booth.")
        return self._read(camera, SETTLE_S)

    def _lock_exposure(self, camera: "_Capture", settled: np.ndarray) -> bool:
        exposure = camera.get(cv2.CAP_PROP_EXPOSURE)
        if not camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL):
            return False
        camera.set(cv2.CAP_PROP_EXPOSURE, exposure)
        camera.set(cv2.CAP_PROP_AUTO_WB, 0)
        camera.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        if 0.75 < self._read(camera, SETTLE_S).mean() / settled.mean() < 1.33:
            return True
        _set_automatic(camera)  # many cameras report an exposure other than the one that they chose
        self._read(camera, SETTLE_S)
        return False


class _Capture:
    def __init__(self, source: int | str, backend: int) -> None:
        capture = cv2.VideoCapture(source, backend)
        self.is_open = capture.isOpened()
        self.get, self.set, self.close, self._read = capture.get, capture.set, capture.release, capture.read

    def read(self) -> np.ndarray | None:
        delivered, image = self._read()
        return image if delivered else None


def _set_automatic(camera: _Capture) -> None:
    camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, _AUTOMATIC)
    camera.set(cv2.CAP_PROP_AUTO_WB, 1)


def _same(image: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(image[::16], other[::16]) and np.array_equal(image, other)


def _device(source: int | str) -> int | str:
    if isinstance(source, str) and source.startswith("/dev/") and Path(source).is_char_device():
        return source
    cameras = list_cameras()
    if isinstance(source, int) or source.isdecimal():
        found = [each for each in cameras if each.index == int(source)]
    else:
        found = [each for each in cameras if each.name == source]
        found = found or [each for each in cameras if source and source.casefold() in each.name.casefold()]
    if len(found) == 1:
        return found[0].index
    listed = "; ".join(f"{each.index}: {each.name}" for each in found or cameras) or "none is connected"
    if found:
        raise RigError(f"Several cameras are called {source} ({listed}): set camera.source to the index of one.")
    what = "camera" if isinstance(source, int) else "camera or video file"
    raise RigError(f"There is no {what} {source}: plug it in, or correct camera.source (cameras: {listed}).")
