"""Each fault is caused in mid-run. Then come the outputs, the recording and the message."""

import termios
import threading
from contextlib import closing

import numpy as np
import pytest
from device_fixtures import LIMIT_CODE
from emulated_mega import PseudoTerminal

from shapepilot.controllers.loop import Decision, run_loop, run_preview
from shapepilot.hardware import real_plant
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import Disarmed, open_plant
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.valves import board, port

REST_LINE = b"0.00,0.00,0.00,0.00,0.00,0.00\n"
ZERO = [0] * 6
FAULT_TICK = 5


class Push:
    """Asks for far too much, and causes `fault` on one tick."""

    def __init__(self, fault=lambda: None, ticks=10**4):
        self.details = {"kind": "manual"}
        self._fault, self._left, self._tick = fault, ticks, 0

    def decide(self, observation):
        self._tick += 1
        command = self._fault() if self._tick == FAULT_TICK + 1 else None
        return None if self._tick > self._left else Decision(np.full(6, 99.0) if command is None else command)


@pytest.fixture
def armed():
    plants = []

    def arm(rig):
        plants.append(open_plant(rig))
        plants[-1].arm()
        return plants[-1]

    yield arm
    for plant in plants:
        plant.close()


@pytest.fixture
def fails(armed):
    """Runs into the fault, and checks the latch and the recording. Gives the message."""

    def run(rig, fault, plant=None):
        plant = plant or armed(rig)
        with pytest.raises(RigError) as caught:
            run_loop(rig, plant, Push(fault))
        (path,) = rig.recordings.iterdir()
        recording = Recording(path)
        assert len(recording) >= FAULT_TICK
        assert recording.outcome == str(caught.value)
        with pytest.raises(Disarmed):
            run_loop(rig, plant, Push())
        with pytest.raises(Disarmed):
            plant.send(np.ones(6))
        return str(caught.value)

    return run


def setting(thing, name, value):
    return lambda: setattr(thing, name, value)


def test_the_line_driver_sends_one_limited_line_a_tick_and_then_rest(sketch, real_rig, armed):
    rig = real_rig(sketch, {"template": "<" + ";".join(["{:.1f}"] * 6) + ">\r\n"}, control={"rate_hz": 10})
    plant = armed(rig)
    run_loop(rig, plant, Push(ticks=6))
    plant.close()
    sketch.catch_up()
    levels = ["0.6", "1.2", "1.8", "2.4", "3.0", "3.0", "0.0"]
    assert sketch.heard.decode() == "".join(f"<{';'.join([level] * 6)}>\r\n" for level in levels)
    assert "the pressure stays on" in plant.unprotected


def test_a_command_near_zero_is_never_sent_with_an_exponent(sketch, real_rig, armed):
    plant = armed(real_rig(sketch, {"template": ",".join(["{}"] * 6) + "\n"}))
    plant.send(np.full(6, 9e-5))
    sketch.catch_up()
    assert sketch.heard.decode() == "0.0,0.0,0.0,0.0,0.0,0.0\n"


def test_the_firmware_driver_reaches_the_limit_and_ends_at_zero(mega, real_rig, armed):
    rig = real_rig(mega)
    run_loop(rig, plant := armed(rig), Push(ticks=30))
    assert max(code for _, code in mega.take_writes()) == LIMIT_CODE
    assert mega.outputs == ZERO
    assert "round trip" in plant.link
    assert not plant.unprotected


def test_a_command_sent_past_the_loop_is_limited_too(sketch, real_rig, armed):
    armed(real_rig(sketch)).send(np.full(6, 99.0))
    sketch.catch_up()
    assert sketch.heard == b"0.12,0.12,0.12,0.12,0.12,0.12\n"


def test_an_unarmed_rig_shows_its_camera_and_neither_sends_nor_records(sketch, real_rig):
    rig, stop, ticks = real_rig(sketch), threading.Event(), []
    with closing(open_plant(rig)) as plant:
        run_preview(rig, plant, stop, lambda tick: ticks.append(tick) or len(ticks) < 3 or stop.set())
        with pytest.raises(Disarmed):
            run_loop(rig, plant, Push())
    sketch.catch_up()
    assert (len(ticks), sketch.heard, rig.recordings.exists()) == (3, b"", False)


