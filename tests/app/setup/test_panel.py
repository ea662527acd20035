"""The guided page, by mouse and keyboard, with the compiled firmware behind it."""

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from shapepilot.app.setup.panel import SetupPanel
from shapepilot.controllers.setup.voltage import LOW_CODE
from shapepilot.hardware.rig import create_rig, open_rig

LEFT = Qt.MouseButton.LeftButton
TRUE_FULL_SCALE_V = 9.6


@pytest.fixture
def page(qtbot, webcam, patient_ports):
    panel = SetupPanel()
    qtbot.addWidget(panel)
    panel.resize(1274, 640)
    panel.show()
    panel.activate()
    return panel


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


@pytest.fixture
def click(qtbot, until):
    def press(widget):
        until(widget.isEnabled)
        qtbot.mouseClick(widget, LEFT, pos=widget.rect().translated(8 - widget.width() // 2, 0).center())

    return press


@pytest.fixture
def type_in(qtbot):
    def enter(field, text):
        field.selectAll()
        qtbot.keyClicks(field, text)

    return enter


@pytest.fixture
def drag(qtbot, until):
    def along(picture, start, end):
        until(lambda: not picture.image.isNull())
        start, end = (picture.to_widget(QPointF(*point)).toPoint() for point in (start, end))
        qtbot.mousePress(picture, LEFT, pos=start)
        qtbot.mouseMove(picture, end)
        qtbot.mouseRelease(picture, LEFT, pos=end)

    return along


def bars(mega):
    """A picture in which each output lengthens a bar."""
    image = np.full((120, 160, 3), 200, np.uint8)
    for channel, code in enumerate(mega.outputs):
        cv2.line(image, (45 + 12 * channel, 20), (45 + 12 * channel, 40 + code // 20), (20, 20, 20), 4)
    return image


def test_a_bare_board_becomes_a_rig_that_moves(page, new_mega, webcam, tmp_path, click, type_in, drag, until):
    mega, saved = new_mega, []
    mega.run(0.3)
    webcam.scene = lambda: bars(mega)
    page.rig_saved.connect(saved.append)
    page.begin(tmp_path / "arm")
    guide = page.guide
    camera, crop, valves, voltage, limits, scales, nudge = guide.steps

    (tile,) = camera.tiles.values()
    until(lambda: not tile.image.isNull())
    click(tile)
    click(guide.next)
    drag(crop.picture, (30, 10), (130, 110))
    click(guide.next)

    type_in(valves.port.lineEdit(), mega.port)
    type_in(valves.channels, "2")
    click(valves.check)
    until(lambda: "all 2 DACs are there" in valves.message.text())
    click(guide.next)

    assert not voltage.hold_low.isEnabled()
    assert "Check the output voltage first" in guide.state.text()
    click(voltage.air_off)
    for hold, reading in ((voltage.hold_low, voltage.low), (voltage.hold_high, voltage.high)):
        click(hold)
        until(lambda: "measure them now" in voltage.message.text())
        type_in(reading, f"{mega.outputs[0] / 4095 * TRUE_FULL_SCALE_V:.3f}")
    assert voltage.high.value() == pytest.approx(3.0, abs=0.01)
    click(voltage.accept)
    until(lambda: not any(mega.outputs))
    click(guide.next)

    type_in(limits.fields["maximum"][0], "2.4")
    click(limits.store)
    until(lambda: "refuse anything over 2.4, 2.4 V" in limits.message.text())
    assert mega.ask("H")[5:8] == (1023, 1023, 0)
    click(guide.next)

    type_in(scales.kpa, "50")
    drag(scales.picture, (10, 10), (10, 90))
    click(guide.next)

    assert not nudge.every.isEnabled()
    guide.draft.set("safety", "stall_s", 10)
    guide.draft.set("safety", "stale_frame_s", 10)
    click(nudge.armed)
    click(nudge.every)
    until(lambda: "The rig is ready" in nudge.message.text())
    page.deactivate()

    settings = open_rig(tmp_path / "arm").settings
    assert settings == saved[-1].settings
    assert (settings.camera.source, settings.view.crop) == ("Booth Cam", (30, 10, 100, 100))
    assert settings.valves.full_scale_v == pytest.approx(TRUE_FULL_SCALE_V, abs=0.01)
    assert (settings.scales.kpa_per_unit, settings.scales.mm_per_px) == (50, pytest.approx(100 / 80, rel=0.01))
    assert (webcam.open_count, any(mega.outputs)) == (0, False)


@pytest.mark.parametrize("leave", [SetupPanel.stop, SetupPanel.deactivate, SetupPanel.close])
def test_stopping_or_leaving_zeroes_a_held_output(page, mega, real_rig, click, until, leave):
    page.set_rig(real_rig(mega))
    page.guide.go_to(3)
    voltage = page.guide.step
    click(voltage.air_off)
    click(voltage.hold_low)
    until(lambda: mega.outputs == [LOW_CODE] * 6)
    leave(page)
    until(lambda: not any(mega.outputs))
    assert not voltage.air_off.isChecked()


def test_looking_through_changes_nothing_and_an_edit_keeps_the_comments(page, sketch, real_rig, click, drag):
    rig = real_rig(sketch, view={"crop": [40, 30, 60, 60]}, scales={"mm_per_px": 0.123456})
    path = rig.folder / "rig.toml"
    path.write_text(text := path.read_text().replace("maximum = 3.0", "maximum = 3.0  # burst at 4"))
    page.set_rig(rig)
    for _ in range(6):
        click(page.guide.next)
    assert (path.read_text(), page.guide.draft.changed) == (text, False)

    page.guide.go_to(1)
    drag(page.guide.step.picture, (70, 60), (50, 50))  # moves it
    drag(page.guide.step.picture, (80, 80), (110, 110))  # pulls a corner
    click(page.guide.save)
    assert path.read_text() == text.replace("[40, 30, 60, 60]", "[20, 20, 90, 90]").replace("0.123456", "0.185184")
    assert sketch.heard == b""


def test_a_simulated_rig_is_never_turned_real_and_does_not_discard_a_new_rigs_draft(page, tmp_path):
    tables = {"actuators": {"channels": 1, "minimum": 0, "maximum": 1}, "simulator": {"name": "tendon"}}
    demo = create_rig(tmp_path, tables)
    page.begin(tmp_path)
    assert page.guide is None
    page.begin(tmp_path / "real")
    page.set_rig(demo)
    assert page.guide.draft.folder == tmp_path / "real"
