"""Fixtures for what lies past the serial port and the lens."""

import shutil
import time

import cv2
import numpy as np
import pytest
from emulated_mega import Mega, PseudoTerminal, build
from fake_webcam import Webcam

from shapepilot.hardware import cameras
from shapepilot.hardware.rig import create_rig
from shapepilot.hardware.valves import board, port

LIMIT_CODE = 1228  # 3 V of 10


@pytest.fixture(scope="session")
def compiled_firmware(tmp_path_factory):
    if not shutil.which("arduino-builder"):
        pytest.skip("needs Debian's AVR packages, which `make test` installs")
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def patient_ports(monkeypatch):
    """No wait for a bootloader that is not there, and time for the emulator's thread on a busy machine."""
    monkeypatch.setattr(port, "QUIET_AFTER_OPENING_S", 0.0)
    monkeypatch.setattr(port.list_ports, "comports", list)
    monkeypatch.setattr(board, "ACKNOWLEDGE_S", 5.0)


@pytest.fixture
def new_mega(compiled_firmware, patient_ports):
    """Out of the box, and not yet started."""
    mega = Mega(*compiled_firmware)
    yield mega
    mega.unplug()


@pytest.fixture
def mega(new_mega):
    """Started, and set up for 3 V of 10."""
    new_mega.run(0.3)
    new_mega.ask("L", *[LIMIT_CODE] * 6, 0, 0)
    new_mega.take_writes()
    return new_mega


@pytest.fixture
def sketch(patient_ports):
    """A lab's own sketch, which only listens."""
    terminal = PseudoTerminal()
    yield terminal
    terminal.unplug()


@pytest.fixture
def webcam(monkeypatch):
    fake, real = Webcam(), cv2.VideoCapture
    monkeypatch.setattr(cameras, "enumerate_cameras", fake.listed)
    monkeypatch.setattr(cameras, "SETTLE_S", 0.03)
    monkeypatch.setattr(
        cv2, "VideoCapture", lambda source, *more: fake.open(source) if isinstance(source, int) else real(source, *more)
    )
    yield fake
    fake.unblock.set()


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Ten frames at 20 a second; frame n has the grey level 20 n + 20."""
    path = tmp_path_factory.mktemp("video") / "bras mou é.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, (160, 120))
    for index in range(10):
        writer.write(np.full((120, 160, 3), 20 * index + 20, np.uint8))
    writer.release()
    return path


@pytest.fixture
def real_rig(tmp_path, video):
    """Makes a rig on a device's port. Its wall-clock guards are slow, unless a test of them says otherwise."""

    def make(device, valves=(), **sections):
        driver = {"driver": "firmware", "full_scale_v": 10.0} if isinstance(device, Mega) else {"driver": "line"}
        defaults = {
            "actuators": {"channels": 6, "minimum": 0.0, "maximum": 3.0, "unit": "V"},
            "camera": {"source": str(video)},
            "valves": {**driver, "port": device.port, **dict(valves)},
            "control": {"rate_hz": 50},
            "safety": {"stale_frame_s": 10, "stall_s": 10},
        }
        return create_rig(tmp_path / "rig", defaults | sections)

    return make


@pytest.fixture
def wait_until():
    def wait(condition, timeout_s=60):
        deadline = time.monotonic() + timeout_s
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.01)

    return wait
