"""The compiled sketch, on emulated time."""

import pytest
from device_fixtures import LIMIT_CODE
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shapepilot.hardware.valves.protocol import VERSION, Decoder, Message, State, encode

CODES = [100, 200, 300, 400, 500, LIMIT_CODE]
ZERO = [0] * 6
EMPTY_PORTS = 0b11000000  # never known to be at zero


@pytest.fixture
def running(mega):
    assert mega.ask("A", 6)[0] == State.ARMED
    assert mega.ask("S", *CODES)[0] == State.ARMED
    assert mega.outputs == CODES
    return mega


def test_new_dacs_are_zeroed_first_thing_and_their_eeproms_only_once(new_mega):
    new_mega.run(0.02)
    assert new_mega.outputs == ZERO
    new_mega.run(0.5)
    new_mega.reset()
    new_mega.run(0.5)
    assert new_mega.parts.eeprom[:6] == ZERO
    assert new_mega.parts.eeprom_writes[:6] == [1] * 6


def test_the_greeting_gives_the_version_the_dacs_and_the_limits(mega):
    assert mega.ask("H") == (State.DISARMED, 0, EMPTY_PORTS, VERSION, 0b111111, *[LIMIT_CODE] * 6, 0, 0)


def test_a_new_board_allows_nothing_until_its_limits_are_stored(new_mega):
    new_mega.run(0.3)
    new_mega.ask("A", 6)
    assert new_mega.ask("S", 0, 0, 1, 0, 0, 0)[:2] == (State.OVER_LIMIT, 2)


def test_the_limits_outlive_a_reset_but_not_a_spoilt_eeprom(mega):
    mega.reset()
    mega.run(0.1)
    assert mega.ask("H")[5:11] == (LIMIT_CODE,) * 6
    mega.spoil_eeprom(1)
    mega.reset()
    mega.run(0.1)
    assert mega.ask("H")[5:] == (0,) * 8


def test_nothing_moves_until_the_board_is_armed(mega):
    assert mega.ask("S", *CODES)[0] == State.DISARMED
    assert not any(code for _, code in mega.take_writes())


def test_a_command_over_the_limit_vents_and_latches(running):
    running.take_writes()
    assert running.ask("S", 1, 1, 1, LIMIT_CODE + 1, 1, 1)[:2] == (State.OVER_LIMIT, 3)
    assert running.ask("S", *CODES)[0] == State.OVER_LIMIT
    assert running.outputs == ZERO
    assert not any(code for _, code in running.take_writes())


def test_a_trial_limit_is_forgotten_on_disarming(mega):
    mega.ask("T", 6, 2000)
    assert mega.ask("S", *[2000] * 6)[0] == State.ARMED
    mega.ask("A", 6)
    assert mega.ask("S", *[2000] * 6)[0] == State.OVER_LIMIT


@pytest.mark.parametrize("request_", [("S", 1, 2), ("A", 9), ("A", 0), ("L", 4095), ("X",)])
def test_a_request_that_makes_no_sense_vents(running, request_):
    assert running.ask(*request_)[0] == State.REFUSED
    assert running.outputs == ZERO


def test_valves_vent_when_the_host_falls_silent(running):
    running.run(0.48)
    assert running.outputs == CODES
    running.run(0.04)
    assert running.outputs == ZERO
    assert running.ask("S", *CODES)[0] == State.SILENCE


def test_noise_and_old_frames_do_not_count_as_the_host(running):
    old = encode("S", 3, [7] * 6)
    for _ in range(6):
        running.feed(b"AT+GCAP\r" + old, patience_s=0.09)
    assert running.outputs == ZERO
    assert 7 not in {code for _, code in running.take_writes()}


def test_a_reset_zeroes_the_outputs_that_it_left_on(running):
    running.reset()
    running.run(0.02)
    assert running.outputs == ZERO
    assert running.ask("S", *CODES)[0] == State.STARTED


def test_the_watchdog_restarts_a_hung_sketch_every_time(running):
    for _ in range(2):
        running.hang()
        running.run(0.2)
        assert running.outputs == CODES
        running.run(0.1)
        assert running.outputs == ZERO
        assert running.ask("S", *CODES)[0] == State.WATCHDOG
        running.run(0.2)
        running.ask("A", 6)
        running.ask("S", *CODES)


