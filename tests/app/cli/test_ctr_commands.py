import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from shapepilot.app.cli import ctr_fk
from shapepilot.app.cli.main import app
from shapepilot.controllers.ctr import answers
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.tables import read_table, write_table
from shapepilot.models.errors import DataError

JOINT_NAMES = ["alpha1", "beta1", "alpha2", "beta2", "alpha3", "beta3"]
POSE_NAMES = ["x", "y", "z", "qw", "qx", "qy", "qz"]
HEADER = ",".join(JOINT_NAMES) + "\n"
JOINTS = benchmark_robot().limits.sample(5, np.random.default_rng(0))


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def numbers(path, names=None):
    table = read_table(path)
    return table.numbers(names or table.names)


@pytest.fixture(autouse=True)
def in_a_folder_with_joints(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("joints.csv", JOINT_NAMES, JOINTS)


def test_ik_undoes_fk():
    run("ctr fk joints.csv --out tips.csv")
    run("ctr ik tips.csv --out found.csv")
    run("ctr fk found.csv --out again.csv")
    assert read_table("tips.csv").names == POSE_NAMES
    assert read_table("found.csv").names == [*JOINT_NAMES, "error_mm", "reached"]
    assert numbers("found.csv", ["reached"]).all()
    assert numbers("again.csv") == pytest.approx(numbers("tips.csv"), abs=0.01)


def test_all_frames_give_back_the_very_joints_and_their_backbones():
    run("ctr fk joints.csv --out frames.csv --frames")
    run("ctr ik frames.csv --out found.csv --backbone backbone.csv --details")
    assert numbers("found.csv", JOINT_NAMES) == pytest.approx(JOINTS, abs=0.01)
    ends = numbers("backbone.csv").reshape(5, -1, 4)[:, -1]
    assert ends == pytest.approx(np.column_stack([range(1, 6), numbers("frames.csv", list("xyz"))]), abs=0.01)


def test_every_solution_is_listed_nearest_first_and_out_of_reach_is_a_result():
    run("ctr fk joints.csv --out tips.csv")
    write_table("targets.csv", list("xyz"), np.array([numbers("tips.csv")[0, :3], [0, 0, 500]]))
    run(f"ctr ik targets.csv --out found.csv --all --near={','.join(map(str, JOINTS[0]))}")
    target, reached = numbers("found.csv", ["target", "reached"]).T
    assert reached[target == 1].sum() > 3
    assert reached[target == 2].tolist() == [0]
    assert numbers("found.csv", JOINT_NAMES)[0] == pytest.approx(JOINTS[0], abs=0.01)


@pytest.mark.parametrize("command", ["fk joints.csv", "ik tips.csv --details", "ik tips.csv --all"])
def test_a_table_that_is_worked_in_blocks_comes_out_the_same(command, monkeypatch):
    run("ctr fk joints.csv --out tips.csv")
    run(f"ctr {command} --out whole.csv --backbone whole_curves.csv")
    monkeypatch.setattr(ctr_fk, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(answers, "targets_at_once", lambda *_: 2)
    run(f"ctr {command} --out parts.csv --backbone parts_curves.csv")
    assert numbers("parts.csv") == pytest.approx(numbers("whole.csv"), abs=0.01)
    assert numbers("parts_curves.csv") == pytest.approx(numbers("whole_curves.csv"), abs=0.01)


def test_units_in_the_header_are_converted():
    names = [f"{name.title()} ({'deg' if 'alpha' in name else 'm'})" for name in JOINT_NAMES]
    write_table("other.csv", names[::-1], (JOINTS * np.tile([180 / np.pi, 1e-3], 3))[:, ::-1])
    run("ctr fk joints.csv --out tips.csv")
    run("ctr fk other.csv --out same.csv")
    assert numbers("same.csv") == pytest.approx(numbers("tips.csv"), abs=1e-5)


@pytest.mark.parametrize(("command", "header"), [("fk", HEADER), ("ik", "x,y,z,qw,qx,qy,qz\n")])
def test_a_table_of_no_rows_gives_one(command, header):
    Path("in.csv").write_text(header)
    run(f"ctr {command} in.csv --out out.csv")
    assert len(read_table("out.csv")) == 0


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("fk", HEADER + "0,0,0,0,0,0\n\n0,-5,0,-10,0,0\n", "Line 4 of in.csv .* do not nest"),
        ("fk", HEADER + "0,0,0,0,0\n", "Line 2 of in.csv is short"),
        ("fk", "alpha1,beta1\n0,0\n", 'no column "alpha2"'),
        ("fk", HEADER + "31.5,-30,-12.2,-20,4,-10\n", "look like degrees"),
        ("fk", HEADER + "10,-30,0,-20,-15,-10\n", "look like degrees"),
        ("fk", HEADER + "12,-30,-8,-20,21,-10\n", "look like degrees"),
        ("fk", HEADER + "0.1,-0.03,0.2,-0.02,0,-0.01\n", "look like metres"),
        ("ik", "x,y,z\n0.002,-0.05,0.13\n", "look like metres"),
        ("ik", "x (in),y,z\n1,2,3\n", 'is in "in"'),
        ("ik", "x,y,z,qw,qx,qy,qz\n0,-50,130,1,0,0,0\n0,-50,130,1,1,0,0\n", "Line 3 of in.csv has a quaternion"),
        ("ik", "x,y,z,qx,qy,qz\n0,-50,130,0,0,0\n", 'no column "qw"'),
        ("train", "1,2,3\n", "40 columns"),
    ],
)
def test_bad_input_names_the_line_and_the_cause_and_writes_nothing(command, content, message):
    Path("in.csv").write_text(content)
    with pytest.raises((DataError, RigError), match=message):
        run(f"ctr {command} in.csv --out out.csv")
    assert not Path("out.csv").exists()


