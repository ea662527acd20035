import itertools
import subprocess
import sys

import numpy as np
import pytest

from shapepilot.controllers.bench import disturbances
from shapepilot.controllers.bench.scores import score, summarise
from shapepilot.controllers.bench.stage import Pose
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.watching import CAMERA_MOVED, HIDDEN
from shapepilot.hardware.images import read_picture
from shapepilot.models.shape.discs import centre_line_error
from shapepilot.models.shape.measures import overlap


def figures(stage, controller, poses, spoil=lambda pose: None, seconds=4, **options):
    traces = [stage.reach(controller, controller.read_target(p.view), seconds, spoil(p), **options) for p in poses]
    assert not any(trace.refusal for trace in traces)
    return summarise([score(trace, pose, controller.template, 0.1) for trace, pose in zip(traces, poses, strict=True)])


def from_tick(first, disturbance):
    ticks = itertools.count()
    return lambda view: disturbance(view) if next(ticks) >= first else view


def test_the_demo_arm_takes_photographed_shapes(stage, local_ik, poses):
    result = figures(stage, local_ik, poses)
    assert result["centre_line_px"] < 0.35
    assert result["otsu_down"] > 0.9
    assert result["overlap"] > 0.94
    assert result["settling_s"] < 3


def test_the_demo_arm_takes_unsteady_drawings(stage, local_ik, poses):
    drawings = [disturbances.drawn(local_ik, pose.line, np.random.default_rng(n)) for n, pose in enumerate(poses)]
    assert figures(stage, local_ik, [Pose(view, view, line) for view, line in drawings])["centre_line_px"] < 0.8


@pytest.mark.parametrize(
    ("spoil", "options"),
    [
        (lambda pose: disturbances.dimmed(0.6), {}),
        (lambda pose: disturbances.moved_camera(15, 0.7, 0), {}),
        (lambda pose: from_tick(8, disturbances.moved_camera(4, 2.0, -6)), {}),
        (lambda pose: disturbances.boxed(pose.line, 0.35, 0.25, 7), {}),
        (lambda pose: None, {"stiffness": 0.7}),
    ],
    ids=["dim", "shifted", "bumped in mid-run", "boxed", "soft"],
)
def test_it_holds_up_on_a_bad_day(stage, local_ik, poses, spoil, options):
    assert figures(stage, local_ik, poses[:3], spoil, **options)["centre_line_px"] < 0.5


@pytest.mark.parametrize("whole_picture", [False, True])
def test_a_hidden_arm_holds_still_and_goes_on_when_it_is_seen_again(stage, local_ik, poses, whole_picture):
    ticks = itertools.count()
    box = np.zeros_like if whole_picture else disturbances.boxed(np.array([[25.0, 24], [102, 115]]), 0, 1, 0)
    target = local_ik.read_target(poses[0].view)
    trace = stage.reach(local_ik, target, 8, lambda view: box(view) if 4 <= next(ticks) < 40 else view)
    assert {tick.status for tick in trace.ticks[4:40]} == {HIDDEN}
    assert centre_line_error(trace.lines[12], trace.lines[39]) < 1
    assert centre_line_error(trace.lines[-1], poses[0].line) < 0.5


@pytest.mark.parametrize(("shift_px", "turn_deg"), [(20, 50), (45, 0)])
def test_a_camera_that_has_moved_too_far_stops_the_run(stage, local_ik, poses, shift_px, turn_deg):
    target = local_ik.read_target(poses[0].view)
    trace = stage.reach(local_ik, target, 5, from_tick(10, disturbances.moved_camera(shift_px, 0.5, turn_deg)))
    assert trace.refusal == CAMERA_MOVED
    assert len(trace.ticks) <= 21


def test_a_held_shape_neither_drifts_nor_hunts(stage, local_ik, poses):
    trace = stage.reach(local_ik, local_ik.read_target(poses[1].view), 60)
    assert max(centre_line_error(line, poses[1].line) for line in trace.lines[50:]) < 0.5
    assert np.ptp([tick.command for tick in trace.ticks[300:]], axis=0).max() < 0.03 * 3


@pytest.mark.parametrize("method", ["paper", "broyden"])
def test_the_other_methods_work_as_the_paper_reports_and_local_ik_beats_them(demo, stage, local_ik, poses, method):
    theirs = figures(stage, load_controller(demo, method), poses, seconds=8)
    assert theirs["otsu_down"] > 0.63
    assert figures(stage, local_ik, poses)["centre_line_px"] < theirs["centre_line_px"] / 2


def test_the_papers_drawings_work_on_the_demo_rig_as_they_are(shared_data, stage, local_ik):
    folder, overlaps = shared_data / "almanzor2023", []
    for number in range(1, 7):
        drawing = read_picture(folder / f"drawn_{number}_target.png")
        reached = stage.reach(local_ik, local_ik.read_target(drawing), 4).ticks[-1].view
        overlaps.append(overlap(drawing, reached, read_picture(folder / "background.png")))
    assert np.mean(overlaps) > 0.56


COMPILED_DURING_A_RUN = """
import gc
import numpy as np
from numba.core.dispatcher import Dispatcher
from shapepilot.controllers.bench import disturbances
from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.hardware.rig import open_rig

def versions():
    kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

stage, controller = Stage(open_rig()), load_controller(open_rig())
pose = stage.pose(np.array([2.0, 0, 0, 0, 2, 0]))
target, before = controller.read_target(pose.view), versions()
for spoil in (None, disturbances.moved_camera(9, 1, 4), disturbances.boxed(pose.line, 0.3, 0.3, 8), np.zeros_like):
    stage.reach(controller, target, 2, spoil, stiffness=0.5)
print(len(before), versions() - before)
"""


def test_nothing_is_left_to_compile_once_the_arm_is_under_pressure():
    loaded, late = subprocess.check_output([sys.executable, "-c", COMPILED_DURING_A_RUN], text=True).split(maxsplit=1)
    assert int(loaded) > 5
    assert late.strip() == "set()"
