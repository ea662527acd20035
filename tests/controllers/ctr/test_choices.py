import numpy as np
import pytest

from shapepilot.controllers.ctr.choices import JOINT_ERROR, Rank, choose, scatter_mm
from shapepilot.controllers.ctr.dense_check import dense_clearance_mm
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.scene_experiments import scene_figures
from shapepilot.controllers.ctr.terms import motion
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.obstacles import Capsule, Sphere
from shapepilot.models.ctr.targets import Kind, Targets

PLANNER = Planner()
MECHANICS = PLANNER.kinematics
TARGET = Targets.tip([0, -60, 118])
BESIDE = Clearance(MECHANICS, [Sphere(centre_mm=(6, -20, 85), radius_mm=3)], 1.0)


def test_blocked_scenes_are_solved_and_what_is_called_clear_is_clear():
    figures = scene_figures(MECHANICS.robot, Kind.POSITION, 6, seed=3)
    assert (figures["solved"], figures["called clear, but within the margin"]) == (6, 0)


@pytest.mark.parametrize("rank", list(Rank))
def test_the_first_solution_is_the_best_by_the_rank(rank):
    near = MECHANICS.limits.to_joints(np.full(6, 0.4))
    found = choose(PLANNER, BESIDE, TARGET, rank, near)
    good = found[found.good]
    merit = {
        Rank.ACCURACY: np.maximum(good.solutions.miss_mm, 0.001),
        Rank.MOTION: motion(good.solutions.joints, near),
        Rank.CLEARANCE: -good.clearance_mm,
        Rank.STABILITY: -good.solutions.shapes.snap_margin,
    }[rank]
    assert len(good) > 10 and found.good[: len(good)].all()
    assert (np.diff(merit) >= 0).all()


def test_the_robot_stays_inside_a_corridor():
    corridor = Capsule(from_mm=(0, 0, 0), to_mm=(0, -45, 125), radius_mm=17.8, inside=True)
    found = choose(PLANNER, Clearance(MECHANICS, [corridor], 1.0), TARGET)
    assert found.good[0] and not found.clear.all()
    assert dense_clearance_mm(MECHANICS.robot, [corridor], found.solutions.joints[found.clear]) >= 1


def test_a_target_inside_an_obstacle_gets_the_nearest_clear_pose():
    clearance = Clearance(MECHANICS, [Sphere(name="cyst", centre_mm=(0, -60, 118), radius_mm=5)], 1.0)
    found = choose(PLANNER, clearance, TARGET)
    assert found.clear[0] and not found.good.any()
    assert 6.25 <= found.solutions.error_mm[0] < 7
    assert clearance.objection(TARGET.frames[0, :, :3, 3]) == 'is inside "cyst"'


def test_scatter_is_what_random_joint_errors_give():
    found = PLANNER.solve(TARGET)
    errors = np.random.default_rng(0).normal(0, np.tile(JOINT_ERROR, 3), (4000, 6))
    shifts = MECHANICS.frames(found.joints + errors)[:, 0, :3, 3] - found.shapes.tip[0, :3, 3]
    assert scatter_mm(MECHANICS, found)[0] == pytest.approx(np.sqrt((shifts**2).sum(axis=1).mean()), rel=0.05)


def test_a_distant_target_draws_the_robot_up_to_the_wall():
    cavity = Capsule(from_mm=(0, 0, 0), to_mm=(0, -45, 125), radius_mm=35, inside=True)
    found = choose(PLANNER, Clearance(MECHANICS, [cavity], 1.0), Targets.tip([0, 0, 500]))
    assert 1 <= found.clearance_mm[0] < 2 and found.solutions.error_mm[0] < 360
