"""Faults of the process itself, caused in the real command."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from shapepilot.hardware.recording import Recording

PROGRAM = """
from shapepilot.hardware.valves import board, port
from shapepilot.app.cli.main import main
port.QUIET_AFTER_OPENING_S, board.ACKNOWLEDGE_S, port.list_ports.comports = 0, 5, list
main()
"""
REST_LINE = b"0.00,0.00,0.00,0.00,0.00,0.00\n"


@pytest.fixture
def babble():
    with ExitStack() as running:

        def start(rig, stdout=subprocess.PIPE, stderr=subprocess.PIPE):
            command = [sys.executable, "-c", PROGRAM, "babble", "--rig", rig.folder, "--no-gentle"]
            host = running.enter_context(subprocess.Popen(command, stdout=stdout, stderr=stderr, text=True))
            running.callback(host.kill)
            return host

        yield start


def recording_of(rig):
    (path,) = rig.recordings.glob("*.mcap")
    return Recording(path)


def under_pressure(sketch):
    return len(set(sketch.heard.splitlines())) > 5


@pytest.mark.parametrize(("name", "told"), [("SIGINT", "Ctrl+C"), ("SIGTERM", "SIGTERM"), ("SIGTSTP", "SIGTSTP")])
def test_a_signal_ends_at_rest_with_every_tick_recorded(sketch, real_rig, babble, wait_until, name, told):
    host = babble(rig := real_rig(sketch))
    wait_until(lambda: under_pressure(sketch))
    host.send_signal(getattr(signal, name))
    host.send_signal(getattr(signal, name))  # people press twice
    assert host.communicate(timeout=60)[1].endswith(f"by {told}: the arm is at rest, and what was recorded is kept.\n")
    sketch.catch_up()
    recording = recording_of(rig)
    assert sketch.heard.endswith(REST_LINE)
    assert (host.returncode, recording.outcome, len(recording)) == (1, "stopped", sketch.heard.count(b"\n") - 1)


def test_a_hang_up_with_the_terminal_gone_ends_at_rest(sketch, real_rig, babble, wait_until):
    screen, terminal = os.openpty()
    host = babble(rig := real_rig(sketch), terminal, terminal)
    os.close(terminal)
    wait_until(lambda: under_pressure(sketch))
    os.close(screen)
    host.send_signal(signal.SIGHUP)
    assert host.wait(60) > 0
    sketch.catch_up()
    assert sketch.heard.endswith(REST_LINE)
    assert recording_of(rig).outcome == "stopped"


def test_the_board_vents_within_0_6_s_of_kill_9(mega, real_rig, babble, wait_until):
    host = babble(rig := real_rig(mega))
    wait_until(lambda: mega.heard.count(b"$S") > 20 and any(rig.recordings.glob("*.mcap")))
    host.kill()
    host.wait()
    mega.catch_up()
    assert any(mega.outputs)
    mega.run(0.55)
    assert not any(mega.outputs)
    recording = recording_of(rig)
    assert recording.outcome is None
    assert len(recording) > 0


def test_a_disk_that_fills_ends_at_rest(sketch, real_rig, babble, wait_until):
    host = babble(rig := real_rig(sketch))
    wait_until(lambda: under_pressure(sketch))
    size = next(rig.recordings.glob("*.mcap")).stat().st_size + 10_000
    resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (size, size))
    assert "The disk is full" in host.communicate(timeout=60)[1]
    sketch.catch_up()
    assert sketch.heard.endswith(REST_LINE)
    assert len(recording_of(rig)) > 5


def test_a_second_copy_is_refused_and_the_first_goes_on(sketch, real_rig, babble, wait_until):
    first = babble(rig := real_rig(sketch))
    wait_until(lambda: under_pressure(sketch))
    assert f"Another shapepilot (process {first.pid})" in babble(rig).communicate(timeout=60)[1]
    assert first.poll() is None
