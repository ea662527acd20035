import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.models.shape.dynamics import Dynamics

STICKY = Dynamics(np.array([[0.5, 0.3, 0.02, 0.1, 0.1, 0.3, 0.1, 0.0]]), 0.1)
shares = st.floats(0, 1)


def after(dynamics, commands, seconds):
    memory = dynamics.settled(np.zeros(1))
    for command in commands:
        dynamics.advance(memory, np.array([command]), seconds)
    return memory


def test_a_step_follows_the_lag():
    lag = Dynamics(np.array([[0.5, 0.3, 0.005, 0, 0, 0, 0, 0]]), 0.0)
    assert after(lag, [1.0], 0.5)[0, 0] == pytest.approx(1 - np.exp(-1), abs=1e-3)
    assert after(lag, [1.0] * 30 + [0.0], 0.3)[0, 0] == pytest.approx(np.exp(-1), abs=1e-3)


def test_the_loop_is_as_wide_as_the_plays():
    down, up = after(STICKY, [1.0] * 5 + [0.5] * 40, 1)[0, 0], after(STICKY, [0.5] * 40, 1)[0, 0]
    assert down - up == pytest.approx(2 * (0.1 * 0.02 + 0.3 * 0.05 + 0.1 * 0.1), abs=1e-3)


def test_frames_are_paired_with_commands_by_time():
    times, commands = np.arange(40) * 0.1, (np.arange(40) >= 10).astype(float)[:, None]
    states = STICKY.states(times, commands, np.array([1.1, 1.3]))
    assert states[0, 0] == pytest.approx(0, abs=1e-9)
    assert states[1, 0] == pytest.approx(after(STICKY, [1.0, 1.0], 0.1)[0, 0])


@given(st.lists(shares, max_size=5), shares)
def test_the_inverse_meets_the_goal_or_a_limit(history, goal):
    memory = after(STICKY, history, 0.4)
    command = STICKY.command_for(memory, np.array([goal]), 0.3, np.zeros(1), np.ones(1))
    STICKY.advance(memory, command, 0.3)
    short = goal - memory[0, 0]
    assert abs(short) < 1e-3 or command[0] == pytest.approx(float(short > 0), abs=1e-3)
