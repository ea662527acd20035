import numpy as np
import pytest

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.loop import run_loop
from shapepilot.hardware.plant import open_plant
from shapepilot.hardware.recording import Recording


@pytest.fixture
def runs(new_rig):
    """The newest is cut, and a file that is no recording lies beside them."""
    plans = (BabblePlan(0.05, seed=seed) for seed in (0, 1))
    whole, cut = (run_loop(new_rig, open_plant(new_rig), Babble(new_rig.limits, plan)).recording for plan in plans)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    (new_rig.recordings / "other.mcap").write_text("no")
    return cut, whole


@pytest.fixture
def page(runs, untrained, until):
    page = untrained.show_page("Recordings")
    until(lambda: page.replay.run)
    return page


def test_a_cut_run_is_listed_and_plays_to_its_end(page, runs, until):
    assert page.runs.model().rowCount() == 2
    assert "MB used" in page.disk.text()
    assert "was killed" in page.details.toPlainText()
    first = page.replay.view.image.copy()
    page.replay.play.click()
    until(lambda: page.replay.scrubber.value() == len(Recording(runs[0])) - 1)
    assert page.replay.view.image != first


def test_a_run_is_deleted_only_at_the_second_press(page, runs, until):
    page.delete.click()
    page.runs.select(1)
    page.refresh()
    page.delete.click()
    assert all(path.exists() for path in runs), "the question was about another run"
    page.delete.click()
    assert [path.exists() for path in runs] == [True, False]
    until(lambda: page.runs.model().rowCount() == 1)


def test_an_export_runs_beside_the_window(page, runs, tmp_path, until):
    page.export("data", runs[1], tmp_path / "out")
    page.refresh()
    assert not page.delete.isEnabled()
    until(lambda: page.note.text() == "Exported as out.")
    commands = np.loadtxt(tmp_path / "out" / "commands.csv", delimiter=",", skiprows=1, usecols=range(2, 8))
    assert commands == pytest.approx(Recording(runs[1]).commands)
