import itertools

import numpy as np
import pytest

from shapepilot.controllers.ctr.evaluation import score, truth_for
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.controllers.ctr.training import train
from shapepilot.models.ctr import dataset, objectives
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import load_model
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

ROBOT = benchmark_robot()
DATA = dataset.from_layout(*dataset.simulate(Mechanics(ROBOT), 2500))
TRUTH = truth_for(ROBOT, DATA)
TEST = dataset.Dataset(DATA.split()[2].joints, TRUTH(DATA.split()[2].joints))


def steps(count):
    """A budget of this many steps, however busy the computer is."""
    ticks = itertools.count()
    return {"minutes": count / 60, "clock": lambda: next(ticks)}


@pytest.fixture(scope="module")
def from_data():
    return train(DATA, **steps(1500))


def test_noisy_data_alone_gives_a_planner(from_data, tmp_path):
    (tmp_path / "model").write_bytes(from_data.to_bytes())
    model = load_model(tmp_path / "model")
    result = score(model, TEST[:50], TRUTH)
    assert model.robot is None
    assert result.feasible == 1
    assert result.errors["tip_mm"].mean() < result.errors["reached_mm"].mean() < 1.5


def test_a_model_from_data_can_refine_through_a_robot_file(from_data):
    assert Planner(ROBOT, from_data).solve(Targets(Kind.TIP, TEST.frames[:20])).reached.all()


@pytest.mark.parametrize("method", ["se3-ddpm-points", "ddpm-shape", "ik-mse", "ik-cycle"])
def test_each_of_the_papers_families_learns(from_data, method):
    model = train(DATA, method, forward=from_data.forward, **steps(100))
    result = score(model, TEST[:12], TRUTH, candidates=4)
    at_random = np.linalg.norm(np.diff(TEST.frames[:, 0, :3, 3], axis=0), axis=1).mean()
    assert result.errors["reached_mm"].mean() < at_random / 3


def test_the_full_recipe_counts_epochs_and_not_time(monkeypatch):
    monkeypatch.setattr(objectives, "PAPER_EPOCHS", 3)
    model = train(DATA, "ik-mse", 1e-6, full_recipe=True, forward=train(DATA, **steps(5)).forward)
    assert model.record["finished"]
    assert model.record["epochs"] == pytest.approx(3 * 1024 / 2000)


def test_a_cancelled_training_resumes_where_it_stopped(tmp_path):
    checkpoint, shares, resumed = tmp_path / "checkpoint", [], []
    stopped = train(
        ROBOT,
        checkpoint=checkpoint,
        on_progress=lambda progress: shares.append(progress.share),
        cancelled=lambda: shares[-1] > 0.1,
        **steps(200),
    )
    finished = train(ROBOT, checkpoint=checkpoint, on_progress=resumed.append, **steps(200))
    assert not stopped.record["finished"]
    assert finished.record["finished"]
    assert resumed[0].share == pytest.approx(shares[-1])
    assert finished.record["loss"] < stopped.record["loss"]
    with pytest.raises(DataError, match="not from this training"):
        train(ROBOT, "ik-mse", checkpoint=checkpoint, **steps(5))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"device": "cuda:99"}, "no device"), ({"method": "gan"}, "no method"), ({"minutes": 0}, "above zero")],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        train(DATA, **options)
