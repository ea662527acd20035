import pytest
from PySide6.QtCore import QLocale, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent

from shapepilot.app.window.inputs import Number, Picker, Slider


@pytest.mark.parametrize("language", ["en_GB", "de_DE"])
@pytest.mark.parametrize("typed", ["2.5", "2,5"])
def test_a_comma_and_a_point_both_start_the_decimals(qtbot, language, typed):
    qtbot.addWidget(field := Number(0, -1e6, 1e6, " lb./sq. in", 3))
    field.setLocale(QLocale(language))
    field.selectAll()
    qtbot.keyClicks(field, typed)
    qtbot.keyClick(field, Qt.Key.Key_Return)
    assert field.value() == 2.5


def test_scrolling_past_a_control_leaves_it_alone(qtbot, qapp):
    number, picker, slider = Number(3, 0, 10), Picker(), Slider(value=3)
    picker.addItems(["firmware", "line"])
    held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    for control in (number, picker, slider):
        qtbot.addWidget(control)
        qapp.sendEvent(control, QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, -120), *held))
    assert (number.value(), picker.currentText(), slider.value()) == (3, "firmware", 3)
