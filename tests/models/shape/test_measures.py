import cv2
import numpy as np
import pytest

from shapepilot.hardware.images import read_picture
from shapepilot.models.shape.measures import otsu_error, overlap, overlay
from shapepilot.models.shape.paper_network import FILTERS, Z_ORDER, PaperNetwork, command_layout

WALL = np.full((128, 128, 3), 180, np.uint8)


def bar(left, shade=10):
    return cv2.rectangle(WALL.copy(), (left, 0), (left + 7, 63), (shade,) * 3, -1)


def test_the_otsu_error_counts_the_pixels_that_differ_whatever_the_light():
    assert otsu_error(bar(40), cv2.convertScaleAbs(bar(44), alpha=0.6)) == 8 * 64 / 128**2


@pytest.mark.parametrize("shade", [10, 250])
def test_the_overlap_is_of_the_arms_alone(shade):
    assert overlap(bar(40, shade), bar(44, shade), WALL) == pytest.approx(1 / 3)
    assert overlap(WALL, WALL, WALL) is None


@pytest.mark.parametrize(("shade", "pale"), [(10, False), (250, True)])
def test_the_target_is_red_and_the_arm_cyan(shade, pale):
    picture = overlay(bar(20, shade), bar(60, shade), pale).astype(int)
    assert picture[5, 22, 2] > picture[5, 22, 0]
    assert picture[5, 62, 2] < picture[5, 62, 0] == picture[5, 62, 1]


@pytest.mark.parametrize(("kind", "overlaps", "errors"), [("photo", 0.69, 0.025), ("drawn", 0.56, 0.031)])
def test_the_measures_agree_with_those_known_for_the_papers_figures(shared_data, kind, overlaps, errors):
    folder = shared_data / "almanzor2023"
    pairs = [[read_picture(folder / f"{kind}_{n}_{end}.png") for end in ("target", "reached")] for n in range(1, 7)]
    background = read_picture(folder / "background.png")
    assert np.mean([overlap(*pair, background) for pair in pairs]) == pytest.approx(overlaps, abs=0.02)
    assert np.mean([otsu_error(*pair) for pair in pairs]) == pytest.approx(errors, abs=0.001)


def test_the_papers_network_is_six_convolutions_on_its_three_planes():
    import torch

    random = np.random.default_rng(0)
    target, frame, command = *random.integers(256, size=(2, 128, 128)), random.random(6)
    plane = np.empty(128 * 128)
    plane[Z_ORDER] = command[command_layout(6)]
    plane = plane.reshape(128, 128)
    np.testing.assert_array_equal(plane[:3, :4], np.repeat(command.reshape(3, 2), 2, axis=1))

    values, weights = torch.tensor((np.stack([target, 255 * plane, frame]) - 127.5) / 64), {}
    for layer, after in enumerate(FILTERS):
        filters = random.standard_normal((after, len(values), 2, 2)) / np.sqrt(2 * len(values))
        values = torch.conv2d(values, torch.tensor(filters), stride=2)
        values = values if layer in (2, 4) else values.relu()
        weights[f"filters{layer}"] = filters.transpose((2, 3, 1, 0) if layer else (1, 2, 3, 0)).reshape(-1, after)
        weights[f"bias{layer}"] = np.zeros(after)
    weights |= {"output": random.standard_normal((512, 6)), "output_bias": np.zeros(6)}
    expected = values.permute(1, 2, 0).flatten().numpy() @ weights["output"]
    np.testing.assert_allclose(PaperNetwork(weights)(target, command, frame), expected, atol=1e-3)
