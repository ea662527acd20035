"""The field in which a number is typed."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox


class Number(QDoubleSpinBox):
    """Some of these are an arm's limits, so no slip of the hand may change one tenfold, or unseen."""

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

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # the wheel scrolls the page
