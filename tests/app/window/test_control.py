from itertools import pairwise

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QFocusEvent, QGuiApplication
from PySide6.QtTest import QTest
from virtual_gamepad import LEFT_X, VirtualGamepad

from shapepilot.app.window.picture import to_array, to_image
from shapepilot.controllers.manual import Manual
from shapepilot.controllers.shape.reaching import GOING_HOME
from shapepilot.controllers.teleop.files import read_programme
from shapepilot.controllers.teleop.goals import Programme, Step
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import read_picture, write_picture
from shapepilot.hardware.plant import open_simulator
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.view import to_view

LEFT = Qt.MouseButton.LeftButton


def centre_line(simulator):
    """In the canvas's terms: pixels of the view, from its corner."""
    return (simulator.centre_line() + 0.5) / 2


def posed(window, command=(2.2, 0.4, 0.4, 1.6, 0.3, 0.3)):
    simulator = open_simulator(window.workspace.rig, seed=5)
    simulator.step(np.array(command), 4.0)
    return simulator


def drag(canvas, points, modifier=Qt.KeyboardModifier.NoModifier):
    first, *rest = (canvas.to_screen(tuple(point)).toPoint() for point in points)
    QTest.mousePress(canvas, LEFT, modifier, first)
    for position in rest:
        QTest.mouseMove(canvas, position)
    QTest.mouseRelease(canvas, LEFT, modifier, [first, *rest][-1])


def gap_px(line, stroke):
    fine = np.concatenate([np.linspace(a, b, 20) for a, b in pairwise(stroke)])
    return np.linalg.norm(line[:, None] - fine, axis=2).min(axis=1).mean()


def ink(panel):
    return panel.sketch.target(None)[2::4, 2::4, 3] > 127


def test_the_arm_arrives_at_a_shape_drawn_with_the_mouse(window, panel, until):
    pilot, stroke = window.workspace.pilot, centre_line(posed(window))
    assert gap_px(centre_line(pilot.plant.simulator), stroke) > 5
    drag(panel.target.canvas, stroke)
    until(lambda: pilot.latest and pilot.latest.time_s >= 3)
    assert gap_px(centre_line(pilot.plant.simulator), stroke) < 1.0
    errors = panel.traces.errors.getPlotItem().items[0].yData
    assert errors[-1] < errors[0] / 2
    QTest.mouseClick(window.header.stop, LEFT)
    until(lambda: pilot.runs)
    (run,) = map(Recording, window.workspace.rig.recordings.glob("*.mcap"))
    assert run.details["model"] == window.workspace.aiming.controller.name
    assert run.tick(0).target is not None


def test_the_sliders_and_reaching_take_over_from_each_other_without_venting(window, panel, until):
    pilot, sliders, stroke = window.workspace.pilot, panel.sliders, centre_line(posed(window))
    sliders.sliders[0].setValue(800)
    until(lambda: pilot.latest and pilot.latest.time_s >= 1)
    drag(panel.target.canvas, stroke)
    until(lambda: window.workspace.aiming.reaching and gap_px(centre_line(pilot.plant.simulator), stroke) < 1)
    sliders.sliders[5].setValue(1000)
    held = pilot.policy.command
    until(lambda: np.array_equal(pilot.command, held) and sliders.rest.isVisible())
    sliders.rest.click()
    until(lambda: pilot.runs)
    (run,) = map(Recording, window.workspace.rig.recordings.glob("*.mcap"))
    assert run.commands[1:].max(axis=1).min() > 1
    assert run.details["model"] == window.workspace.aiming.controller.name
    assert pilot.armed and not pilot.command.any()


def test_drawing_does_not_move_a_stopped_arm(window, panel, until):
    window.stop()
    drag(panel.camera.view, centre_line(posed(window)))
    until(lambda: window.workspace.aiming.target and "Arm" in panel.camera.view.caption)
    window.header.arm.click()
    until(panel.camera.start.isEnabled)
    assert not window.workspace.pilot.running
    panel.camera.start.click()
    assert window.workspace.aiming.reaching