def test_the_input_is_never_overwritten():
    with pytest.raises(DataError, match="another file"):
        run("ctr fk joints.csv --out joints.csv")


def test_several_equilibria_are_pointed_out():
    Path("in.csv").write_text(HEADER + "0,0,0,0,0,0\n-1.2,-65.8,1.9,-39.7,3.1,-7.3\n")
    assert "Line 3 of in.csv has several equilibria" in run("ctr fk in.csv --out out.csv --details").stderr
    assert numbers("out.csv", ["equilibria"]).ravel().tolist() == [1, 2]


def test_a_sampled_data_set_trains_and_is_scored():
    run("ctr sample --rows 300 --out data.csv")
    run("ctr train data.csv --minutes 0.02 --out model.safetensors")
    result = run("ctr evaluate data.csv --model model.safetensors --model flow --targets 4 --exact --json --plot a.png")
    learned, shipped = json.loads(result.stdout)["models"]
    assert np.loadtxt("data.csv", delimiter=",").shape == (300, 40)
    assert shipped["reached_mm"]["mean"] < 0.04 < learned["reached_mm"]["mean"]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert not list(Path().glob("*.checkpoint"))


def test_a_calibrated_file_gives_tips_in_the_trackers_frame():
    joints = benchmark_robot().limits.sample(25, np.random.default_rng(1))
    write_table("more.csv", JOINT_NAMES, joints)
    run("ctr fk more.csv --out tips.csv")
    run("ctr fk joints.csv --out unseen.csv")
    write_table("measured.csv", [*JOINT_NAMES, *"yzx"], np.hstack([joints, numbers("tips.csv")[:, :3] + 100]))
    assert "Cross-validated" in run("ctr calibrate measured.csv --out robot.toml --residuals left.csv").stdout
    run("ctr fk joints.csv --out tracked.csv --robot robot.toml")
    assert numbers("tracked.csv", list("yzx")) == pytest.approx(numbers("unseen.csv")[:, :3] + 100, abs=0.01)
    assert numbers("left.csv", ["error_mm"]).max() < 0.01


def test_the_bench_prints_every_row_of_the_table(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")  # so that what the bench sets is undone
    printed = run("bench ctr --targets 2 --rows 200 --minutes 0.001").stdout
    assert all(title in printed for title in ("Mechanics", "median ms", "IK-Cycle", "DDPM-Shape", "Ours, tip"))
    assert Path("bench-ctr/marginals.png").exists()


def test_fk_and_ik_do_without_torch():
    script = """
import sys
from shapepilot.app.cli.main import app
app("ctr fk joints.csv --out tips.csv".split(), standalone_mode=False)
app("ctr ik tips.csv --out found.csv".split(), standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