def test_disarming_from_another_thread_rests_the_arm_while_the_loop_is_stuck(mega, real_rig, armed):
    rig, seen = real_rig(mega), []
    plant = armed(rig)

    def stuck():
        seen.append(mega.outputs)
        (operator := threading.Thread(target=plant.disarm)).start()
        operator.join()
        seen.append(mega.outputs)

    assert run_loop(rig, plant, Push(stuck)).stopped
    assert all(seen[0])
    assert seen[1] == mega.outputs == ZERO


def test_a_stop_pressed_while_connecting_wins(mega, real_rig):
    with closing(open_plant(real_rig(mega))) as plant:
        mega.spoil = lambda data: plant.disarm() or data
        plant.arm()
        assert not plant.armed


def test_nan_from_a_model_ends_at_rest(mega, real_rig, fails):
    assert "finite numbers" in fails(real_rig(mega), lambda: np.full(6, np.nan))
    assert mega.outputs == ZERO


@pytest.mark.parametrize("device", ["mega", "sketch"])
def test_an_unplugged_board_warns_that_pressure_may_be_on(device, request, real_rig, fails):
    device = request.getfixturevalue(device)
    assert "was lost: pressure may be on, so open the dump valve" in fails(real_rig(device), device.unplug)


def test_a_board_back_under_another_name_is_found_and_nothing_moves(sketch, real_rig, armed, fails, monkeypatch):
    def plug_in(device):
        monkeypatch.setattr(port, "usb_ports", lambda: [port.PortInfo(device.port, "Mega", "8573", "1-2")])

    rig, again = real_rig(sketch), PseudoTerminal()
    plug_in(sketch)
    fails(rig, sketch.unplug, plant := armed(rig))
    plug_in(again)
    assert not plant.armed
    plant.arm()
    again.catch_up()
    assert again.port in plant.link
    assert again.heard == b""
    again.unplug()


def test_lost_acknowledgements_end_the_sending_so_that_the_board_vents(mega, real_rig, fails, monkeypatch):
    def deafen():
        mega.mute, mega.heard = True, b""
        monkeypatch.setattr(board, "ACKNOWLEDGE_S", 0.05)

    message = fails(real_rig(mega), deafen)
    assert "stopped acknowledging" in message
    assert "dump valve" in message
    mega.catch_up()
    assert mega.heard.count(b"$") == board.TRIES
    mega.run(0.52)
    assert mega.outputs == ZERO


def test_a_modem_probe_in_a_command_costs_a_retry_and_no_wrong_value(mega, real_rig, armed, monkeypatch):
    def spoil(data):
        mega.spoil = lambda data: data
        return data[:8] + b"AT+GCAP\r" + data[8:]

    def probe():
        mega.spoil = spoil
        monkeypatch.setattr(board, "ACKNOWLEDGE_S", 1.0)

    rig = real_rig(mega)
    run = run_loop(rig, armed(rig), Push(probe, ticks=8))
    sent = [board.to_codes(command, 10.0)[0] for command in Recording(run.recording).commands]
    assert list(dict.fromkeys(code for _, code in mega.take_writes() if code)) == sent
    assert mega.heard.count(b"$S") > run.ticks == 8


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda mega: (mega.reset(), mega.run(0.05)), "The board restarted"),
        (lambda mega: (mega.hang(), mega.run(0.4)), "watchdog restarted it"),
        (lambda mega: mega.run(0.6), "heard nothing for 0.5 s"),
        (lambda mega: setattr(mega.parts, "stuck_pulses", 9), "I²C bus got stuck"),
    ],
)
def test_a_fault_that_the_board_survives_is_reported_and_latches(mega, real_rig, fails, fault, cause):
    message = fails(real_rig(mega), lambda: fault(mega) and None)
    assert cause in message
    assert "all is at rest" in message
    assert mega.outputs == ZERO


