"""Fields that edit the scene. Each shows the scene's value again after an edit, so a refused one springs back."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDoubleSpinBox,
    QHeaderView,
    QSizePolicy,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from shapepilot.app.window.widgets import column, row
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
        layout = column(*parts, gap=gap)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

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


class Number(QDoubleSpinBox):
    def __init__(
        self,
        edited: Callable[[float], None],
        low: float = -FARTHEST_MM,
        high: float = FARTHEST_MM,
        suffix: str = "",
        decimals: int = 2,
    ) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, suffix=suffix)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(56)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(edited)

    def show_value(self, value: float) -> None:
        if (rounded := round(value, self.decimals()) + 0.0) != self.value():  # leaves half-typed text alone
            with QSignalBlocker(self):
                self.setValue(rounded)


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
        self.fields = [Number(partial(self._typed, axis), suffix=suffix) for axis in range(3)]
        for name, field in zip("xyz", self.fields, strict=True):
            field.setToolTip(name)
        layout = row(*self.fields, gap=4)
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_values(self, values: Iterable[float]) -> None:
        self._values = tuple(map(float, values))
        for field, value in zip(self.fields, self._values, strict=True):
            field.show_value(value)

    def _typed(self, axis: int, value: float) -> None:
        self._edited((*self._values[:axis], value, *self._values[axis + 1 :]))


class Choice(QComboBox):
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
                    for number, cell in enumerate(cells):
                        item.setText(number, cell)
            self._texts = texts
            if self.currentIndex().row() != (place := -1 if current is None else current):
                self.setCurrentIndex(self.model().index(place, 0))
