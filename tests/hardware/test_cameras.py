import time
from contextlib import closing
from pathlib import Path

import cv2
import pytest

from shapepilot.hardware import cameras
from shapepilot.hardware.cameras import Feed
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import Camera


def feed(source=2, folder=Path(), **settings):
    return closing(Feed(Camera(source=source, **settings), folder, 10.0))


def test_a_video_loops_and_never_runs_ahead_of_its_own_rate(video, wait_until):
    began_s = time.perf_counter()
    with feed(video.name, video.parent) as playing:
        wait_until(lambda: playing.frame_count > 12)
        assert time.perf_counter() - began_s >= 12 / 20
        assert playing.is_file
        assert playing.newest().image.shape == (120, 160, 3)


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "arm.mp4").write_text("not a video")
    with pytest.raises(RigError, match=r"arm\.mp4 cannot be played"):
        feed("arm.mp4", tmp_path)


@pytest.mark.parametrize("source", [2, "2", "Booth Cam", "booth"])
def test_a_camera_is_found_by_index_or_name(webcam, source):
    webcam.others = {0: "Laptop Cam"}
    with feed(source):
        assert webcam.open_count == 1
    assert webcam.open_count == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [(5, r"no camera 5.*0: Laptop Cam; 2: Booth Cam"), ("cam", "Several cameras"), ("arm.mp4", "or video file arm")],
)
def test_a_camera_that_is_missing_or_ambiguous_gets_the_list(webcam, source, cause):
    webcam.others = {0: "Laptop Cam"}
    with pytest.raises(RigError, match=cause):
        feed(source)


def test_frames_never_queue_however_seldom_they_are_asked_for(webcam, wait_until):
    with feed() as filming:
        darker = webcam.scene() // 2
        webcam.scene = lambda: darker
        count = webcam.frames_read
        wait_until(lambda: webcam.frames_read > count + 5)
        assert filming.newest().image.mean() == pytest.approx(76, abs=1)


def test_a_frame_comes_with_its_age(webcam):
    with feed() as filming:
        webcam.fault = "repeats"
        time.sleep(0.3)
        first = filming.newest().age_s
        time.sleep(0.1)
        assert filming.newest().age_s >= first + 0.1


def test_mjpg_is_asked_for_before_the_size(webcam):
    with feed(size=(320, 240)) as filming:
        assert filming.newest().image.shape == (240, 320, 3)
    assert webcam.settings_made[:2] == [
        (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")),
        (cv2.CAP_PROP_FRAME_WIDTH, 320),
    ]


def test_a_size_other_than_the_one_asked_for_is_refused(webcam):
    with pytest.raises(RigError, match="gives 160×120, not 1920×1080"):
        feed(size=(1920, 1080))
    assert webcam.open_count == 0


def test_black_first_frames_are_never_handed_out(webcam):
    webcam.black_frames = 8
    with feed() as filming:
        assert filming.newest().image.mean() > 100


def test_a_covered_lens_is_named(webcam, monkeypatch):
    monkeypatch.setattr(cameras, "BLACK_FOR_S", 0.1)
    webcam.black_frames = 10**6
    with pytest.raises(RigError, match="only black frames"):
        feed()


def test_the_exposure_is_locked_while_open_and_given_back_after(webcam):
    with feed() as filming:
        assert filming.exposure_locked
        assert webcam.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 1
    assert webcam.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 3


def test_a_lock_that_darkens_the_picture_is_undone(webcam):
    webcam.true_exposure = False
    with feed() as filming:
        assert not filming.exposure_locked
        assert filming.newest().image.mean() > 140


def test_a_camera_that_is_busy_or_not_permitted_says_so(webcam):
    webcam.fault = "busy"
    with pytest.raises(RigError, match="close other programs that use it, and allow this one"):
        feed()


def test_a_camera_that_opens_but_gets_no_bandwidth_says_so(webcam):
    webcam.fault = "fails"
    with pytest.raises(RigError, match="a USB port of its own"):
        Feed(Camera(source=2), Path(), 0.2)


def test_macos_is_asked_for_the_camera_by_the_calling_thread(webcam, monkeypatch):
    opened = []
    monkeypatch.setattr(webcam, "open", lambda index: opened.append(index) or webcam)
    cameras.ask_permission()
    monkeypatch.setattr(cameras.sys, "platform", "darwin")
    cameras.ask_permission()
    assert opened == [0]
