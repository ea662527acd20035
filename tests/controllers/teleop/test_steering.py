"""Scored on the simulator's true arm."""

import cv2
import numpy as np
import pytest

from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import IN_A_ZONE, NO_WAY_HOME, STALLED
from shapepilot.controllers.teleop import scenes
from shapepilot.controllers.teleop.experiments import Experiments
from shapepilot.controllers.teleop.goals import Goal, Pin, Zone
from shapepilot.controllers.teleop.jogging import Jog, heading_deg, jogged
from shapepilot.controllers.teleop.resolving import Resolver
from shapepilot.hardware.errors import RigError
from shapepilot.models.shape.discs import centre_line_error, respace

CURL = np.array([2.2, 0.4, 0.4, 1.6, 0.3, 0.3])


def true_facing(arm):
    """The cosine between the tip's direction and the line to the camera."""
    centres, orientations = arm._rod.sections()
    ray = arm.lens.position - centres[-1]
    return float(orientations[-1, :, 2] @ ray / np.linalg.norm(ray))


def ended(trials, goal, seconds=4.0):
    """The true centre line, and how far the true tip faces the camera."""
    found = []

    def script(reach, arm):
        reach.aim(trials.resolver.target(goal))
        yield from trials.wait(seconds)
        found.extend([scenes.true_line(arm), true_facing(arm)])

    trials.run(script, 0)
    return found


def test_feed_forward_keeps_up_with_a_sweeping_target(trials):
    led, unled = trials.tracking(0).mean(), trials.tracking(0, lead=False).mean()
    assert led < 1.0
    assert led < 0.7 * unled


def test_tips_end_near_their_place_and_direction(trials):
    assert np.mean([trials.tip(trial, directed=False)[0] for trial in range(6)]) < 0.5
    assert np.all(np.mean([trials.tip(trial, directed=True) for trial in range(6)], axis=0) < (0.5, 5))


def test_part_of_the_body_lies_along_a_stroke(trials):
    part = scenes.posed_line(trials.rig, CURL)[10:17]
    line = respace(ended(trials, Goal(part=part))[0], 400)
    assert np.linalg.norm(line[:, None] - part, axis=2).min(axis=0).max() < 0.7


def test_a_pinned_point_goes_to_its_place(trials):
    place = respace(scenes.posed_line(trials.rig, CURL), 11)[6]
    line = ended(trials, Goal(pins=[Pin(along=0.6, at=place)]))[0]
    assert np.linalg.norm(respace(line, 11)[6] - place) < 1.0


def test_the_operator_chooses_between_towards_and_away(trials):
    goals = [Goal(tip=(70, 82), depth=depth) for depth in ("towards", "away")]
    assert [trials.resolver.target(goal).depth for goal in goals] == ["towards", "away"]
    towards, away = (ended(trials, goal)[1] for goal in goals)
    assert towards > 0.15 > -0.15 > away


def test_changing_the_choice_of_depth_swings_the_arm_over(trials):
    facings = []

    def script(reach, arm):
        for depth in ("away", "towards"):
            reach.aim(trials.resolver.target(Goal(tip=(70, 82), depth=depth), near=reach.local.state))
            yield from trials.wait(4)
            facings.append(true_facing(arm))

    trials.run(script, 0)
    assert facings[0] < 0 < facings[1]


def test_a_line_may_be_given_from_its_tip_but_must_touch_the_base(trials):
    line = scenes.posed_line(trials.rig, CURL)
    assert centre_line_error(trials.resolver.target(Goal(line=line[::-1])).nearest, line) < 0.7
    with pytest.raises(RigError, match="does not start at the arm's base"):
        trials.resolver.target(Goal(line=line[12:]))


def test_true_tips_lie_in_the_shaded_area_and_a_far_corner_does_not(trials):
    outline, random = trials.resolver.tip_area.astype(np.float32), np.random.default_rng(3)
    tips = [scenes.posed_line(trials.rig, scenes.random_command(trials.rig, random))[-1] for _ in range(8)]
    assert all(cv2.pointPolygonTest(outline, tuple(tip), True) > -1 for tip in tips)
    assert cv2.pointPolygonTest(outline, (125, 125), True) < -5
    assert not trials.resolver.target(Goal(tip=(125, 125))).reachable


