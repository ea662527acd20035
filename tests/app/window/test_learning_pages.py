import multiprocessing
import shutil

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.store import current_model, list_models
from shapepilot.hardware.plant import open_plant
from shapepilot.hardware.recording import read_summary
from shapepilot.hardware.rig import open_rig


def test_cancelled_babbling_keeps_what_it_gathered_and_moves_on_to_a_new_seed(untrained, new_rig, until):
    page = untrained.show_page("Babble")
    page.minutes.setValue(600)
    page.controls.button.click()
    until(lambda: "left" in page.controls.note.text() or not page.visited.image.isNull())
    assert not untrained.show_page("Control").sliders.sliders[0].isEnabled()
    untrained.show_page("Babble").controls.button.click()
    until(lambda: "Recorded" in page.controls.note.text() and page.seed.value() == 1)
    (summary,) = map(read_summary, new_rig.recordings.glob("*.mcap"))
    assert summary.ticks > 0 and summary.outcome == "stopped"
    assert untrained.workspace.pilot.armed


def test_a_new_rig_goes_from_babbling_to_a_model_in_use(untrained, new_rig, until):
    aiming, start = untrained.workspace.aiming, untrained.pages["Control"].camera.start
    until(lambda: aiming.untrained and "train" in start.toolTip())
    train = untrained.show_page("Train")
    assert "Babble first" in train.controls.button.toolTip()
    babble = untrained.show_page("Babble")
    babble.minutes.setValue(1)
    babble.controls.button.click()
    until(lambda: babble.controls.job is None)
    (recording,) = new_rig.recordings.glob("*.mcap")
    recording.write_bytes(recording.read_bytes()[:-20_000])  # as if the program had been killed
    untrained.show_page("Train")
    train.minutes.setValue(0.3)
    until(train.controls.button.isEnabled)
    train.controls.button.click()
    until(lambda: train.controls.job is None)
    assert train.verdict.text() and len(list_models(new_rig)) == train.models.topLevelItemCount() == 1
    until(lambda: aiming.controller and not train.report.image.isNull())
    assert aiming.controller.name == current_model(new_rig).path.stem


def test_an_earlier_model_can_be_switched_back_to(window, until):
    rig = open_rig()
    shutil.copy(current_model(rig).path, rig.models / "0000_earlier.safetensors")
    window.adopt(rig)
    page, aiming = window.show_page("Train"), window.workspace.aiming
    assert not page.use.isEnabled()
    page.models.setCurrentItem(page.models.topLevelItem(page.models.topLevelItemCount() - 1))
    until(page.use.isEnabled)
    page.use.click()
    until(lambda: aiming.controller and aiming.controller.name == "0000_earlier" and not aiming.loading)
    assert current_model(rig).path.stem == "0000_earlier"


def test_cancelling_ends_the_training_process_and_leaves_the_arm_armed(untrained, new_rig, until):
    run_loop(new_rig, open_plant(new_rig), Babble(new_rig.limits, BabblePlan(0.5)))
    page = untrained.show_page("Train")
    page.minutes.setValue(600)
    until(page.controls.button.isEnabled)
    page.controls.button.click()
    until(lambda: page.controls.job.reports)
    untrained.open_folder(None)  # which would cancel it unasked
    until(lambda: "let it finish" in untrained.messages.error.text())
    untrained.messages.dismiss()
    page.controls.button.click()
    until(lambda: page.controls.job is None)
    assert not multiprocessing.active_children()
    assert untrained.workspace.pilot.armed and not untrained.messages.banner.isVisible()
