import json
import shutil
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest

from shapepilot.app.cli.hardware import doctor, firmware
from shapepilot.controllers.setup import doctor as checks
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import change_rig


@pytest.fixture(autouse=True)
def brief_look(monkeypatch):
    monkeypatch.setattr(checks, "WATCH_CAMERA_S", 0.5)


@pytest.fixture
def demo(tmp_path):
    return shutil.copytree(str(files("shapepilot.assets") / "demo"), tmp_path / "demo")


@pytest.fixture
def arduino_cli(tmp_path, monkeypatch):
    """A stand-in that notes its arguments, and fails for the port called "busy"."""
    path = tmp_path / "bin" / "arduino-cli"
    path.parent.mkdir()
    path.write_text('#!/bin/sh\necho "$@" > "$0.log"\ncase "$*" in *"port busy"*) echo "no sync" >&2; exit 1;; esac\n')
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent))
    return path


def test_doctor_passes_the_demo_and_measures_its_delay(demo, capsys):
    doctor(demo)
    lines = {line.split()[1]: line for line in capsys.readouterr().out.splitlines()}
    assert all(lines[subject].startswith("ok") for subject in ("Simulator", "Arm", "Delay", "Model"))
    assert 80 <= int(lines["Delay"].split()[2]) <= 400  # the simulated camera alone takes 80 ms


def test_doctor_names_a_dead_channel_and_a_model_for_another_crop(demo, capsys):
    change_rig(demo, {("simulator", "options"): {"strength": [1, 1, 0, 1, 1, 1]}, ("view", "crop"): [0, 0, 250, 250]})
    with pytest.raises(RigError, match="Nothing moved for channel 3:"):
        doctor(demo)
    assert "problem  Model" in capsys.readouterr().out


def test_doctor_checks_a_real_rig_and_times_it(mega, webcam, real_rig, capsys):
    def bar():
        image = np.full((120, 160, 3), 200, np.uint8)
        image[: 20 + mega.outputs[0] // 20, 70:80] = 20
        return image

    webcam.scene = bar
    doctor(real_rig(mega, camera={"source": 2}, actuators={"channels": 1, "minimum": 0, "maximum": 2}).folder)
    report = capsys.readouterr().out
    for words in ("gives 160×120", "every DAC present", "wider than the rig's", "from command to picture", "train"):
        assert words in report
    assert not any(mega.outputs)


def test_doctor_reports_every_fault_and_then_moves_nothing(sketch, webcam, real_rig, capsys):
    webcam.fault = "busy"
    with pytest.raises(RigError, match="cannot be opened"):
        doctor(real_rig(sketch, camera={"source": 2}).folder)
    assert "the pressure stays on" in capsys.readouterr().out
    sketch.catch_up()
    assert sketch.heard == b""


def test_doctor_notices_flicker_and_an_exposure_that_may_drift(sketch, webcam, real_rig, capsys, monkeypatch):
    monkeypatch.setattr(checks, "WATCH_CAMERA_S", 1.5)
    webcam.fault, webcam.true_exposure = "flickers", False
    doctor(real_rig(sketch, camera={"source": 2}).folder, move=False)
    report = capsys.readouterr().out
    assert "flickers" in report
    assert "exposure cannot be locked" in report


def test_the_sketch_is_handed_over_and_an_edited_copy_is_kept(tmp_path):
    firmware(tmp_path)
    firmware(tmp_path)
    (sketch := tmp_path / "shapepilot_valves" / "shapepilot_valves.ino").write_text("// mine")
    with pytest.raises(RigError, match="differs"):
        firmware(tmp_path)
    assert sketch.read_text() == "// mine"


def test_flashing_goes_through_arduino_cli_where_there_is_one(tmp_path, arduino_cli):
    firmware(tmp_path, port="board")
    asked = (
        f"compile --fqbn arduino:avr:mega:cpu=atmega2560 --upload --verify --port board {tmp_path}/shapepilot_valves"
    )
    assert arduino_cli.with_suffix(".log").read_text().strip() == asked
    with pytest.raises(RigError, match=r"could not flash busy \(no sync\)"):
        firmware(tmp_path, port="busy")
    arduino_cli.unlink()
    with pytest.raises(RigError, match=r"not installed.*Arduino IDE"):
        firmware(tmp_path, port="board")


def test_the_rigs_limits_are_stored_in_the_board(mega, real_rig):
    rig = real_rig(mega, actuators={"channels": 2, "minimum": 0, "maximum": [1.0, 5.0]})
    firmware(store_limits=True, rig=rig.folder)
    assert mega.ask("H")[5:] == (409, 2047, 0, 0, 0, 0, 0, 0)


def test_the_loop_benchmark_accounts_for_its_ticks():
    program = "from shapepilot.app.cli.hardware import bench_loop; bench_loop(minutes=0.05, rate=[20], as_json=True)"
    done = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, check=True)
    (timing,) = json.loads(done.stdout)
    assert timing["seconds"] >= 1.5
    assert 0 < timing["ticks"] <= 20 * timing["seconds"] + 3
    assert timing["median_late_ms"] <= timing["p99_late_ms"] <= timing["worst_late_ms"]
