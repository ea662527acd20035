import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.models.shape import self_model as layout
from shapepilot.models.shape.discs import DISCS, ROUND, centre_line_error, respace, silhouette, smooth_modes
from shapepilot.models.shape.snapping import Sight
from shapepilot.models.shape.tracing import trace_arm

BASE, LENGTH = np.array([64.0, 20.0]), 70.0
turns = st.floats(0.05, 3.0) | st.floats(-3.0, -0.05)


def arc(turn, radius=3.0, count=DISCS):
    angles = np.linspace(0, turn, count)
    line = BASE + LENGTH / turn * np.stack([np.cos(angles) - 1, np.sin(angles)], axis=1)
    return np.column_stack([line, np.full(count, radius)])


def sight_of(discs):
    cover = silhouette(discs, (128, 128))
    return Sight(cover, np.ones_like(cover))


def rod(perspective=0.0):
    """Channel 1 bends it across the picture and channel 2 towards the camera, by 3 rad at either end of the range."""
    weights = np.zeros((3, layout.POSE))
    weights[1, layout.ACROSS + 1 : layout.TOWARDS] = weights[2, layout.TOWARDS + 1 : layout.STRETCH] = 0.5
    build = np.r_[0.0, perspective, np.full(layout.RADIUS_KNOTS, np.log(3))]
    mount = np.array([*BASE, 0, 1, 63.5, 63.5, LENGTH, 0])
    return layout.SelfModel(np.zeros((0, 3)), np.zeros((0, 2), np.int64), weights, build, mount)


@given(turns)
def test_respacing_evens_out_a_line_and_keeps_its_ends(turn):
    uneven = arc(turn, count=400)[np.arange(20) ** 2]
    even = respace(uneven, 9)
    np.testing.assert_allclose(even[[0, -1]], uneven[[0, -1]], atol=1e-6)
    assert np.ptp(np.linalg.norm(np.diff(even[:, :2], axis=0), axis=1)) < 0.1


def test_the_centre_line_error_of_a_shifted_line_is_the_shift():
    assert centre_line_error(arc(1.0), arc(1.0) + np.array([3, 4, 0])) == pytest.approx(5)


@pytest.mark.parametrize(("cap", "end_area"), [(ROUND, np.pi * 8), (0.0, 0.0)])
def test_a_straight_silhouette_has_the_area_of_its_bar_and_tip(cap, end_area):
    bar = np.column_stack([np.full(DISCS, 64.3), np.linspace(19.5, 89.5, DISCS), np.full(DISCS, 4.0)])
    assert silhouette(bar, (128, 128), cap).sum() == pytest.approx(8 * 70 + end_area, abs=3)


@given(turns, st.floats(1.5, 6))
def test_tracing_then_snapping_finds_an_arc_to_a_fraction_of_a_pixel(turn, radius):
    truth = arc(turn, radius)
    sight = sight_of(truth)
    found = sight.snap(trace_arm(sight, BASE, radius), ROUND, smooth_modes(2.0, 0.5), 10).discs
    assert centre_line_error(found, truth) < 0.25
    assert found[:, 2].mean() == pytest.approx(radius, abs=0.15)


def test_untrusted_pixels_count_neither_for_nor_against():
    truth = arc(1.0)
    sight = sight_of(truth)
    sight.cover[45:60], sight.trust[45:60] = 1, 0
    snap = Sight(sight.cover, sight.trust).snap(arc(1.03), ROUND, smooth_modes(1.0, 0.1), 6)
    assert centre_line_error(snap.discs, truth) < 0.1
    assert snap.visible.min() < 0.1


@given(turns)
def test_an_even_bend_in_the_self_model_is_an_arc(turn):
    discs = rod().linearise(np.array([0.5 + turn / 6, 0.5])).discs
    np.testing.assert_allclose(discs, arc(turn), atol=0.1)


def test_a_second_section_bends_in_the_frame_that_the_first_has_turned():
    model = rod()
    model.weights[1:] = 0
    model.weights[0, layout.TOWARDS + 1 : layout.TOWARDS + 4] = np.pi / 6  # to face the camera
    model.weights[0, layout.ACROSS + 4 : layout.TOWARDS] = np.pi / 6  # and from there to the side
    tip = model.linearise(np.full(2, 0.5))
    radius = LENGTH / np.pi
    np.testing.assert_allclose(tip.discs[-1, :2], BASE + radius * np.array([-1, 1]), atol=0.2)
    assert tip.facing == pytest.approx(0, abs=0.01)


def test_a_tip_that_bends_towards_the_camera_grows_and_faces_it():
    near, far = (rod(0.5).linearise(np.array([0.5, state])) for state in (0.75, 0.25))
    assert near.discs[-1, 2] > 3 > far.discs[-1, 2]
    assert near.facing > 0.9 and far.facing < -0.9


@given(st.floats(0.1, 0.4), st.floats(0.35, 0.65))
def test_the_jacobian_predicts_a_small_step(across, towards):
    model, state, step = rod(0.4), np.array([across, towards]), np.array([1e-3, -2e-3])
    here, there = model.linearise(state), model.linearise(state + step)
    np.testing.assert_allclose(here.jacobian @ step, (there.discs - here.discs).ravel(), atol=0.02)
