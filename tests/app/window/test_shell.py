import signal
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from shapepilot.app.window import theme
from shapepilot.app.window.pages import PAGES
from shapepilot.app.window.shell import MainWindow, preferences
from shapepilot.hardware.recording import Recording


def last_line(sketch):
    sketch.catch_up()
    lines = sketch.heard.split(b"\n")[:-1]
    return [float(value) for value in lines[-1].split(b",")] if lines else None


def only_run(rig):
    (path,) = rig.recordings.glob("*.mcap")
    return Recording(path)


@pytest.fixture
def pressurised(window, real_rig, sketch, until):
    """A real rig in the window, armed, with its first channel moved to 3 V by hand."""
    rig = real_rig(sketch)
    window.open_folder(rig.folder)
    slider = window.pages["Control"].sliders.sliders[0]
    until(lambda: window.workspace.pilot.frame and window.header.arm.isEnabled())
    assert not slider.isEnabled() and "Arm" in slider.toolTip()
    assert (window.header.kind.text(), sketch.heard) == ("Real arm", b"")
    window.header.arm.click()
    until(slider.isEnabled)
    slider.setValue(slider.maximum())
    until(lambda: last_line(sketch) == [3, 0, 0, 0, 0, 0])
    return rig


def test_the_stop_key_vents_and_latches_until_armed_again(window, pressurised, sketch, until, qtbot):
    pilot, slider = window.workspace.pilot, window.pages["Control"].sliders.sliders[0]
    window.activateWindow()
    until(window.isActiveWindow)
    qtbot.keyClick(slider, Qt.Key.Key_Escape)
    assert last_line(sketch) == [0] * 6
    until(lambda: pilot.runs == 1 and not slider.isEnabled())
    assert only_run(pressurised).outcome == "stopped"
    window.header.arm.click()
    until(slider.isEnabled)
    assert (last_line(sketch), slider.value(), pilot.running) == ([0] * 6, 0, False)
    assert not window.messages.banner.isVisible()


def test_the_stop_key_stops_through_a_menu_a_list_a_dialog_and_shift(window, panel, until, qtbot):
    pilot, plain = window.workspace.pilot, Qt.KeyboardModifier.NoModifier
    for show, modifier in (
        (lambda: window.rig_menu.popup(window.pos()), plain),
        (panel.camera.method.showPopup, plain),
        (panel.files.ask_to_load, plain),
        (window.activateWindow, Qt.KeyboardModifier.ShiftModifier),
    ):
        pilot.arm()
        until(lambda: pilot.armed)
        show()
        qtbot.wait(1)
        window.refresh()
        holder = QApplication.activePopupWidget() or QApplication.activeWindow()
        assert (holder is window) == (modifier != plain)
        QTest.keyPress(holder.windowHandle(), Qt.Key.Key_Escape, modifier)
        assert not pilot.armed
        assert [each for each in QApplication.topLevelWidgets() if each.isVisible()] == [window]


def test_closing_the_window_mid_run_ends_at_rest_with_a_whole_recording(window, pressurised, sketch):
    window.close()
    assert last_line(sketch) == [0] * 6
    assert only_run(pressurised).outcome == "stopped"
    assert "pilot" not in [thread.name for thread in threading.enumerate()]


def test_a_port_that_is_lost_as_the_window_closes_leaves_word_of_the_dump_valve(window, pressurised, sketch):
    sketch.unplug()
    window.close()
    assert "dump valve" in window.messages.unseen()


@pytest.mark.parametrize("where", ["slot", "worker"])
def test_an_exception_vents_latches_and_is_shown(window, pressurised, sketch, until, where):
    def fail():
        raise ZeroDivisionError("planted")

    QTimer.singleShot(0, fail) if where == "slot" else threading.Thread(target=fail).start()
    until(lambda: "planted" in window.messages.error.text() and window.workspace.pilot.runs)
    assert last_line(sketch) == [0] * 6
    assert not window.workspace.pilot.armed
    assert only_run(pressurised).outcome == "stopped"


