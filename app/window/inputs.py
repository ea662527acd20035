"""Controls that a slip of the hand does not change, since some of them set limits or move the arm."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QSlider


class _DeafToTheWheel:
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the page


class Picker(_DeafToTheWheel, QComboBox): ...


class Slider(_DeafToTheWheel, QSlider): ...


class Number(_DeafToTheWheel, QDoubleSpinBox):
    def __init__(self, value: float, low: float, high: float, suffix: str = "", decimals: int = 0) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, suffix=suffix, value=value)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_value(self, value: float) -> None:
        """Without this counting as an edit, which would round what is stored."""
        if (rounded := round(value, self.decimals()) + 0.0) != self.value():  # leaves half-typed text alone
            with QSignalBlocker(self):
                self.setValue(rounded)

    def validate(self, text: str, place: int) -> Any:
        """A comma and a point both start the decimals. Qt would drop the foreign one, and take 2,5 for 25."""
        if self.decimals():
            digits, point = text.removesuffix(self.suffix()), self.locale().decimalPoint()
            text = digits.replace(",", point).replace(".", point) + text[len(digits) :]
        return super().validate(text, place)
