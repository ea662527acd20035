import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from shapepilot.controllers.shape import store
from shapepilot.controllers.shape.local_ik import LocalIk
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.store import current_model, list_models, make_current, save_model
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import open_rig


@pytest.fixture
def rig(demo, tmp_path):
    return open_rig(shutil.copytree(demo.folder, tmp_path / "moved rig"))


def edited(rig, old, new):
    path = rig.folder / "rig.toml"
    path.write_text(path.read_text().replace(old, new))
    return open_rig(rig.folder)


def test_a_new_model_becomes_current_and_the_earlier_one_can_be_chosen_again(rig):
    earlier = current_model(rig)
    newer = save_model(rig, "local-ik", "Good.", load_file(earlier.path))
    assert current_model(rig).path == newer == list_models(rig)[0].path
    make_current(rig, earlier.path)
    assert current_model(rig) == earlier == current_model(rig, "broyden")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("channels = 6", "channels = 4", "6 channels, not 4"),
        ("maximum = 3.0", "maximum = 3.5", "narrower limits"),
        ("[simulator]", "[view]\ncrop = [8, 8, 200, 200]\n[simulator]", "another crop"),
    ],
)
def test_a_model_for_another_rig_is_refused(rig, old, new, cause):
    with pytest.raises(RigError, match=cause):
        load_controller(edited(rig, old, new))


def test_a_model_stays_valid_within_narrower_limits_and_keeps_to_them(rig, poses):
    from shapepilot.controllers.bench.stage import Stage

    rig = edited(edited(rig, "maximum = 3.0", "maximum = 1.5"), 'unit = "V"', 'unit = "volt"')
    controller = load_controller(rig)
    ticks = Stage(rig).reach(controller, controller.read_target(poses[0].view), 3).ticks
    assert max(tick.command.max() for tick in ticks) <= 1.5
    assert ticks[-1].measures["shape_error_px"] < ticks[0].measures["shape_error_px"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda tensors: {**tensors, "self_model.weights": tensors["self_model.weights"] * np.nan},
        lambda tensors: {**tensors, "self_model.weights": tensors["self_model.weights"][:3]},
        lambda tensors: {**tensors, "self_model.pairs": tensors["self_model.pairs"] + 10**6},
        lambda tensors: {**tensors, "dynamics.parameters": tensors["dynamics.parameters"][:2]},
        lambda tensors: {name: value for name, value in tensors.items() if not name.startswith("scene")},
    ],
)
def test_a_damaged_model_is_refused_before_it_runs(rig, spoil):
    save_model(rig, "local-ik", "Good.", spoil(load_file(current_model(rig).path)))
    with pytest.raises(RigError, match="damaged"):
        load_controller(rig)


@pytest.mark.parametrize("name", ["scene.background", "network.output", "network.output_bias"])
def test_a_damaged_model_of_the_papers_is_refused_too(rig, name):
    tensors = load_file(current_model(rig, "paper").path)
    save_model(rig, "paper", "Good.", {**tensors, name: np.ascontiguousarray(tensors[name][..., :2])})
    with pytest.raises(RigError, match="damaged"):
        load_controller(rig)


def test_a_model_with_fewer_channels_than_its_header_is_refused_before_it_runs(rig, monkeypatch):
    tensors, rig = load_file(current_model(rig, "local-ik").path), edited(rig, "channels = 6", "channels = 8")
    save_model(rig, "local-ik", "Good.", tensors)
    monkeypatch.setattr(LocalIk, "begin", lambda _: pytest.fail("It was run."))
    with pytest.raises(RigError, match="damaged"):
        load_controller(rig)


def test_a_development_builds_model_is_not_misread(rig, monkeypatch):
    tensors = load_file(current_model(rig).path)
    monkeypatch.setattr(store, "MODEL_FORMAT", 1)
    save_model(rig, "local-ik", "Good.", tensors)
    with pytest.raises(RigError, match="development build"):
        load_controller(rig)


def test_a_cut_model_file_is_named(rig):
    path = current_model(rig).path
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(RigError, match=path.name):
        load_controller(rig)
