import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from shapepilot.app.cli.main import app
from shapepilot.controllers.shape.errands import reach_files
from shapepilot.controllers.shape.reaching import STOPPED_SHORT
from shapepilot.controllers.teleop.files import read_programme, write_programme
from shapepilot.controllers.teleop.goals import Pin, Programme, Step, Zone
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import write_picture
from shapepilot.hardware.plant import open_simulator
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import open_rig

STORED, SIZE = Path(__file__).with_name("format_1.toml"), (128, 128)
points = st.tuples(*[st.integers(-5000, 20000).map(lambda n: n / 100)] * 2)
lines = st.lists(points, min_size=2, max_size=6, unique=True)
extras = {"hold_s": st.none() | st.integers(0, 90), "depth": st.sampled_from([None, "towards", "away"])}
steps = st.builds(Step, line=lines, **extras) | st.builds(
    Step, tip=points, part=st.none() | lines, pins=st.lists(st.builds(Pin, along=st.just(0.5), at=points), max_size=2)
)
zones = st.builds(Zone, points=lines, radius=st.integers(1, 9), filled=st.booleans())


def written(folder, text, name="target.toml"):
    (folder / name).write_text(text)
    return folder / name


@given(st.lists(steps, min_size=1, max_size=3), st.lists(zones, max_size=2), st.sampled_from([1, 5, "forever"]))
def test_a_saved_programme_reads_back_the_same(tmp_path_factory, targets, keep_out, repeat):
    path, programme = (
        tmp_path_factory.mktemp("t") / "a.toml",
        Programme(targets=targets, keep_out=keep_out, repeat=repeat),
    )
    write_programme(path, programme, SIZE)
    assert read_programme(path, SIZE) == programme


def test_a_picture_is_stored_without_loss(tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (20, 20, 4), np.uint8)
    write_programme(tmp_path / "a.toml", Programme(targets=[Step(picture=picture)]), SIZE)
    assert np.array_equal(read_programme(tmp_path / "a.toml", SIZE).targets[0].picture, picture)


def test_format_1_opens_whole_also_as_windows_saves_it(tmp_path):
    programme = read_programme(STORED, SIZE)
    assert programme.targets[0] == Step(tip=(45, 88), direction_deg=120, depth="away", hold_s=0.5)
    assert (len(programme.targets[1].line), programme.targets[2].pins[0].at, programme.repeat) == (4, (74.5, 76), 2)
    assert programme.keep_out == (Zone(points=[(95, 95), (110, 95), (110, 110)], radius=1.5, filled=True),)
    (tmp_path / "A.TOML").write_text(STORED.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_programme(tmp_path / "A.TOML", SIZE) == programme


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "newer shapepilot"),
        ("[[targets]]\ntip = [1, 2]", "does not say its format"),
        ("format = 1", "holds nothing"),
        ("format = 1\n[[targets]]\ntip = [1, 2", "not valid TOML"),
        ("format = 1\n[[keepout]]\nradius = 2", "unknown key, keepout"),
        ("format = 1\n[[targets]]\ntip = [nan, 2]", r"bad targets\.1\.tip"),
        ("format = 1\n[[targets]]\ntip = [true, 2]", r"bad targets\.1\.tip"),
        ("format = 1\n[[targets]]\nhold_s = 2", "give `line`"),
        ("format = 1\n[[targets]]\npicture = 'abcd'", "must be a PNG"),
        ("format = 1\n[[keep_out]]\npoints = [[1, 2]]", "needs a radius"),
        ("format = 1\nrepeat = 0\n[[targets]]\ntip = [1, 2]", "bad repeat"),
        ("format = 1\nview = [148, 111]\n[[targets]]\ntip = [1, 2]", "view of"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, text, cause):
    with pytest.raises(RigError, match=cause):
        read_programme(written(tmp_path, text), SIZE)


def test_reach_takes_a_sequence_beside_a_picture(tmp_path):
    simulator = open_simulator(open_rig())
    simulator.step(np.array([2.2, 0.4, 0.4, 1.6, 0.3, 0.3]), 4.0)
    write_picture(tmp_path / "photo.png", simulator.frame())
    result = CliRunner().invoke(app, ["reach", str(STORED), str(tmp_path / "photo.png"), "--seconds", "6", "--json"])
    told = json.loads(result.stdout)
    assert [Path(each["target"]).name for each in told["targets"]] == [
        *(f"format_1.toml, target {number}" for number in (1, 2, 3)),
        "photo.png",
    ]
    assert all(each["shape_error_px"] < 1.5 for each in told["targets"])
    run = Recording(Path(told["recording"]))
    assert 18 + 1 < run.times_s[-1] < 18 + 20
    assert np.nanmin(run.measures["clearance_px"]) > 0


def test_one_files_zones_bind_anothers_target(tmp_path):
    wall = written(tmp_path, "format = 1\n[[keep_out]]\npoints = [[80, 0], [80, 128]]\nradius = 2", "wall.toml")
    (outcome,), _ = reach_files(open_rig(), [written(tmp_path, "format = 1\n[[targets]]\ntip = [100, 70]"), wall], 4)
    assert (outcome.reachable, outcome.status) == (False, STOPPED_SHORT)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[keep_out]]\npoints = [[63, 60]]\nradius = 2", "at rest lies in a keep-out zone"),
        ("[[keep_out]]\npoints = [[100, 100]]\nradius = 2", "no target"),
        ("repeat = 'forever'\n[[targets]]\ntip = [60, 90]", "nothing can follow it"),
        ("[[targets]]\nline = [[5, 100], [9, 120]]", r"target\.toml: The line does not start"),
    ],
)
def test_a_run_that_cannot_be_done_is_refused_before_the_arm_moves(tmp_path, text, cause):
    rig, path = open_rig(), written(tmp_path, f"format = 1\n{text}")
    with pytest.raises(RigError, match=cause):
        reach_files(rig, [path, path], 1)
    assert not list(rig.recordings.glob("*"))