def test_a_dac_that_browns_out_is_put_right_by_the_next_command(running):
    running.parts.output[2] = 0
    running.ask("S", *CODES)
    assert running.outputs == CODES


def test_a_dac_that_gets_its_power_late_is_zeroed(mega):
    mega.fit_dac(7, 0x64)
    mega.run(0.12)
    assert (mega.parts.output[7], mega.parts.eeprom[7]) == (0, 0)


def test_a_missing_dac_is_named_and_prevents_arming(mega):
    assert mega.ask("A", 7)[:2] == (State.NO_DAC, 6)


def test_a_dac_lost_in_mid_run_vents_the_rest_and_is_zeroed_when_it_returns(running):
    running.parts.address[1] = 0
    assert running.ask("S", *CODES) == (State.NO_DAC, 1, EMPTY_PORTS | 0b10)
    assert running.outputs == [0, 200, 0, 0, 0, 0]
    running.parts.address[1] = 0x61
    running.run(0.12)
    assert running.outputs == ZERO


def test_a_lost_multiplexer_is_reported_with_the_outputs_left_on(running):
    running.parts.multiplexer = 0
    assert running.ask("S", *CODES) == (State.NO_MULTIPLEXER, 0, 0xFF)


def test_a_held_bus_is_clocked_free_and_reported(running):
    running.parts.stuck_pulses = 9
    assert running.ask("S", *CODES) == (State.BUS_STUCK, 0, EMPTY_PORTS)
    assert running.outputs == ZERO


def test_a_shorted_bus_is_reported_with_the_outputs_left_on(running):
    running.parts.stuck_pulses = 10**6
    running.run(1.0)
    assert running.ask("A", 6) == (State.BUS_STUCK, 0, 0xFF)


def test_a_command_is_acknowledged_well_within_a_tick_at_50_hz(running):
    began_s = running.time_s
    running.ask("S", *[LIMIT_CODE] * 6)
    assert running.time_s - began_s < 0.015


@st.composite
def damaged(draw, frames):
    """The frames as one stream, with bytes changed, dropped, added and copied from elsewhere."""
    stream = bytearray(b"".join(frames))
    for _ in range(draw(st.integers(1, 5))):
        at, length = draw(st.integers(0, len(stream))), draw(st.integers(0, 45))
        other = draw(st.integers(0, len(stream)))
        digit = draw(st.sampled_from(b"0123456789,$*\n"))
        replaced, new = draw(
            st.sampled_from(
                [(1, [digit]), (0, [digit]), (length, []), (0, stream[other : other + length]), (length, None)]
            )
        )
        stream[at : at + replaced] = draw(st.binary(max_size=80)) if new is None else new
    return bytes(stream)


COMMANDS = st.lists(st.lists(st.integers(1, LIMIT_CODE), min_size=6, max_size=6), min_size=2, max_size=6)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(COMMANDS, st.data())
def test_no_wrong_value_reaches_a_dac_from_a_damaged_stream(mega, commands, data):
    frames = [encode("S", sequence, codes) for sequence, codes in enumerate(commands, 1)]
    stream = data.draw(damaged(frames))
    assert Decoder().feed(mega.feed(encode("A", 0, [6])))[-1].numbers[0] == State.ARMED
    mega.take_writes()
    mega.feed(stream)
    mega.run(0.04)
    mega.feed(b"\n", patience_s=0.01)
    written = [code for _, code in mega.take_writes() if code]
    remaining = iter(commands)
    assert all(written[at : at + 6] in remaining for at in range(0, len(written), 6))  # whole, and in order
    assert written or not stream.startswith(frames[0])


@settings(max_examples=300)
@given(COMMANDS, st.data())
def test_the_host_takes_the_sound_frames_of_a_damaged_stream_and_no_others(replies, data):
    frames = {encode("s", place, numbers): Message("s", place, tuple(numbers)) for place, numbers in enumerate(replies)}
    stream, size, decoder = data.draw(damaged(frames)), data.draw(st.integers(1, 70)), Decoder()
    taken = {message for at in range(0, len(stream), size) for message in decoder.feed(stream[at : at + size])}
    assert taken == {message for frame, message in frames.items() if frame in stream}