def test_a_lost_port_latches_and_says_that_pressure_may_be_on(window, pressurised, sketch, until):
    sketch.unplug()
    until(lambda: "dump valve" in window.messages.error.text() and window.header.arm.isVisible())
    assert "not armed" in window.header.state.text()


def test_going_to_set_up_vents_and_coming_back_does_not_arm(window, pressurised, sketch, until):
    window.show_page("Set-up")
    assert last_line(sketch) == [0] * 6
    assert window.workspace.pilot.plant is None
    window.show_page("Control")
    until(lambda: window.workspace.pilot.frame)
    assert not window.workspace.pilot.armed


LAUNCH = """
import sys
from pathlib import Path
from shapepilot.app.window import launch, shell
from shapepilot.hardware.valves import port
port.QUIET_AFTER_OPENING_S = 0
refresh = shell.MainWindow.refresh
def operate(window):
    refresh(window)
    if window.workspace and window.workspace.pilot.activity == "idle":
        window.header.arm.click()
        window.pages["Control"].sliders.sliders[0].setValue(1000 if window.workspace.pilot.armed else 0)
shell.MainWindow.refresh = operate
sys.exit(launch.launch(Path(sys.argv[1])))
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_closes_the_window_at_rest(real_rig, sketch, wait_until, ending):
    rig = real_rig(sketch)
    with subprocess.Popen([sys.executable, "-c", LAUNCH, rig.folder], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.close()
            wait_until(lambda: last_line(sketch) == [3, 0, 0, 0, 0, 0])
            child.send_signal(ending)
            assert child.wait(120) == 0
        finally:
            child.kill()
    assert last_line(sketch) == [0] * 6
    assert only_run(rig).outcome == "stopped"


def test_an_idle_window_moves_the_simulated_arm_but_records_nothing(untrained, new_rig, until):
    simulator = untrained.workspace.pilot.plant.simulator
    tip = simulator.centre_line()[-1]
    until(lambda: abs(simulator.centre_line()[-1] - tip).max() > 3)
    assert not new_rig.recordings.exists()


def test_every_page_fits_a_small_screen_in_both_themes(untrained, until):
    for name in PAGES:
        untrained.rail.buttons[name].click()
        until(lambda name=name: untrained.page_name == name)
        page = untrained.pages[name]
        untrained.status.theme.click()
        until(untrained.updatesEnabled)
        assert page.isVisible() and untrained.header.stop.isVisible()
        assert untrained.grab().toImage().pixelColor(400, 2).name() == theme.colours.card
        least = untrained.minimumSizeHint()
        assert least.width() <= 1366 and least.height() <= 700, name


def test_a_broken_rig_is_named_and_the_open_one_is_kept(untrained, new_rig, tmp_path):
    (tmp_path / "rig.toml").write_text('format = 1\n"<i>colour" = 3\n')
    untrained.open_folder(tmp_path)
    assert "unknown key, <i>colour" in untrained.messages.error.text()
    assert untrained.messages.error.textFormat() == Qt.TextFormat.PlainText
    assert untrained.workspace.rig.folder == new_rig.folder
    assert untrained.header.rig.text() == "<b>new && rig"


def test_a_new_simulated_rig_opens_and_is_remembered_with_the_theme(untrained, tmp_path, until):
    untrained.rig_menu.make_rig(tmp_path / "mine", "tendon")
    until(lambda: untrained.workspace.pilot.armed)
    assert len(untrained.pages["Control"].sliders.sliders) == untrained.workspace.rig.settings.actuators.channels != 6
    untrained.status.theme.click()
    chosen = theme.colours
    untrained.close()
    theme.apply(dark=chosen is theme.LIGHT)
    reopened = MainWindow()
    reopened.close()
    reopened.deleteLater()
    assert theme.colours is chosen
    assert preferences().value("rig") == str(tmp_path / "mine")
