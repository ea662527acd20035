import numpy as np
import pytest

from shapepilot.controllers.ctr import dense_check
from shapepilot.controllers.ctr.experiments import freely_turning
from shapepilot.controllers.ctr.paths import follow
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.scene_experiments import path_figures, smooth_motion
from shapepilot.controllers.ctr.sweep import Hazard, first_incident, step_sizes
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.obstacles import Capsule, Sphere
from shapepilot.models.ctr.robot import make_robot
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

PLANNER = Planner()
MECHANICS = PLANNER.kinematics
ROBOT = MECHANICS.robot
FREE = Planner(freely_turning(ROBOT))
OPEN = Clearance(MECHANICS, [])
LINE = np.linspace([-20, -60, 118], [20, -60, 118], 41)
# The inner tube turns round inside the middle one while their curved parts overlap.
SNAPPING = np.linspace([0, -75, 0, -45, 0, -20], [2 * np.pi, -75, 0, -45, 0, -20], 120)


@pytest.mark.parametrize(
    ("kind", "obstacles"), [(Kind.POSITION, 0), (Kind.TIP, 0), (Kind.POINTS, 0), (Kind.FRAMES, 0), (Kind.POSITION, 2)]
)
def test_paths_of_smooth_motions_are_followed_smoothly(kind, obstacles):
    figures = path_figures(ROBOT, kind, 2, obstacles, seed=3)
    assert (figures["followed"], figures["unsafe"]) == (2, 0)
    assert figures["worst step ratio"] < 2.5


@pytest.mark.parametrize("number", [27, 60])  # one that hardly slides, and one that hardly turns
def test_neither_turns_nor_slides_take_over_the_others_work(number):
    rng = np.random.default_rng(1)
    original = [smooth_motion(ROBOT.limits, rng) for _ in range(number + 1)][-1]
    found = follow(PLANNER, OPEN, Targets(Kind.POSITION, MECHANICS.solve(original).frames))
    ours, theirs = (np.abs(np.diff(rows, axis=0)).reshape(-1, 2).max(axis=0) for rows in (found.joints, original))
    assert (ours < 2 * theirs).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [[0], [0, 40], [0, 20, 40], [5, 5, 5, 5], [0, 1, 1, 1, 2, 3]])
def test_short_paths_and_pauses_are_followed(rows):
    assert follow(PLANNER, OPEN, Targets.tip(LINE[rows])).followed.all()


@pytest.mark.parametrize("tubes", [2, 4])
def test_robots_of_two_and_four_tubes_follow_paths(tubes):
    content = ROBOT.model_dump()
    outermost = content["tubes"][2] | {"length_mm": 60, "curved_length_mm": 30, "gap_limits_mm": (0, 30)}
    content["tubes"] = [*content["tubes"], outermost | {"outer_diameter_mm": 2, "inner_diameter_mm": 1.7}][:tubes]
    assert path_figures(make_robot(content), Kind.POSITION, 1, seed=3)["followed"] == 1


def test_a_path_starts_at_the_joints_that_it_should_stay_near():
    start = PLANNER.solutions(Targets.tip(LINE[0])).joints[-1]
    found = follow(PLANNER, OPEN, Targets.tip(LINE), start)
    assert found.followed.all()
    np.testing.assert_allclose(found.joints[0], start, atol=0.01)


def test_steps_keep_the_tip_on_the_straight_line():
    found = follow(PLANNER, OPEN, Targets.tip(LINE[[0, -1]]), step_mm=1.0)
    np.testing.assert_allclose(MECHANICS.solve(found.joints).tip[:, :3, 3], LINE, atol=0.01)


def test_a_wire_between_two_rows_is_seen():
    joints = np.array([MECHANICS.limits.middle + np.array([turn, 0] * 3) for turn in (-0.5, 0.5)])
    for share in (0.31, 0.5, 0.77):
        point = MECHANICS.solve(joints[0] + share * np.diff(joints, axis=0), points=10).backbone[0, -2]
        clearance = Clearance(MECHANICS, [Sphere(centre_mm=tuple(point), radius_mm=0.01)], 0.0)
        incident = first_incident(clearance, joints)
        assert (clearance.at(joints) > 5).all()
        assert incident.hazard == Hazard.COLLISION and incident.place == pytest.approx(share, abs=0.01)


def test_a_path_through_an_obstacle_stops_short_of_it_and_says_so():
    rod = Capsule(name="nerve", from_mm=(0, -60, 100), to_mm=(0, -60, 140), radius_mm=2)
    found = follow(PLANNER, Clearance(MECHANICS, [rod], 1.0), Targets.tip(LINE))
    assert found.followed[:10].all() and not found.followed[18:23].any()
    assert '"nerve"' in found.complaint() and 10 <= found.fault.row <= 18
    assert dense_check.dense_clearance_mm(ROBOT, [rod], dense_check.substeps(found.joints)) >= 1


@pytest.mark.parametrize("height", [175, 900])
def test_one_waypoint_out_of_reach_is_named_and_the_rest_are_followed(height):
    points = LINE.copy()
    points[20, 2] = height
    found = follow(PLANNER, OPEN, Targets.tip(points))
    assert np.flatnonzero(~found.followed).tolist() == [20]
    assert found.complaint().startswith("Waypoint 21 is out of reach, by ")
    assert step_sizes(found.joints).max() < 1


def test_a_snap_between_two_rows_is_seen():
    assert dense_check.snaps(FREE.kinematics, SNAPPING)
    assert first_incident(Clearance(FREE.kinematics, []), SNAPPING[[0, -1]]).hazard == Hazard.SNAP


@pytest.mark.parametrize("kind", [Kind.POSITION, Kind.FRAMES])
def test_a_path_that_would_snap_is_routed_round_or_refused(kind):
    waypoints = Targets(kind, FREE.kinematics.solve(SNAPPING[30:90]).frames)
    found = follow(FREE, Clearance(FREE.kinematics, []), waypoints)
    assert not dense_check.snaps(FREE.kinematics, found.joints)
    assert found.followed.all() if kind == Kind.POSITION else "snap" in found.complaint()


def test_a_tube_that_turns_freely_goes_on_round_without_a_jump():
    turns = np.linspace(0, 5 * np.pi, 120)
    circle = np.column_stack([60 * np.sin(turns), 60 * np.cos(turns), np.full(120, 118)])
    found = follow(FREE, Clearance(FREE.kinematics, []), Targets.tip(circle))
    assert found.followed.all() and np.abs(np.diff(found.joints[:, ::2], axis=0)).max() < 0.3


def test_too_many_steps_are_refused():
    with pytest.raises(DataError, match="20,000 waypoints"):
        follow(PLANNER, OPEN, Targets.tip(LINE), step_mm=0.001)


def test_two_distant_waypoints_are_joined_round_an_obstacle_between_them():
    ends = Targets.tip(LINE[[0, -1]])
    halfway = MECHANICS.solve(follow(PLANNER, OPEN, ends).joints.mean(axis=0), points=11).backbone[0, 7]
    bead = Sphere(centre_mm=tuple(halfway), radius_mm=0.5)
    found = follow(PLANNER, Clearance(MECHANICS, [bead], 0.2), ends)
    assert found.followed.all()
    assert dense_check.dense_clearance_mm(ROBOT, [bead], dense_check.substeps(found.joints, 200)) >= 0.2