def test_a_dac_lost_under_pressure_warns_that_it_may_be_on(mega, real_rig, fails):
    message = fails(real_rig(mega), lambda: mega.parts.address.__setitem__(2, 0))
    assert "DAC of channel 3" in message
    assert "open the dump valve" in message
    assert np.flatnonzero(mega.outputs).tolist() == [2]


def test_a_dac_that_misses_the_final_zero_is_reported(mega, real_rig, armed):
    rig = real_rig(mega)
    with pytest.raises(RigError, match=r"channel 3.*dump valve"):
        run_loop(rig, armed(rig), Push(lambda: mega.parts.address.__setitem__(2, 0), ticks=FAULT_TICK))


@pytest.mark.parametrize("device", ["mega", "sketch"])
def test_a_write_that_blocks_ends_the_run_and_leaves_no_backlog(device, request, real_rig, fails):
    device = request.getfixturevalue(device)
    message = fails(real_rig(device), lambda: termios.tcflow(device.slave, termios.TCOOFF))
    assert "stopped taking commands: pressure may be on" in message
    termios.tcflow(device.slave, termios.TCOON)
    device.catch_up()
    assert device.heard.count(b"$S" if b"$" in device.heard else b"\n") <= FAULT_TICK


def test_half_a_line_is_ended_before_rest_is_sent(sketch, real_rig, fails, monkeypatch):
    write = port.Port.write

    def cut(self, data):
        monkeypatch.setattr(port.Port, "write", write)
        write(self, data[:6])
        raise port.WriteBlocked("blocked")

    fails(real_rig(sketch), lambda: monkeypatch.setattr(port.Port, "write", cut))
    sketch.catch_up()
    assert sketch.heard.endswith(b"\n0.72,0\n" + REST_LINE)


def test_a_stalled_loop_is_brought_to_rest_while_it_is_still_stalled(sketch, real_rig, fails, wait_until):
    rig = real_rig(sketch, safety={"stall_s": 2.0, "stale_frame_s": 10})
    assert "loop stalled" in fails(rig, lambda: wait_until(lambda: sketch.heard.endswith(REST_LINE)))
    sketch.catch_up()
    assert sketch.heard.endswith(REST_LINE)


def test_waking_from_sleep_sends_rest_and_no_further_command(sketch, real_rig, fails, monkeypatch):
    def sleep_an_hour(clock_s=real_plant.clock_s):
        monkeypatch.setattr(real_plant, "clock_s", lambda: clock_s() + 3600)

    assert "the computer slept" in fails(real_rig(sketch), sleep_an_hour)
    sketch.catch_up()
    assert set(sketch.heard.splitlines(keepends=True)[FAULT_TICK:]) == {REST_LINE}


@pytest.mark.parametrize(
    ("fault", "cause"), [("fails", "stopped giving frames|is stale"), ("blocks", "is stale"), ("repeats", "is frozen")]
)
def test_a_camera_that_fails_ends_at_rest(mega, webcam, real_rig, fails, fault, cause):
    rig = real_rig(mega, camera={"source": 2}, safety={"stale_frame_s": 1.5, "stall_s": 10, "response_s": 60})
    message = fails(rig, setting(webcam, "fault", fault))
    webcam.unblock.set()
    assert any(each in message for each in cause.split("|"))
    assert mega.outputs == ZERO


def test_a_camera_whose_size_changes_ends_at_rest(mega, webcam, real_rig, fails):
    assert "changed its picture's size" in fails(
        real_rig(mega, camera={"source": 2}), setting(webcam, "sizes", [(320, 240)])
    )
    assert mega.outputs == ZERO


def test_a_replugged_camera_is_found_at_its_new_index(mega, webcam, real_rig, armed, fails, wait_until):
    rig = real_rig(mega, camera={"source": 2}, safety={"stale_frame_s": 2, "stall_s": 10, "response_s": 60})
    fails(rig, setting(webcam, "fault", "unplugged"), plant := armed(rig))
    webcam.fault, webcam.index, webcam.others = None, 4, {2: "Laptop Cam"}
    mega.take_writes()
    plant.arm()
    assert plant.observe().image.any()
    assert not any(code for _, code in mega.take_writes())
