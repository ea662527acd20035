from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapepilot.controllers.bench.disturbances import dimmed, moved_camera
from shapepilot.controllers.shape.local_ik import LocalIk
from shapepilot.controllers.shape.reaching import OUT_OF_REACH
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.settings import View
from shapepilot.models.errors import DataError
from shapepilot.models.shape.discs import centre_line_error


def curve(turn=1.2, length=68, start=(63, 24)):
    angles = np.linspace(0, turn, 50)
    return start + length / turn * np.stack([1 - np.cos(angles), np.sin(angles)], axis=1)


def stroke(paper, line, ink, width=6.0):
    scale = len(paper) / 128
    points = np.rint(((line + 0.5) * scale - 0.5) * 16).astype(np.int32)
    return cv2.polylines(paper.copy(), [points], False, ink, max(1, round(width * scale)), cv2.LINE_AA, 4)


def papers(controller):
    template = cv2.resize(controller.template, (512, 512))
    return {
        "template": template,
        "white": np.full_like(template, 255),
        "nothing": np.zeros((512, 512, 4), np.uint8),
        "dim template": dimmed(0.7)(template),
    }


@pytest.mark.parametrize("paper", ["template", "white", "nothing", "dim template"])
@pytest.mark.parametrize("ink", [(0, 0, 0), (0, 0, 255), (230, 90, 0), (0, 200, 255), (90, 90, 90)])
@pytest.mark.parametrize("width", [1.0, 6.5, 13])
def test_a_stroke_reads_the_same_in_any_ink_and_width_on_any_paper(local_ik, paper, ink, width):
    if (paper, ink) == ("dim template", (90, 90, 90)):
        ink = (50, 50, 50)  # that grey is the dimmed wall's own
    target = local_ik.read_target(stroke(papers(local_ik)[paper], curve(), (*ink, 255), width))
    assert centre_line_error(target.discs, curve()) < 0.6
    assert target.reachable


@settings(max_examples=15)
@given(st.floats(0.2, 3.3) | st.floats(-3.3, -0.2), st.floats(45, 60), st.floats(3, 10))
def test_a_drawn_hook_is_neither_shortened_nor_invented(local_ik, turn, length, width):
    line = curve(abs(turn), length) * (np.sign(turn), 1) + (63 - 63 * np.sign(turn), 0)
    picture = stroke(papers(local_ik)["white"], line, (0, 0, 0), width)
    assert centre_line_error(local_ik.read_target(picture).discs, line) < 0.8


def test_a_stroke_that_starts_inside_the_mount_or_just_short_of_it_is_joined_to_the_base(local_ik):
    for line in (np.vstack([[63, 2], curve()]), curve()[6:]):
        picture = stroke(papers(local_ik)["white"], line, (0, 0, 0))
        assert centre_line_error(local_ik.read_target(picture).discs, curve()) < 0.6


@pytest.mark.parametrize(
    "change",
    [
        lambda view: cv2.resize(view, (1000, 1000), interpolation=cv2.INTER_CUBIC),
        lambda view: cv2.imdecode(cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR),
        lambda view: cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        dimmed(0.6),
        moved_camera(9, 1.0, 4),
    ],
    ids=["large", "jpeg", "grey", "dim", "moved"],
)
def test_a_photograph_reads_the_same_however_it_comes(local_ik, poses, change):
    for pose in poses[:3]:
        assert centre_line_error(local_ik.read_target(change(pose.view)).discs, pose.line) < 0.6


@pytest.mark.parametrize("paper", ["template", "white", "nothing", "dim template"])
def test_a_blank_target_says_so(local_ik, paper):
    with pytest.raises(DataError, match="blank"):
        local_ik.read_target(papers(local_ik)[paper])


def test_a_stroke_far_from_the_base_says_where_to_start(local_ik):
    with pytest.raises(DataError, match="does not start at the arm's base"):
        local_ik.read_target(stroke(papers(local_ik)["template"], curve(start=(40, 60), length=40), (0, 0, 0)))


def test_a_picture_of_other_proportions_or_of_something_else_is_refused(local_ik):
    with pytest.raises(RigError, match="proportions"):
        local_ik.read_target(np.zeros((90, 160, 3), np.uint8))
    noise = cv2.resize(np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8), (128, 128))
    with pytest.raises(DataError, match="background"):
        local_ik.read_target(noise)


def test_a_shape_out_of_reach_gets_the_nearest_and_says_so(stage, local_ik):
    target = local_ik.read_target(stroke(papers(local_ik)["white"], curve(0.1, 102), (0, 0, 0)))
    trace = stage.reach(local_ik, target, 4)
    assert not target.reachable
    assert trace.ticks[-1].status == OUT_OF_REACH
    assert trace.lines[-1][-1, 1] > 110


@pytest.mark.parametrize("scale", [1.0, 0.5])
def test_a_whole_frame_is_cropped_and_turned_as_the_camera_is(demo, local_ik, poses, scale):
    view = View(crop=(100, 20, 256, 256), rotation=90)
    rig = replace(demo, settings=demo.settings.model_copy(update={"view": view}))
    controller = LocalIk(rig, "cropped", local_ik.scale, local_ik.model.tensors())
    frame = np.full((300, 400, 3), 128, np.uint8)
    frame[20:276, 100:356] = np.rot90(cv2.resize(poses[0].view, (256, 256), interpolation=cv2.INTER_CUBIC))
    for picture in (cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), poses[0].view):
        assert centre_line_error(controller.read_target(picture, (400, 300)).discs, poses[0].line) < 0.6
