from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from shapepilot.app.cli.main import app
from shapepilot.controllers.ctr.dense_check import dense_clearance_mm, substeps
from shapepilot.controllers.ctr.scene_file import load_scene
from shapepilot.hardware.tables import read_table, write_table
from shapepilot.models.errors import DataError

JOINT_NAMES = ["alpha1", "beta1", "alpha2", "beta2", "alpha3", "beta3"]
LINE = np.linspace([-10, -60, 118], [10, -60, 118], 21)
SCENE = """
[target]
values = [0, -60, 118]

[[obstacles]]
shape = "sphere"
name = "cyst"
centre_mm = [0, -27.5, 90]
radius_mm = 5.2

[path]
step_mm = 2
waypoints = [[-10, -60, 118], [10, -60, 118]]
"""


def run(command):
    result = CliRunner().invoke(app, f"ctr ik {command} --out out.csv".split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return read_table("out.csv"), result.output


def least_clearance(joints):
    scene = load_scene("scene.toml")
    return dense_clearance_mm(scene.robot, scene.obstacles, joints)


@pytest.fixture(autouse=True)
def in_a_folder_with_a_scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scene.toml").write_text(SCENE, encoding="utf-8-sig", newline="\r\n")
    write_table("line.csv", ["x", "y", "z"], LINE)


def test_a_path_has_the_usual_columns_and_small_steps():
    table, _ = run("line.csv --path")
    assert table.names == [*JOINT_NAMES, "error_mm", "reached"] and table.numbers(["reached"]).sum() == len(LINE)
    assert np.abs(np.diff(table.numbers(JOINT_NAMES), axis=0)).max() < 1


@pytest.mark.parametrize("options", ["", "--path", "--all"])
def test_a_scene_keeps_the_answers_clear(options):
    write_table("few.csv", ["x", "y", "z"], LINE[::5])
    assert least_clearance(run("few.csv")[0].numbers(JOINT_NAMES)) < 1
    table, _ = run(f"few.csv --scene scene.toml {options}")
    joints = table.numbers(JOINT_NAMES)
    assert table.numbers(["reached"]).all() and table.numbers(["clearance_mm"]).min() >= 1
    assert least_clearance(substeps(joints) if options == "--path" else joints) >= 1


def test_a_scene_brings_its_own_target_and_path():
    assert run("--scene scene.toml")[0].numbers(["reached"]).tolist() == [[1]]
    assert run("--scene scene.toml --path")[0].numbers(["reached"]).sum() == 11


def test_a_target_inside_an_obstacle_is_named_and_not_reached():
    write_table("two.csv", ["x", "y", "z"], np.array([[0, -60, 118], [0, -27.5, 90]]))
    table, said = run("two.csv --scene scene.toml")
    assert table.numbers(["reached"]).ravel().tolist() == [1, 0]
    assert 'Line 3 of two.csv is inside "cyst".' in said and least_clearance(table.numbers(JOINT_NAMES)) >= 1


def test_a_path_that_leaves_the_workspace_says_where():
    write_table("up.csv", ["x", "y", "z"], np.linspace([0, -60, 118], [0, -60, 218], 11))
    table, said = run("up.csv --path")
    first = int(table.numbers(["reached"]).argmin())
    assert first > 1 and f"Line {first + 2} of up.csv is out of reach" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "no targets"),
        ("line.csv --near=10,-50,20,-30,45,-10", "look like degrees"),
        ("line.csv --path --all", "--all does not go"),
        ("line.csv --path --model se3-ddpm-tip", "cannot follow a path"),
        ("--scene scene.toml --kind frames", "sets less"),
    ],
)
def test_requests_that_make_no_sense_are_refused(options, cause):
    with pytest.raises(DataError, match=cause):
        run(options)
    assert not Path("out.csv").exists()
