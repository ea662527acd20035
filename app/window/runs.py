"""A rig's recordings as a table."""

from datetime import datetime
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QHeaderView, QTreeView

from shapepilot.app.window import theme
from shapepilot.controllers.jobs import in_words
from shapepilot.controllers.library import Library
from shapepilot.hardware.recording import Summary

Index = QModelIndex | QPersistentModelIndex
TRAINED_ON_BY_DEFAULT = ("babble", "import")
_COLUMNS = {"Started": "☐ 00 Mmm 00:00:00", "Kind": "Manual", "Length": "00 min 00 s", "Size": "000.0 MB"}


def when(iso: object) -> str:
    try:
        moment = datetime.fromisoformat(str(iso)).astimezone()
    except ValueError:
        return str(iso)
    return f"{moment.day} {moment:%b %H:%M:%S}" if moment.year == datetime.now().year else f"{moment:%Y-%m-%d %H:%M}"


def size_in_words(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"


class _Runs(QAbstractTableModel):
    def __init__(self, checkable: bool) -> None:
        super().__init__()
        self.runs: list[Summary] = []
        self._checkable = checkable
        self._choices: dict[Path, bool] = {}

    def chosen(self, run: Summary) -> bool:
        return self._choices.get(run.path, run.details.get("kind") in TRAINED_ON_BY_DEFAULT)

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.runs)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(_COLUMNS) - self._checkable

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return list(_COLUMNS)[section] if role == _DISPLAY else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == _DISPLAY:
            run = self.runs[index.row()]
            kind = str(run.details.get("kind", "")).title()
            return (when(run.details.get("started")), kind, in_words(run.time_s), size_in_words(run.size_bytes))[
                index.column()
            ]
        if role == _CHECK and self._checkable and index.column() == 0:
            return Qt.CheckState.Checked if self.chosen(self.runs[index.row()]) else Qt.CheckState.Unchecked
        return None

    def toggle(self, index: Index) -> None:
        run, first = self.runs[index.row()], self.index(index.row(), 0)
        self._choices[run.path] = not self.chosen(run)
        self.dataChanged.emit(first, first)


_DISPLAY, _CHECK = int(Qt.ItemDataRole.DisplayRole), int(Qt.ItemDataRole.CheckStateRole)


class RunsTable(QTreeView):
    """If `checkable`, a click ticks a run; otherwise it selects one."""

    def __init__(self, library: Library, empty: str, checkable: bool = False) -> None:
        super().__init__()
        self._library, self._empty = library, empty
        self._runs = _Runs(checkable)
        self.setModel(self._runs)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSelectionMode(self.SelectionMode.NoSelection if checkable else self.SelectionMode.ExtendedSelection)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.header().setSectionsMovable(False)
        for place, sample in enumerate(_COLUMNS.values()):
            sample = sample if checkable else sample.removeprefix("☐ ")
            self.setColumnWidth(place, self.fontMetrics().horizontalAdvance(sample) + 18)
        if checkable:
            self.clicked.connect(self._runs.toggle)

    def refresh(self) -> bool:
        """Whether the list has changed."""
        runs = self._library.runs
        if runs is None or runs is self._runs.runs:
            return False
        selected = {run.path for run in self.selected()[:1]}
        self._runs.beginResetModel()
        self._runs.runs = runs
        self._runs.endResetModel()
        if runs:
            self.select(next((place for place, run in enumerate(runs) if run.path in selected), 0))
        return True

    def select(self, place: int) -> None:
        if self.selectionMode() != self.SelectionMode.NoSelection:
            flags = QItemSelectionModel.SelectionFlag
            self.selectionModel().setCurrentIndex(self._runs.index(place, 0), flags.ClearAndSelect | flags.Rows)

    def selected(self) -> list[Summary]:
        selection = self.selectionModel().selection()
        spans = map(selection.at, range(selection.size()))
        return [run for span in spans for run in self._runs.runs[span.top() : span.bottom() + 1]]

    def ticked(self) -> list[Summary]:
        return [run for run in self._runs.runs if self._runs.chosen(run)]

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._library.rescan_soon()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._runs.runs:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme.colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(16, 0, -16, 0), flags, self._empty)
