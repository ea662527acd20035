import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from shapepilot.controllers.ctr.experiments import freely_turning, reference_figures
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.models.ctr import poses, torsion
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.robot import make_robot
from shapepilot.models.errors import DataError

BENCHMARK = Mechanics(benchmark_robot())
FREE = Mechanics(freely_turning(benchmark_robot()))
unit_joints = st.lists(st.floats(-1, 1), min_size=6, max_size=6).map(np.array)


def robot_of(*tubes):
    """From (length, curved length, curvature), innermost first."""
    rows = [
        {"length_mm": length, "curved_length_mm": curved, "curvature_per_m": curvature}
        | {"inner_diameter_mm": 0.6 + 0.3 * i, "outer_diameter_mm": 0.8 + 0.3 * i}
        for i, (length, curved, curvature) in enumerate(tubes)
    ]
    return make_robot({"tubes": rows})


def arc_tip(curvature, length, straight=0.0):
    angle = curvature * length
    return np.array([0, (np.cos(angle) - 1) / curvature, straight + np.sin(angle) / curvature])


def wavenumber(robot):
    """λ in φ'' = λ² sin φ, for the twist φ between two tubes."""
    inner, outer = robot.tubes
    return np.sqrt((1 + inner.poisson_ratio) * inner.curvature_per_m * outer.curvature_per_m) / 1000


@given(st.floats(-10, 10))
def test_one_curved_tube_out_of_a_straight_one_is_an_arc_that_turns_with_it(alpha):
    tip = Mechanics(robot_of((150, 60, 20), (80, 0, 0))).solve([alpha, -10, 0.3, -5]).tip[0]
    assert tip[:3, 3] == pytest.approx(Rotation.from_rotvec([0, 0, alpha]).apply(arc_tip(0.02, 60, 80)), abs=1e-6)
    assert tip[:3, :3] == pytest.approx(Rotation.from_euler("ZX", [alpha, 1.2]).as_matrix(), abs=1e-7)


@pytest.mark.parametrize("curvatures", [(20, 8), (20, 12, 4), (25, 15, 10, 5)])
def test_aligned_tubes_take_the_stiffness_weighted_curvature(curvatures):
    robot = robot_of(*((90, 90, curvature) for curvature in curvatures))
    mean = np.average(curvatures, weights=[tube.bending_stiffness for tube in robot.tubes]) / 1000
    shapes = Mechanics(robot).solve(np.zeros(2 * len(curvatures)), points=4)
    assert shapes.backbone[0] == pytest.approx(np.array([arc_tip(mean, s) for s in (0, 30, 60, 90)]), abs=1e-6)


@pytest.mark.parametrize(("length", "equilibria"), [(60, 1), (85, 1), (95, 2), (140, 2)])
def test_opposed_tubes_snap_past_the_classical_length(length, equilibria):
    robot = robot_of((length, length, 20), (length, length, 12))
    shapes = Mechanics(robot).solve([np.pi, 0, 0, 0])
    assert (wavenumber(robot) * length > np.pi / 2) == (equilibria == 2)
    assert shapes.equilibria[0] == equilibria
    if equilibria == 1:
        assert shapes.snap_margin[0] == pytest.approx(np.cos(wavenumber(robot) * length), abs=1e-3)


def test_the_margin_of_aligned_tubes_counts_the_run_behind_the_exit():
    robot = robot_of((120, 80, 20), (120, 80, 12))
    k = wavenumber(robot)
    expected = np.cosh(80 * k) + 40 * k * np.sinh(80 * k)
    assert Mechanics(robot).solve([0, -25, 0, -25]).snap_margin[0] == pytest.approx(expected, rel=1e-3)


def test_twisted_tubes_agree_with_a_general_integrator():
    robot = robot_of((100, 100, 20), (100, 100, 12))
    tip_twist, k = 0.7, wavenumber(robot)
    run = solve_ivp(lambda _, y: [y[1], k * k * np.sin(y[0])], [100, 0], [tip_twist, 0], rtol=1e-10, atol=1e-12)
    frames = Mechanics(robot).solve([run.y[0, -1], 0, 0, 0]).frames[0]
    assert poses.angle_deg(frames[0], frames[1]) == pytest.approx(np.degrees(tip_twist), abs=0.01)