def test_strokes_replace_extend_erase_and_undo(window, panel):
    window.stop()
    canvas, base = panel.target.canvas, panel.sketch.base
    drag(canvas, [base, (40, 60)])
    drag(canvas, [base, (90, 60)])
    drag(canvas, [(90, 60), (90, 100)])
    assert (ink(panel)[60, 40], ink(panel)[60, 90], ink(panel)[95, 90]) == (False, True, True)
    panel.target.tools["eraser"].click()
    drag(canvas, [(80, 95), (100, 95)])
    assert (ink(panel)[60, 90], ink(panel)[95, 90]) == (True, False)
    window.refresh()
    for _ in range(3):
        panel.target.undo.click()
    assert (ink(panel)[60, 40], ink(panel)[60, 90]) == (True, False)


def test_a_curve_follows_its_handles(window, panel):
    window.stop()
    canvas = panel.target.canvas
    panel.target.tools["curve"].click()
    drag(canvas, [(64, 60)])
    drag(canvas, [(64, 90)])
    drag(canvas, [(64, 90), (80, 85), (95, 75)])
    assert np.allclose(panel.sketch.handles(), [panel.sketch.base, (64, 60), (95, 75)], atol=0.5)
    assert ink(panel)[75, 95] and not ink(panel)[90, 64]
    QTest.mouseClick(canvas, Qt.MouseButton.RightButton, pos=canvas.to_screen((64, 60)).toPoint())
    assert len(panel.sketch.handles()) == 2


def test_a_saved_drawing_dropped_back_is_the_same_target(window, panel, tmp_path, until):
    window.stop()
    aiming = window.workspace.aiming
    drag(panel.target.canvas, centre_line(posed(window)))
    until(lambda: aiming.target)
    drawn, path = aiming.target, tmp_path / "ça va.png"
    panel.files.save_to(path)
    assert read_picture(path).shape[2] == 4
    panel.sketch.step(-1)
    until(lambda: aiming.target is None)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    panel.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier))
    until(lambda: aiming.target)
    assert np.array_equal(aiming.target.picture, drawn.picture)


def test_a_pasted_photograph_is_a_target_and_a_blank_one_says_so(window, panel, until):
    window.stop()
    aiming, frame = window.workspace.aiming, posed(window).frame()
    QGuiApplication.clipboard().setImage(to_image(frame))
    panel.files.paste()
    until(lambda: aiming.target)
    assert np.abs(aiming.target.picture - to_view(frame, window.workspace.rig.settings.view).astype(int)).mean() < 2
    QGuiApplication.clipboard().setImage(to_image(np.full((300, 300, 3), 255, np.uint8)))
    panel.files.paste()
    until(lambda: aiming.unreadable and panel.camera.view.caption == aiming.unreadable)
    assert not panel.camera.start.isEnabled()
    QGuiApplication.clipboard().clear()


def test_a_bad_file_is_named_and_the_arm_stays_armed(window, panel, tmp_path, until):
    (tmp_path / "notes.png").write_text("no picture")
    panel.files.load(tmp_path / "notes.png")
    until(lambda: "notes.png cannot be read" in window.messages.error.text())
    assert window.workspace.pilot.armed


def test_the_template_can_be_replaced_and_put_back(window, panel, tmp_path, until):
    automatic = panel.target.canvas.image.copy()
    write_picture(tmp_path / "green.png", np.full((500, 500, 3), (0, 200, 0), np.uint8))
    panel.target.replace_template(tmp_path / "green.png")
    until(lambda: (to_array(panel.target.canvas.image)[..., 1] == 200).all())
    assert (window.workspace.rig.folder / "template.png").exists()
    panel.target.replace_template(None)
    assert panel.target.canvas.image == automatic


def true_tip(window):
    return centre_line(window.workspace.pilot.plant.simulator)[-1]


