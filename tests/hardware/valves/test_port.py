import errno
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
import serial

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import Valves
from shapepilot.hardware.valves import board, open_valves, port
from shapepilot.hardware.valves.port import Port, find_port, identified
from shapepilot.hardware.valves.protocol import Decoder, encode


def plug_in(monkeypatch, *boards):
    found = [
        SimpleNamespace(device=name, description="Mega", serial_number=number, location=socket, vid=0x2341)
        for name, number, socket in boards
    ]
    monkeypatch.setattr(port.list_ports, "comports", lambda: found)


def connect(rig):
    return closing(open_valves(rig, rig.settings.valves).port)


@pytest.mark.parametrize("number", ["8573", None])
def test_a_board_is_found_again_by_its_serial_number_or_else_its_socket(monkeypatch, number):
    plug_in(monkeypatch, ("first", number, "1-2"))
    settings = identified(Valves(driver="line", port="first"))
    plug_in(monkeypatch, ("first", "other", "1-3"), ("second", number, "1-4" if number else "1-2"))
    assert find_port(settings) == "second"
    plug_in(monkeypatch, ("first", "other", "1-3"))
    with pytest.raises(RigError, match="There is no board"):
        find_port(settings)


def test_a_port_that_another_program_holds_is_refused(sketch):
    with serial.Serial(sketch.port, exclusive=True), pytest.raises(RigError, match="in use by another program"):
        Port(Valves(driver="line", port=sketch.port))


def test_a_missing_port_is_named(patient_ports, tmp_path):
    with pytest.raises(RigError, match=r"There is no serial port .*ttyACM7"):
        Port(Valves(driver="line", port=str(tmp_path / "ttyACM7")))


def test_a_port_without_permission_names_the_group(sketch, monkeypatch):
    def refuse(*_):  # file modes would not stop a root user
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(serial.serialposix.os, "open", refuse)
        with pytest.raises(RigError, match="dialout"):
            Port(Valves(driver="line", port=sketch.port))


def test_nothing_is_sent_for_two_seconds_after_opening(mega, real_rig, monkeypatch):
    rig, heard_s = real_rig(mega), []
    monkeypatch.undo()
    monkeypatch.setattr(port.list_ports, "comports", list)
    monkeypatch.setattr(board, "ACKNOWLEDGE_S", 5.0)
    mega.spoil = lambda data: heard_s.append(time.monotonic()) or data
    began_s = time.monotonic()
    with connect(rig):
        assert heard_s[0] - began_s >= 2.0
    assert b"!" not in mega.heard


def test_boot_noise_and_half_a_line_do_not_spoil_the_greeting(mega, real_rig):
    mega.feed(encode("S", 1, [5] * 6)[:12])
    mega.spoil = lambda data: mega.say(b"\x00\xf8\x1bboot$h,1") or data
    with connect(real_rig(mega)) as opened:
        assert opened.is_open


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: b"", "does not answer: flash it"),
        (lambda request: b"Ready\r\n\xfe\x80", "another sketch or baud rate"),
        (lambda request: encode("h", request.sequence, [2, 0, 0, 99]), "another version of the firmware"),
    ],
)
def test_a_board_without_our_firmware_is_told_apart(sketch, real_rig, monkeypatch, answer, cause):
    monkeypatch.setattr(board, "ACKNOWLEDGE_S", 0.05)
    write = Port.write
    monkeypatch.setattr(Port, "write", lambda *arguments: (write(*arguments), time.sleep(0.02), sketch.catch_up()))
    sketch.receive = lambda data: [sketch.say(answer(request)) for request in Decoder().feed(data)]
    with pytest.raises(RigError, match=cause):
        connect(real_rig(sketch, {"driver": "firmware", "full_scale_v": 10}))


def test_a_board_whose_own_limit_is_lower_is_not_driven(mega, real_rig):
    with pytest.raises(RigError, match=r"own limit for channel 1 is below actuators\.maximum"):
        connect(real_rig(mega, {"full_scale_v": 5.0}))


def test_a_missing_dac_is_named_on_connecting(mega, real_rig):
    mega.parts.address[4] = 0
    with pytest.raises(RigError, match="DAC of channel 5 does not answer"):
        connect(real_rig(mega))