def test_following_a_branch_shows_hysteresis_and_then_a_snap():
    mechanics, windup, windups = Mechanics(robot_of((140, 140, 20), (140, 140, 12))), None, []
    turns = np.linspace(0, 2 * np.pi, 200)
    for turn in turns:
        windup = mechanics.solve([turn, 0, 0, 0], windup).windup
        windups.append(windup[0, 0])
    jumps = np.flatnonzero(np.abs(np.diff(windups)) > 0.5)
    assert len(jumps) == 1
    assert turns[jumps[0]] > np.pi + 0.3
    past_the_middle = mechanics.solve([turns[jumps[0]], 0, 0, 0]).windup[0, 0]
    assert past_the_middle * windups[jumps[0]] < 0  # with no history, the least energy is on the other branch


def test_every_stable_equilibrium_is_counted():
    joints, rng = FREE.limits.sample(200, np.random.default_rng(0)), np.random.default_rng(1)
    tips = np.array([FREE.frames(joints, rng.uniform(-3, 3, (200, 3)))[:, 0] for _ in range(40)])
    several = poses.distance_mm(tips, tips[0]).max(axis=0) > 0.01
    assert several.sum() > 5
    assert ((FREE.solve(joints).equilibria > 1) == several).all()


def test_the_chord_that_proves_uniqueness_is_a_lower_bound():
    steps = np.linspace(-12, 12, 2000)
    for angle in np.linspace(0, np.pi, 200):
        assert torsion.least_chord.py_func(np.cos(angle)) <= ((np.sin(angle + steps) - np.sin(angle)) / steps).min()


@given(unit_joints, st.floats(-4, 4), st.integers(-3, 3))
def test_turning_every_tube_turns_the_robot_and_whole_turns_change_nothing(unit, turn, whole):
    joints = BENCHMARK.limits.to_joints(unit)
    turned = joints + np.array([turn + 2 * np.pi * whole, 0, turn, 0, turn, 0])
    about_z = poses.assemble(Rotation.from_rotvec([0, 0, turn]).as_matrix(), np.zeros(3))
    assert BENCHMARK.solve(turned).frames == pytest.approx(about_z @ BENCHMARK.solve(joints).frames, abs=1e-5)


@pytest.mark.parametrize("robot", [benchmark_robot(), robot_of((200, 40, 20), (160, 50, 9), (110, 60, 7), (60, 40, 5))])
def test_jacobians_match_finite_differences(robot):
    mechanics = Mechanics(robot)
    joints = mechanics.limits.to_joints(np.random.default_rng(0).uniform(-0.8, 0.8, (20, 2 * len(robot.tubes))))
    jacobian = mechanics.jacobian(joints)
    for joint, step in enumerate(1e-4 * np.eye(joints.shape[1])):
        moved = poses.displacement(mechanics.solve(joints + step).frames, mechanics.solve(joints - step).frames)
        assert jacobian[..., joint] == pytest.approx(moved / 2e-4, abs=2e-3)


@given(unit_joints)
def test_the_backbone_is_as_long_as_the_inner_tube_and_ends_at_the_tip(unit):
    joints = FREE.limits.to_joints(unit)
    shapes = FREE.solve(joints, points=200)
    assert np.linalg.norm(np.diff(shapes.backbone[0], axis=0), axis=1).sum() == pytest.approx(210 + joints[1], abs=0.01)
    assert shapes.backbone[0, -1] == pytest.approx(shapes.tip[0, :3, 3])


def test_threads_change_nothing():
    joints = FREE.limits.sample(700, np.random.default_rng(0))
    one, three = (Mechanics(FREE.robot, threads=threads).solve(joints) for threads in (1, 3))
    assert np.array_equal(one.frames, three.frames)
    assert one.converged.all()


def test_a_robot_drawn_right_in_has_its_tip_at_the_exit():
    assert BENCHMARK.solve([0, -210, 0, -165, 0, -110], points=3).tip[0] == pytest.approx(np.eye(4))


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        ([0, -5, 0, -10, 0, 0], "Row 2 .* nest: beta1"),
        ([0, -60, 0, -10, 0, 0], "Row 2 .* nest: beta1"),
        ([0, 0, 0, 1, 0, 1], "Row 2 .* nest: beta3"),
        ([np.nan, 0, 0, 0, 0, 0], "Row 2 .* not a number"),
    ],
)
def test_bad_joints_are_named_by_row(joints, message):
    with pytest.raises(DataError, match=message):
        BENCHMARK.solve([[0] * 6, joints])


def test_tips_agree_with_an_outside_solver(shared_data):
    assert reference_figures(shared_data / "ctr" / "solver_tips.csv")["largest tip distance, mm"] < 0.03
