import json
import sys

import numpy as np
import pytest

from shapepilot.app.cli.main import main
from shapepilot.controllers.bench import experiments
from shapepilot.controllers.bench.stage import Stage
from shapepilot.hardware.images import read_picture, write_picture
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import open_rig


@pytest.fixture
def shapepilot(monkeypatch, capsys, tmp_path):
    """Runs the command; gives its output, or the sentence that it failed with."""
    monkeypatch.chdir(tmp_path)

    def run(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["shapepilot", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        assert bool(ended.value.code) == fails, ended.value.code
        return ended.value.code if fails else capsys.readouterr().out

    return run


def test_reach_takes_each_target_in_turn_on_the_demo_rig(shapepilot, tmp_path):
    for name, command in (("a.png", [2, 0, 0, 0, 2, 0]), ("b é.jpg", [0, 1, 0.5, 2, 0, 0])):
        write_picture(tmp_path / name, Stage(open_rig()).pose(np.array(command, float)).view)
    result = json.loads(shapepilot("reach", "a.png", "b é.jpg", "--seconds", 3, "--json"))
    assert [each["target"] for each in result["targets"]] == ["a.png", "b é.jpg"]
    assert all(each["otsu_error"] < 0.15 * each["otsu_error_start"] for each in result["targets"])
    assert len(Recording(next(open_rig().recordings.iterdir()))) == 60


def test_each_babble_is_recorded_and_differs_from_the_last(shapepilot, tmp_path):
    shapepilot("init", "arm", "--simulator", "tendon")
    for _ in range(2):
        assert "Recorded 30 frames" in shapepilot("babble", "--rig", "arm", "--minutes", 0.05)
    first, second = (Recording(path).commands for path in (tmp_path / "arm" / "recordings").iterdir())
    assert first.shape == (30, 5)
    assert not np.allclose(first, second)


def test_compare_prints_both_measures_and_saves_the_overlay(shapepilot, tmp_path):
    wall = np.full((128, 128, 3), 200, np.uint8)
    write_picture(tmp_path / "wall.png", wall)
    for name, left in (("a.png", 40), ("b.png", 44)):
        picture = wall.copy()
        picture[:64, left : left + 8] = 0
        write_picture(tmp_path / name, picture)
    printed = shapepilot("compare", "a.png", "b.png", "--background", "wall.png", "--overlay", "both.png", "--json")
    assert json.loads(printed) == pytest.approx({"otsu_error": 1 / 32, "overlap": 1 / 3})
    assert read_picture(tmp_path / "both.png")[0, 41].tolist() == [0, 0, 200]


@pytest.mark.parametrize("ink", [0, 255])
def test_compare_sees_a_black_or_a_white_stroke_on_nothing(shapepilot, tmp_path, ink):
    for name, left in (("a.png", 40), ("b.png", 44)):
        picture = np.zeros((128, 128, 4), np.uint8)
        picture[:64, left : left + 8] = ink, ink, ink, 255
        write_picture(tmp_path / name, picture)
    assert json.loads(shapepilot("compare", "a.png", "b.png", "--json"))["otsu_error"] == 1 / 32


def test_the_benchmark_writes_one_report_and_its_numbers(shapepilot, monkeypatch, tmp_path):
    monkeypatch.setattr(experiments, "QUICK", experiments.Size(1, 0, 3.0, 0, 2.0))
    assert "local-ik: centre line" in shapepilot("bench", "shape", "--quick", "--out", "out")
    figures = json.loads((tmp_path / "out" / "figures.json").read_text())["demo"]
    assert figures["photographs"].keys() == {"local-ik", "paper", "broyden"}
    assert figures["all hidden"]["local-ik"]["said_so"] == 1
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 2


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("reach gone.png", "check the path"),
        ("reach blank.png", "blank.png: The target is blank"),
        ("reach blank.png --rig new", "shapepilot babble"),
        ("reach blank.png --rig broken", "not valid TOML"),
        ("reach blank.png --method magic", "local-ik, paper, broyden"),
        ("train --rig new", "shapepilot babble"),
        ("train --rig nowhere", "shapepilot init"),
        ("babble --rig new --minutes -1", "more than 0"),
        ("init new", "already a rig"),
        ("init other --simulator octopus", "stiff-flop"),
        ("import gone.csv --rig other", "gone.csv"),
        ("--rig new babble", "after the command"),
    ],
)
def test_a_failure_is_one_sentence_with_its_remedy(shapepilot, tmp_path, words, remedy):
    write_picture(tmp_path / "blank.png", np.full((64, 64, 3), 255, np.uint8))
    shapepilot("init", "new")
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "rig.toml").write_text("format = = 1")
    message = shapepilot(*words.split(), fails=True)
    assert remedy in message
    assert "\n" not in message
