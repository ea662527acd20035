"""A run as an MP4 with the overlay."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from shapepilot.controllers.export.series import picture_of
from shapepilot.controllers.jobs import Progress, Stop, reported
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import replacing
from shapepilot.hardware.recording import Recording, Tick

ZOOM = 4  # even, as H.264 needs; players blur a 128 px video, and its halved colour would smear the overlay
_X264 = {"crf": "23", "preset": "ultrafast"}  # slower presets take five times as long on so smooth a picture
_MILLISECOND = Fraction(1, 1000)


def export_video(recording: Path, out: Path, progress: Progress | None = None, stop: Stop | None = None) -> Path:
    """Each frame is shown at its own time, so the video runs at the arm's speed."""
    run = Recording(recording)
    if not len(run):
        raise RigError(f"{recording} holds no frames: choose another recording.")
    if out.suffix.lower() != ".mp4":
        raise RigError(f"{out} does not name an MP4 file: end it in .mp4.")
    height, width = (ZOOM * side for side in run.tick(0).view.shape[:2])
    rate_hz = Fraction(run.details.get("settings", {}).get("control", {}).get("rate_hz", 10)).limit_denominator(100)
    shown_ms = -1
    with replacing(out) as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=rate_hz, options=_X264)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.time_base = width, height, "yuv420p", _MILLISECOND
        for tick in run.ticks(reported(len(run), progress, stop)):
            picture = cv2.resize(picture_of(run, tick), (width, height), interpolation=cv2.INTER_CUBIC)
            planes: np.ndarray = cv2.cvtColor(_captioned(picture, tick), cv2.COLOR_BGR2YUV_I420)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            shown_ms = max(shown_ms + 1, round(1000 * (tick.time_s - run.times_s[0])))
            frame.pts, frame.time_base = shown_ms, _MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return out


def _captioned(picture: np.ndarray, tick: Tick) -> np.ndarray:
    text = f"{tick.time_s:.1f} s"
    if "otsu_error" in tick.measures:
        text += f"    Otsu error {100 * tick.measures['otsu_error']:.2f}%"
    picture[-28:] //= 3
    cv2.putText(picture, text, (10, len(picture) - 9), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1, cv2.LINE_AA)
    return picture
