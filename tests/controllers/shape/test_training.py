import threading

import numpy as np
import pytest

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.export.data import export_data
from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.footage import load_footage
from shapepilot.controllers.shape.importing import import_table
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.store import current_model
from shapepilot.controllers.shape.training import train_rig
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import read_picture, write_picture
from shapepilot.hardware.plant import open_plant
from shapepilot.hardware.recording import Recorder, Recording, Tick
from shapepilot.hardware.rig import create_rig, open_rig
from shapepilot.models.errors import DataError
from shapepilot.models.shape import encoder_training, learning, paper_training
from shapepilot.models.shape.discs import centre_line_error, silhouette
from shapepilot.models.shape.dynamics import CREEP
from shapepilot.models.shape.labelling import learn_arm, sight_of
from shapepilot.models.shape.verdict import encode

AMPLE_MINUTES = 30


@pytest.fixture(autouse=True)
def short_lessons(monkeypatch):
    """Fewer steps in place of less time, so that a busy machine learns the same."""
    monkeypatch.setattr(encoder_training, "STEPS", 250)
    monkeypatch.setattr(learning, "IMAGINED_FRAMES", 500)
    monkeypatch.setattr(paper_training, "EPOCHS", 12)


def babbled(folder, minutes=1.0, amplitude=1.0, channels=3, **options):
    simulator = {"name": "plug-in", "options": {"channels": channels, "seed": 0, **options}}
    rig = create_rig(folder, {"actuators": {"channels": channels, "minimum": -1, "maximum": 1}, "simulator": simulator})
    run_loop(rig, open_plant(rig), Babble(rig.limits, BabblePlan(minutes, amplitude)))
    return rig


@pytest.mark.parametrize(
    "arm",
    [
        {},
        {"channels": 1, "length": 110, "colour": [235, 235, 235], "wall": [30, 30, 30], "lag_s": 0.8, "radius": 10},
        {"channels": 4, "stretch": True, "noise": 0.0, "size": [200, 200], "base": [199, 60], "heading_deg": 160}
        | {"radius": 4, "length": 110, "colour": [20, 20, 20], "wall": [200, 200, 200]},
        {"band_colour": [250, 240, 240]},
    ],
    ids=["orange, upright", "pale, one channel", "thin, sideways, no noise", "banded"],
)
def test_another_packages_arm_is_learned_from_frames_and_commands_alone(tmp_path, arm):
    rig = babbled(tmp_path, **arm)
    report = train_rig(rig, minutes=AMPLE_MINUTES)
    assert report.usable, report.verdict
    assert read_picture(report.picture).shape[1] == 1000
    controller, stage, errors = load_controller(rig), Stage(rig), []
    for command in np.random.default_rng(3).uniform(-0.8, 0.8, (4, rig.settings.actuators.channels)):
        pose = stage.pose(command)
        errors.append(
            centre_line_error(stage.reach(controller, controller.read_target(pose.view), 3).lines[-1], pose.line)
        )
    assert np.mean(errors) < 0.2


def test_creep_is_measured_in_the_long_holds(tmp_path):
    footage = load_footage(babbled(tmp_path, 2.0, creep=0.15, play=0.0), None, 600)
    *_, learned = learn_arm(footage, np.arange(len(footage.views)), np.random.default_rng(0))
    assert learned.fit.creep_known
    assert learned.fit.dynamics.parameters[:, CREEP] == pytest.approx(0.15, abs=0.02)


def test_a_dead_channel_is_named(tmp_path):
    report = train_rig(babbled(tmp_path, dead=1), minutes=AMPLE_MINUTES)
    assert not report.usable
    assert "Channel 2 seems dead" in report.verdict


def test_too_little_motion_is_told(tmp_path):
    report = train_rig(babbled(tmp_path, 0.5, amplitude=0.03, play=0.0), minutes=AMPLE_MINUTES)
    assert not report.usable
    assert "too little motion" in report.verdict


