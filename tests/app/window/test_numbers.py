import pytest
from PySide6.QtCore import QLocale, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent

from shapepilot.app.window.numbers import Number


@pytest.mark.parametrize("language", ["en_GB", "de_DE"])
@pytest.mark.parametrize("typed", ["2.5", "2,5"])
def test_a_comma_and_a_point_both_start_the_decimals(qtbot, language, typed):
    qtbot.addWidget(field := Number(0, -1e6, 1e6, " lb./sq. in", 3))
    field.setLocale(QLocale(language))
    field.selectAll()
    qtbot.keyClicks(field, typed)
    qtbot.keyClick(field, Qt.Key.Key_Return)
    assert field.value() == 2.5


def test_scrolling_past_a_field_leaves_it_alone(qtbot, qapp):
    qtbot.addWidget(field := Number(3, 0, 10))
    held = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    qapp.sendEvent(field, QWheelEvent(QPointF(), QPointF(), QPoint(), QPoint(0, 120), *held))
    assert field.value() == 3
