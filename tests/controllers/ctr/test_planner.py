import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapepilot.controllers.ctr.experiments import coverage_figures, freely_turning
from shapepilot.controllers.ctr.paper_planner import PaperPlanner
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.shipped import benchmark_robot, shipped_model
from shapepilot.controllers.ctr.terms import motion
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.robot import make_robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

PLANNER = Planner()
TRUTH = Mechanics(benchmark_robot(), step_rad=0.1)
KEYS = ("length_mm", "curved_length_mm", "curvature_per_m", "inner_diameter_mm", "outer_diameter_mm")
TUBES = [(260, 50, 22, 0.5, 0.7), (200, 60, 10, 0.8, 1.0), (140, 60, 7, 1.1, 1.4), (80, 50, 5, 1.5, 1.9)]
OTHERS = [make_robot({"tubes": [dict(zip(KEYS, tube, strict=True)) for tube in TUBES[:n]]}) for n in (2, 3, 4)]


def reachable(mechanics, kind, count, seed=0):
    joints = mechanics.limits.sample(count, np.random.default_rng(seed))
    return joints, Targets(kind, mechanics.solve(joints).frames)


@pytest.mark.parametrize("kind", list(Kind))
def test_every_kind_of_target_is_reached_within_the_limits(kind):
    _, targets = reachable(TRUTH, kind, 200)
    found = PLANNER.solve(targets)
    mm, degrees = targets.errors(TRUTH.solve(found.joints).frames)
    assert found.reached.all()
    assert mm.max() < 0.04
    assert degrees.max() < 0.1
    assert TRUTH.limits.contains(found.joints).all()


@given(st.lists(st.sampled_from([-1.0, 1.0, 0.0, 0.37]), min_size=6, max_size=6))
def test_poses_on_the_joint_limits_are_reached(unit):
    frames = TRUTH.solve(TRUTH.limits.to_joints(np.array(unit))).frames
    assert PLANNER.solve(Targets(Kind.TIP, frames)).reached[0]


@pytest.mark.parametrize("robot", [*OTHERS, freely_turning(benchmark_robot())])
@pytest.mark.parametrize("kind", [Kind.POSITION, Kind.TIP])
def test_another_robot_needs_no_training(robot, kind):
    planner = Planner(robot)
    _, targets = reachable(planner.kinematics, kind, 25)
    found = planner.solve(targets)
    assert planner.model is None
    assert found.reached.all()
    assert targets.errors(Mechanics(robot).solve(found.joints).frames)[0].max() < 0.1


def test_a_target_out_of_reach_is_marked_and_gets_the_nearest_pose():
    points = np.array([[0, 0, 400.0], [90, 90, 100], [0, 0, 0], [-200, -200, 150]])
    found = PLANNER.solve(Targets.tip(points))
    cloud = reachable(TRUTH, Kind.POSITION, 3000)[1].frames[:, 0, :3, 3]
    assert not found.reached.any()
    assert TRUTH.limits.contains(found.joints).all()
    assert (found.error_mm <= np.linalg.norm(cloud - points[:, None], axis=-1).min(axis=1)).all()
    assert len(PLANNER.solutions(Targets.tip(points[0]))) == 1


def test_the_right_position_with_the_wrong_orientation_is_not_reached():
    tip = TRUTH.solve(TRUTH.limits.middle).tip[0, :3, 3]
    assert not PLANNER.solve(Targets.tip([*tip, 0, 0, 1, 0])).reached[0]


@pytest.mark.parametrize("kind", [Kind.POSITION, Kind.TIP])
def test_it_stays_near_the_start(kind):
    joints, targets = reachable(TRUTH, kind, 40)
    start = TRUTH.limits.to_joints(TRUTH.limits.to_unit(joints) + 0.02)
    found = PLANNER.solve(targets, near=start)
    assert found.reached.all()
    assert (motion(found.joints, start) <= motion(joints, start) + 0.02).all()


def test_a_free_rotation_stays_on_the_turn_that_it_started_on():
    planner = Planner(OTHERS[0])
    start = np.array([7.0, -30, 6.5, -10])
    found = planner.solve(Targets(Kind.TIP, planner.kinematics.solve(start).frames), near=start)
    assert found.joints[0] == pytest.approx(start, abs=1e-3)


def test_distinct_solutions_all_reach_and_all_differ():
    found = PLANNER.solutions(reachable(TRUTH, Kind.POSITION, 1)[1])
    apart = motion(found.joints[:, None], found.joints) + np.eye(len(found))
    assert len(found) > 10
    assert found.reached.all()
    assert apart.min() >= 1


def test_the_planner_finds_the_solutions_that_a_dense_search_finds():
    figures = coverage_figures(benchmark_robot(), 12)
    assert figures["with several"] >= 1
    assert figures["found by the planner"] == figures["solutions by dense search"]


def test_an_answer_does_not_depend_on_the_other_rows():
    _, targets = reachable(TRUTH, Kind.POSITION, 10)
    assert PLANNER.solve(targets[7]).joints[0] == pytest.approx(PLANNER.solve(targets).joints[7], abs=1e-3)


def test_a_model_for_another_robot_is_refused():
    with pytest.raises(DataError, match="another robot"):
        Planner(OTHERS[1], shipped_model())


def test_the_shipped_ddpm_comes_near_and_believes_itself_nearer():
    _, targets = reachable(TRUTH, Kind.TIP, 8)
    planner = PaperPlanner()
    drawn = planner.candidates(targets, 8)
    believed = np.linalg.norm((drawn.believed[:, :, 0] - targets.frames[:, :1])[..., :3, 3], axis=-1).min(axis=1)
    assert believed.mean() < planner.solve(targets, candidates=8).error_mm.mean() < 1.5
    with pytest.raises(DataError, match="takes tip targets"):
        planner.solve(Targets.tip([0, -40, 130]))