def test_the_ghost_follows_a_stroke_and_only_live_mode_moves_the_arm_meanwhile(window, panel):
    aiming, canvas, stroke = window.workspace.aiming, panel.camera.view, centre_line(posed(window))
    QTest.mousePress(canvas, LEFT, pos=canvas.to_screen(tuple(stroke[0])).toPoint())
    for point in stroke[1:-1]:
        QTest.mouseMove(canvas, canvas.to_screen(tuple(point)).toPoint())
    assert gap_px(panel.sketch.guides.ghost[:, :2] + 0.5, stroke) < 1.0
    assert not aiming.reaching
    panel.camera.live.click()
    QTest.mouseMove(canvas, canvas.to_screen(tuple(stroke[-1])).toPoint())
    assert aiming.reaching
    QTest.mouseRelease(canvas, LEFT)


def test_the_arm_follows_a_dragged_tip_before_the_hand_lets_go(window, panel, until):
    canvas = panel.camera.view
    panel.target.tools["drag"].click()
    until(lambda: panel.sketch.guides.arm is not None)
    start = panel.sketch.guides.arm[-1, :2] + 0.5
    QTest.mousePress(canvas, LEFT, pos=canvas.to_screen(tuple(start)).toPoint())
    for point in np.linspace(start, (42, 85), 10):
        QTest.mouseMove(canvas, canvas.to_screen(tuple(point)).toPoint())
    until(lambda: np.linalg.norm(true_tip(window) - (42, 85)) < 1.5)
    QTest.mouseRelease(canvas, LEFT)


def test_keys_move_the_tip_until_the_canvas_loses_them(window, panel, until):
    QTest.keyPress(panel.camera.view, Qt.Key.Key_Right)
    until(lambda: window.workspace.aiming.reaching and panel.sketch.drawing.marks.tip[0] > 80 < true_tip(window)[0])
    QGuiApplication.sendEvent(panel.camera.view, QFocusEvent(QEvent.Type.FocusOut))
    window.refresh()
    held = panel.sketch.drawing.marks
    window.refresh()
    assert panel.sketch.drawing.marks is held


def test_a_gamepad_moves_the_arm_only_while_its_bumper_is_held_and_it_is_there(window, panel, until):
    pilot = window.workspace.pilot
    until(lambda: panel.hand.gamepad)
    pad = VirtualGamepad()
    pad.tilt(LEFT_X, -1.0)
    pad.hold()
    until(lambda: panel.hand.gamepad.connected)
    for held in (True, True, False, False):  # it came with the bumper down, which does not count
        pad.hold(held)
        window.refresh()
        assert panel.sketch.blank
    pad.hold()
    until(lambda: pilot.running and panel.sketch.drawing.marks.tip[0] < 50 > true_tip(window)[0])
    pad.unplug()
    window.refresh()
    lost_at, lost_s = true_tip(window), pilot.latest.time_s
    until(lambda: pilot.latest.time_s > lost_s + 1.5)
    assert np.linalg.norm(true_tip(window) - lost_at) < 6  # it was moving at 20 px/s
    assert "gamepad was lost" in window.messages.error.text()


def test_a_painted_zone_binds_the_way_there_and_to_rest_and_bars_blind_moves(window, panel, until):
    aiming, pilot, canvas = window.workspace.aiming, window.workspace.pilot, panel.camera.view
    panel.target.tools["zone"].click()
    drag(canvas, [(79, 85), (82, 84)])
    panel.target.tools["tip"].click()
    drag(canvas, [(100, 75)])
    until(lambda: aiming.reaching and np.linalg.norm(true_tip(window) - (100, 75)) < 2)
    assert not panel.sliders.sliders[0].isEnabled()
    with pytest.raises(RigError, match="Keep-out zones are painted"):
        pilot.start(Manual(pilot.command))
    panel.camera.start.click()
    until(lambda: pilot.runs)
    (run,) = map(Recording, window.workspace.rig.recordings.glob("*.mcap"))
    assert GOING_HOME in run.statuses
    assert np.nanmin(run.measures["clearance_px"]) > 0
    panel.target.clear.click()
    assert panel.sketch.drawing.zones
    panel.target.tools["zone"].click()
    QTest.mouseClick(canvas, Qt.MouseButton.RightButton, pos=canvas.to_screen((80, 85)).toPoint())
    until(panel.sliders.sliders[0].isEnabled)


