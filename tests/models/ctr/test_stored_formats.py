"""Files as format 1 wrote them. Every later version must open them, with the same meaning."""

from pathlib import Path

import pytest

from shapepilot.controllers.ctr.planner import Planner
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import load_model
from shapepilot.models.ctr.robot import load_robot
from shapepilot.models.ctr.targets import Targets

FOLDER = Path(__file__).parent / "format1"
JOINTS = [0.3, -50, -0.2, -35, 0.1, -15]


def test_a_calibrated_robot_of_format_1_keeps_its_tip():
    tip = Mechanics(load_robot(FOLDER / "robot.toml")).solve(JOINTS).tip[0]
    assert poses.to_poses(tip) == pytest.approx([-27.4921, 2.2051, -197.6353, 0.5223, 0.4328, 0.4925, 0.5453], abs=2e-3)


def test_a_model_of_format_1_keeps_its_tip_and_plans():
    planner = Planner(model=load_model(FOLDER / "model.safetensors"))
    pose = poses.to_poses(planner.kinematics.solve(JOINTS).tip[0])
    assert pose == pytest.approx([1.6033, -68.4638, 129.2203, 0.6678, 0.741, -0.0112, 0.0691], abs=2e-3)
    assert planner.solve(Targets.tip(pose[:3])).reached[0]
