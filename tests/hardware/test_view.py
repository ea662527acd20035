import numpy as np
import pytest

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import View
from shapepilot.hardware.view import to_view


@pytest.mark.parametrize(
    ("frame", "view"), [((256, 256), (128, 128)), ((1080, 1920), (96, 171)), ((48, 64), (111, 148))]
)
def test_a_view_keeps_the_proportions_with_the_pixels_of_a_128_px_square(frame, view):
    assert to_view(np.zeros((*frame, 3), np.uint8), View()).shape == (*view, 3)


@pytest.mark.parametrize(("side", "shown"), [(1080, 640), (256, 256), (64, 128)])
def test_a_zoomed_view_has_no_more_pixels_than_the_frame_and_no_fewer_than_the_view(side, shown):
    assert to_view(np.zeros((side, side, 3), np.uint8), View(), zoom=5).shape == (shown, shown, 3)


def test_the_crop_comes_first_and_then_the_clockwise_turn():
    frame = np.zeros((480, 640, 3), np.uint8)
    frame[50:100, 100:200] = 255  # the top left quarter of the crop
    view = to_view(frame, View(crop=(100, 50, 200, 100), rotation=90))
    assert view.shape == (181, 91, 3)
    assert view[:88, 48:].min() == 255
    assert view[93:].max() == view[:, :43].max() == 0


def test_fine_detail_in_a_large_frame_averages_out():
    frame = np.zeros((1080, 1920, 3), np.uint8)
    frame[:, ::2] = 200
    assert np.abs(to_view(frame, View()).astype(int) - 100).max() <= 2


def test_a_crop_outside_the_picture_is_named():
    with pytest.raises(RigError, match=r"does not fit in the 640×480 picture: change view\.crop"):
        to_view(np.zeros((480, 640, 3), np.uint8), View(crop=(600, 0, 100, 100)))