def test_going_to_set_up_waits_for_the_arm_to_come_home_round_its_zones(window, panel, until):
    panel.target.tools["zone"].click()
    drag(panel.camera.view, [(79, 85), (82, 84)])
    panel.target.tools["tip"].click()
    drag(panel.camera.view, [(100, 75)])
    until(lambda: window.workspace.aiming.reaching and np.linalg.norm(true_tip(window) - (100, 75)) < 2)
    window.rail.buttons["Set-up"].click()
    until(lambda: window.page_name == "Set-up")
    (run,) = map(Recording, window.workspace.rig.recordings.glob("*.mcap"))
    assert GOING_HOME in run.statuses


@pytest.mark.parametrize("leaving", ["close", "another rig"])
def test_an_edited_sequence_is_kept_in_the_gallery(window, panel, new_rig, leaving):
    folder = window.workspace.rig.targets
    panel.gallery.take([("pair", Programme(targets=[Step(tip=(50, 90)), Step(tip=(70, 90))]))])
    panel.gallery.earlier.clicked.emit()
    window.close() if leaving == "close" else window.open_folder(new_rig.folder)
    (kept,) = folder.glob("unsaved*.toml")
    assert [step.tip for step in read_programme(kept, (128, 128)).targets] == [(70, 90), (50, 90)]


def test_a_zone_on_the_resting_arm_or_under_another_method_allows_no_start(window, panel, until):
    aiming = window.workspace.aiming
    panel.target.tools["zone"].click()
    drag(panel.target.canvas, [(63, 60)])
    panel.target.tools["pen"].click()
    drag(panel.target.canvas, centre_line(posed(window)))
    until(lambda: aiming.target and "at rest lies in" in panel.camera.view.caption)
    aiming.load("broyden")
    until(lambda: "cannot avoid keep-out zones" in panel.camera.view.caption)
    assert not (aiming.reaching or panel.camera.start.isEnabled() or panel.target.tools["tip"].isEnabled())


def test_towards_and_away_are_offered_where_both_fit(window, panel, until):
    window.stop()
    panel.target.tools["tip"].click()
    drag(panel.target.canvas, [(70, 82)])
    until(panel.camera.depths["towards"].isVisible)
    for depth, choice in panel.camera.depths.items():
        choice.click()
        until(lambda depth=depth: window.workspace.aiming.target.depth == depth)


def test_saved_targets_make_a_sequence_that_plays_saves_and_loads(window, panel, until):
    window.stop()
    folder, gallery = window.workspace.rig.targets, panel.gallery
    drag(panel.target.canvas, centre_line(posed(window)))
    panel.files.save_to(folder / "a.png")
    panel.target.tools["tip"].click()
    drag(panel.target.canvas, [(75, 88), (80, 100)])
    with pytest.raises(RigError, match="cannot hold points"):
        panel.files.save_to(folder / "b.png")
    panel.files.save_to(folder / "b.toml")
    (folder / "c.toml").write_text("format = 9")
    panel.target.open_gallery.click()
    until(lambda: gallery.pictures.count() == 3)
    assert "newer shapepilot" in gallery.pictures.item(2).toolTip()
    for place in (1, 0):
        gallery.pictures.setCurrentRow(place)
        window.refresh()
        gallery.append.click()
        gallery.hold.setValue(0.2 + place / 10)
    window.header.arm.click()
    until(gallery.play.isEnabled)
    gallery.play.click()
    until(lambda: window.workspace.aiming.player and window.workspace.aiming.player.begun == 2)
    until(lambda: window.workspace.pilot.runs)
    gallery.loop.click()
    gallery.save_to(folder / "both.toml")
    saved = read_programme(folder / "both.toml", (128, 128))
    assert ([step.hold_s for step in saved.targets], saved.repeat) == ([0.3, 0.2], "forever")
    assert saved.targets[0].direction_deg == pytest.approx(67, abs=2)
    gallery.remove.click()
    panel.files.load(folder / "both.toml")
    until(lambda: gallery.sequence.count() == 2)
