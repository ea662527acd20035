import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.settings import Actuators

LIMITS = Limits.of(Actuators(channels=3, minimum=[0, -2, 1], maximum=[3, 2, 1.5]))


def test_rest_is_zero_clipped_into_the_limits():
    assert LIMITS.rest.tolist() == [0, 0, 1]


def test_the_full_range_takes_half_a_second():
    command, path = LIMITS.minimum, []
    for _ in range(5):
        path.append(command := LIMITS.apply(np.full(3, 1e9), command, 0.1))
    assert np.all(path[3] < LIMITS.maximum)
    assert path[4] == pytest.approx(LIMITS.maximum)


@given(st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), max_size=20))
def test_no_sequence_of_wishes_passes_the_limits_or_the_rate(wishes):
    previous = LIMITS.rest
    for wish in wishes:
        command = LIMITS.apply(np.array(wish), previous, 0.1)
        assert np.all((LIMITS.minimum <= command) & (command <= LIMITS.maximum))
        assert np.all(np.abs(command - previous) <= LIMITS.span / 5 + 1e-12)
        previous = command


@pytest.mark.parametrize("wish", [[0, np.nan, 1], [np.inf, 0, 1], [0, 1], 1.0])
def test_what_is_not_one_finite_number_a_channel_is_refused(wish):
    with pytest.raises(RigError, match="3 finite numbers"):
        LIMITS.apply(np.array(wish), LIMITS.rest, 0.1)