def test_frames_without_an_arm_give_advice_and_no_model(tmp_path):
    rig, random = (
        create_rig(tmp_path, {"actuators": {"channels": 2, "minimum": 0, "maximum": 1}}),
        np.random.default_rng(0),
    )
    recorder = Recorder(rig.recordings / "empty_babble.mcap", {"kind": "babble", "settings": rig.settings.model_dump()})
    for tick in range(200):
        recorder.add(Tick(tick / 10, random.integers(120, 128, (128, 128, 3), np.uint8), random.random(2)))
    recorder.close("finished")
    report = train_rig(rig, minutes=AMPLE_MINUTES)
    assert "No moving arm was found" in report.verdict
    assert report.picture.exists()
    assert current_model(rig) is None


def test_stopping_keeps_a_model_once_there_is_one(tmp_path):
    rig = babbled(tmp_path, 0.5)
    stop = threading.Event()
    with pytest.raises(DataError, match="cancelled"):
        train_rig(rig, minutes=AMPLE_MINUTES, progress=lambda _: stop.set(), stop=stop)
    assert current_model(rig) is None
    stop.clear()
    report = train_rig(
        rig, minutes=AMPLE_MINUTES, progress=lambda now: "encoder" in now.stage and stop.set(), stop=stop
    )
    assert current_model(rig).path == report.model


def test_the_papers_network_trains_on_any_rig(tmp_path):
    rig = babbled(tmp_path)
    train_rig(rig, "paper", AMPLE_MINUTES)
    controller, stage = load_controller(rig), Stage(rig)
    pose = stage.pose(np.array([0.6, 0.5, 0.4]))
    lines = stage.reach(controller, controller.read_target(pose.view), 4).lines
    assert controller.method == "paper"
    assert centre_line_error(lines[-1], pose.line) < 0.7 * centre_line_error(lines[0], pose.line)


def test_an_export_imports_as_it_was_recorded(tmp_path):
    source = Recording(next(babbled(tmp_path / "first", 0.1).recordings.iterdir()))
    export_data(source.path, tmp_path / "data")
    copy = Recording(import_table(tmp_path / "data" / "commands.csv", tmp_path / "second")[0])
    np.testing.assert_allclose(copy.commands, source.commands, atol=1e-8)
    np.testing.assert_allclose(copy.times_s, source.times_s)
    np.testing.assert_allclose(open_rig(tmp_path / "second").limits.maximum, source.commands.max(axis=0), atol=1e-8)
    assert np.abs(next(copy.views([30])).astype(int) - next(source.views([30]))).mean() < 1


def test_numbered_channels_are_imported_in_order_and_remarks_left_out(tmp_path):
    write_picture(tmp_path / "a.png", np.zeros((32, 32, 3), np.uint8))
    (tmp_path / "lab.csv").write_text("P2;Remarks;Frame;P1\n0,5;fine;a.png;1\n0,25;;a.png;2\n")
    recording = Recording(import_table(tmp_path / "lab.csv", tmp_path / "rig")[0])
    assert recording.commands.tolist() == [[1, 0.5], [2, 0.25]]


def test_a_failed_import_names_the_frame_and_leaves_nothing(tmp_path):
    export_data(next(babbled(tmp_path / "first", 0.05).recordings.iterdir()), tmp_path / "data")
    spoilt = sorted((tmp_path / "data" / "frames").iterdir())[7]
    spoilt.write_bytes(b"")
    with pytest.raises(RigError, match=spoilt.name):
        import_table(tmp_path / "data" / "commands.csv", tmp_path / "second")
    assert not (tmp_path / "second" / "rig.toml").exists()
    assert not list((tmp_path / "second").rglob("*.mcap"))


def test_discs_lie_on_a_real_arm_out_to_its_dark_tip(shared_data, tmp_path):
    recording, count = import_table(shared_data / "chen2024" / "commands.csv", tmp_path)
    rig = open_rig(tmp_path)
    assert train_rig(rig, minutes=AMPLE_MINUTES).figures["overlap"] > 0.8
    model, covered = load_controller(rig).model, []
    for view in Recording(recording).views(row for row in range(count) if row * 50 // count % 10 == 7):
        drawn = silhouette(encode(model, sight_of(model.scene, view)), view.shape)
        # Judged by plain brightness: below the platform and between the posts, only the arm is lighter than the cloth.
        arm = (view[30:110, 20:100, 0] > 70).nonzero()
        covered.append(drawn[30:110, 20:100][arm].mean())
    assert np.mean(covered) > 0.9
