import pytest

from shapepilot.controllers.setup.voltage import LOW_CODE, full_scale_v, high_code
from shapepilot.hardware.errors import RigError


@pytest.mark.parametrize("true_v", [4.75, 5.0, 10.5, 24.0])
@pytest.mark.parametrize("maximum_v", [0.3, 1.0, 3.0, 12.0])
def test_two_readings_give_the_full_scale(true_v, maximum_v):
    low_v = round(true_v * LOW_CODE / 4095, 3)
    code = high_code(low_v, maximum_v)
    assert abs(code - LOW_CODE) >= LOW_CODE / 2
    assert full_scale_v(low_v, code, round(true_v * code / 4095, 3)) == pytest.approx(true_v, rel=0.002)


def test_an_amplifier_that_clips_is_refused():
    with pytest.raises(RigError, match=r"should read about 3\.00 V, not 2\.50 V.*clips"):
        full_scale_v(0.977, high_code(0.977, 3.0), 2.5)


@pytest.mark.parametrize("reading_v", [0, 0.097, 977])
def test_a_slip_of_the_decimal_point_never_sets_the_second_output(reading_v):
    with pytest.raises(RigError, match="first point should read"):
        high_code(reading_v, 3.0)