def test_a_held_key_does_not_wind_up_past_the_arms_reach(trials):
    goal, target = None, trials.resolver.target(Goal(tip=(63, 90)))
    for _ in range(60):
        goal = jogged(goal, target.nearest, Jog(y=1), 0.1)
        target = trials.resolver.target(goal, near=target.state, moving=True)
    assert 100 < goal.tip[1] < target.nearest[-1, 1] + 4
    assert jogged(goal, target.nearest, Jog(bend=1), 0.1).direction_deg > heading_deg(target.nearest)


def test_the_arm_goes_round_zones_there_and_home(trials):
    passages = [trials.passage(trials.scene(trial, way_round=True), trial) for trial in (0, 2, 3, 4)]
    assert all(each.error_px < 1.0 and not each.said_so for each in passages)
    assert max(max(each.depth_px, each.homeward_depth_px) for each in passages) < 1.0


@pytest.mark.parametrize("trial", range(2))
def test_the_arm_stops_short_of_a_wall_and_says_so(trials, trial):
    passage = trials.passage(trials.scene(trial, way_round=False), trial)
    assert passage.said_so
    assert max(passage.depth_px, passage.homeward_depth_px) < 1.0


def test_a_tip_dragged_through_a_zone_does_not_take_the_arm_into_it(trials):
    zone = Zone(points=[(84, 88), (84, 88)], radius=5)
    keep_out, tips = trials.resolver.keep_out([zone]), []

    def script(reach, arm):
        arm.filming, reach.keep_out, near = True, keep_out, None
        for x in [*np.arange(62, 102, 2.0), *[102] * 80]:
            reach.aim(target := trials.resolver.target(Goal(tip=(x, 86 - (x - 62) / 8)), keep_out, near, moving=True))
            near = target.state
            yield
        tips.append(scenes.true_line(arm)[-1])

    arm, _ = trials.run(script, 0)
    assert scenes.depth_px(arm.swept, zone) < 1.0
    assert np.linalg.norm(tips[0] - (102, 81)) < 1.5


def test_a_zone_painted_on_the_arm_is_left_and_one_on_its_resting_place_is_reported(trials, caplog):
    line, statuses, depths = scenes.posed_line(trials.rig, CURL), [], []
    on_tip, on_rest = (Zone(points=[place, place], radius=4) for place in (line[-1], (63, 70)))

    def script(reach, arm):
        reach.aim(trials.resolver.target(Goal(line=line)))
        yield from trials.wait(3)
        reach.keep_out = trials.resolver.keep_out([on_tip, on_rest])
        yield from trials.wait(6)
        arm.filming = True
        yield
        depths.append(scenes.depth_px(arm.swept, on_tip))

    trials.run(script, 0, statuses)
    assert IN_A_ZONE in statuses
    assert depths[0] < 0
    assert NO_WAY_HOME in caplog.text


def test_the_arm_comes_home_past_a_zone_just_below_its_resting_tip(trials, caplog):
    zone = Zone(points=[(60, 94.5), (60, 94.5)], radius=2)
    passage = trials.passage(scenes.Scene(None, scenes.posed_line(trials.rig, CURL), zone, True), 0)
    assert passage.homeward_depth_px < -1
    assert NO_WAY_HOME not in caplog.text


def test_an_arm_that_cannot_get_there_says_so(trials):
    weak = Experiments(trials.rig, 0, strength=[0.3, 1, 1, 0.3, 1, 1])
    line, told = scenes.posed_line(trials.rig, CURL), {weak: [], trials: []}

    def script(reach, arm):
        reach.aim(trials.resolver.target(Goal(line=line)))
        yield from trials.wait(7)

    for each, statuses in told.items():
        each.run(script, 0, statuses)
    assert told[weak][-1] == STALLED
    assert STALLED not in told[trials]


def test_another_method_says_what_it_cannot_take(trials):
    resolver = Resolver(load_controller(trials.rig, "broyden"))
    assert resolver.target(Goal(line=scenes.posed_line(trials.rig, CURL))).reachable
    with pytest.raises(RigError, match="broyden method cannot take a tip"):
        resolver.target(Goal(tip=(70, 80)))
    with pytest.raises(RigError, match="broyden method cannot avoid keep-out zones"):
        resolver.keep_out([Zone(points=[(90, 90)], radius=3)])
