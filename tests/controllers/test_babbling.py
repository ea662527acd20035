import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.loop import Observation
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.settings import Actuators

LIMITS = Limits.of(Actuators(channels=3, minimum=[0, -2, 1], maximum=[3, 2, 5]))


def commands(plan):
    babble, wanted = Babble(LIMITS, plan), []
    while decision := babble.decide(Observation(len(wanted) / 10, np.empty(0), LIMITS.rest)):
        wanted.append(decision.command)
    return np.array(wanted)


@settings(max_examples=15)
@given(st.integers(0, 99), st.floats(0.05, 1), st.floats(0.2, 5), st.booleans())
def test_babbling_keeps_within_its_amplitude_for_as_long_as_asked(seed, amplitude, dwell_s, paper):
    wanted = commands(BabblePlan(0.5, amplitude, dwell_s, seed, paper=paper))
    assert len(wanted) == 300
    assert (wanted >= LIMITS.rest + amplitude * (LIMITS.minimum - LIMITS.rest) - 1e-9).all()
    assert (wanted <= LIMITS.rest + amplitude * (LIMITS.maximum - LIMITS.rest) + 1e-9).all()


def test_babbling_visits_the_limits_and_a_gentle_start_delays_that():
    wanted, gentle = commands(BabblePlan(3)), commands(BabblePlan(3, gentle=True))
    np.testing.assert_allclose([wanted.min(axis=0), wanted.max(axis=0)], [LIMITS.minimum, LIMITS.maximum])
    assert (np.abs(gentle[:50] - LIMITS.rest) < 0.34 * LIMITS.span).all()
    np.testing.assert_allclose(gentle[300:], wanted[300:])


@pytest.mark.parametrize("bad", [{"minutes": 0}, {"minutes": float("nan")}, {"amplitude": 1.2}, {"dwell_s": 0}])
def test_an_impossible_plan_is_refused(bad):
    with pytest.raises(RigError):
        BabblePlan(**bad)
