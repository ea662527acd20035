"""Fields that edit the scene. Each shows the scene's value again after an edit, so a refused one springs back."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QHeaderView,
    QSizePolicy,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from shapepilot.app.window.inputs import Number, Picker
from shapepilot.app.window.widgets import column, flush, row
from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.jobs import EXPECTED, explain
from shapepilot.models.ctr.obstacles import FARTHEST_MM

log = logging.getLogger(__name__)

TABLES = "Tables (*.csv *.tsv *.txt);;All files (*)"


class Part(QWidget):
    """A part of the desk. While it is in sight, `show_state` is called whenever the session has changed."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.setObjectName("clear")

    def lay_out(self, *parts: Any, gap: int = 8) -> None:
        self.setLayout(flush(column(*parts, gap=gap)))

    def show_state(self) -> None: ...

    def edit(self, action: Callable[..., object]) -> Callable[..., None]:
        """The action as a slot that reports a refusal."""

        def slot(*arguments: Any) -> None:
            try:
                action(*arguments)
            except EXPECTED as error:
                log.error("%s", explain(error))
            self.session.version += 1

        return slot

    def beside_scene(self, name: str = "") -> Path:
        return (self.session.file.parent if self.session.file else Path.cwd()) / name


def number(
    edited: Callable[[float], None],
    low: float = -FARTHEST_MM,
    high: float = FARTHEST_MM,
    suffix: str = "",
    decimals: int = 2,
) -> Number:
    """A narrow field, that tells of an edit once it is whole."""
    widget = Number(0, low, high, suffix, decimals)
    widget.setKeyboardTracking(False)
    widget.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    widget.setMinimumWidth(56)
    widget.valueChanged.connect(edited)
    return widget


def signed(value: float, decimals: int = 1) -> str:
    """With a true minus sign, and none on zero."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def slider(low: int, high: int, step: int, moved: Callable[[int], None]) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setSingleStep(step)
    widget.setPageStep(10 * step)
    widget.valueChanged.connect(moved)
    return widget


class Triple(QWidget):
    """x, y and z. An edit of one leaves the others as exact as they were."""

    def __init__(self, edited: Callable[[tuple[float, ...]], None], suffix: str = "") -> None:
        super().__init__()
        self._edited = edited
        self._values: tuple[float, ...] = (0.0, 0.0, 0.0)
        self.fields = [number(partial(self._typed, axis), suffix=suffix) for axis in range(3)]
        for name, field in zip("xyz", self.fields, strict=True):
            field.setToolTip(name)
        self.setLayout(flush(row(*self.fields, gap=4)))

    def show_values(self, values: Iterable[float]) -> None:
        self._values = tuple(map(float, values))
        for field, value in zip(self.fields, self._values, strict=True):
            field.show_value(value)

    def _typed(self, axis: int, value: float) -> None:
        self._edited((*self._values[:axis], value, *self._values[axis + 1 :]))


class Choice(Picker):
    def __init__(self, options: Mapping[Any, str], chosen: Callable[[Any], None]) -> None:
        super().__init__()
        self._options = list(options)
        self.addItems(list(options.values()))
        self.activated.connect(lambda place: chosen(self._options[place]))

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self._options.index(value))


class Rows(QTreeWidget):
    """A list of text in columns. `chosen` is told when the user, and not the program, selects a row."""

    def __init__(self, chosen: Callable[[int], object], headers: Sequence[str] = ()) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHeaderHidden(not headers)
        self._texts: list[Sequence[str]] = []
        self.setHeaderLabels(list(headers) or [""])
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.header().setStretchLastSection(False)
        self.setMinimumHeight(56)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.currentItemChanged.connect(lambda item, _: item and chosen(self.indexOfTopLevelItem(item)))

    def show_rows(self, texts: list[Sequence[str]], current: int | None) -> None:
        with QSignalBlocker(self):
            while self.topLevelItemCount() > len(texts):
                self.takeTopLevelItem(self.topLevelItemCount() - 1)
            for place, cells in enumerate(texts):
                if place >= len(self._texts) or self._texts[place] != cells:
                    item = self.topLevelItem(place) or QTreeWidgetItem(self)
                    for section, cell in enumerate(cells):
                        item.setText(section, cell)
            self._texts = texts
            if self.currentIndex().row() != (place := -1 if current is None else current):
                self.setCurrentIndex(self.model().index(place, 0))
