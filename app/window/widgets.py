"""The parts that every page is laid out from."""

import html
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QDoubleSpinBox,
    QFileDialog,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from shapepilot.app.window import theme
from shapepilot.hardware.errors import RigError

GAP = 10
STRETCH = None
Part = QWidget | QLayout | None
Box = TypeVar("Box", bound=QBoxLayout)


def label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """Plain text, so that a name that a user typed is never taken for markup."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


def plain_tip(text: str) -> str:
    """A tool tip that wraps, and shows `text` as it is."""
    return f"<span>{html.escape(text)}</span>" if text else ""


def set_tone(widget: QLabel, text: str, tone: str) -> None:
    """Show a label as a coloured badge: plain, accent, good, caution or bad."""
    widget.setText(text)
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.setStyleSheet(widget.styleSheet() or "*{}")  # makes Qt match the rules again


def button(text: str, icon: str = "", action: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    _equip(widget, icon, action, QSize(22, 16))  # the spare width parts the icon from the text
    return widget


def tool(icon: str, tip: str, action: Callable[[], object] | None = None) -> QToolButton:
    widget = QToolButton()
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    _equip(widget, icon, action, QSize(18, 18))
    return widget


def _equip(widget: QAbstractButton, icon: str, action: Callable[[], object] | None, size: QSize) -> None:
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        theme.set_icon(widget, icon)
        widget.setIconSize(size)
    if action:
        widget.clicked.connect(lambda: action())


def relabel(widget: QAbstractButton, text: str, icon: str) -> None:
    if widget.text() != text or widget.property("glyph") != icon:
        widget.setText(text)
        theme.set_icon(widget, icon)


def wait_for(widget: QWidget, missing: str) -> None:
    """Disable a control and say what it is waiting for, or enable it if nothing is `missing`."""
    widget.setEnabled(not missing)
    if widget.toolTip() != (tip := plain_tip(missing)):
        widget.setToolTip(tip)


def number(value: float, low: float, high: float, suffix: str = "", decimals: int = 0) -> QDoubleSpinBox:
    widget = QDoubleSpinBox()
    widget.setDecimals(decimals)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.setSuffix(suffix)
    return widget


def fill(layout: Box, *parts: Part) -> Box:
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        elif part:
            layout.addWidget(part)
    return layout


def row(*parts: Part, gap: int = 6) -> QHBoxLayout:
    layout = QHBoxLayout()
    layout.setSpacing(gap)
    return fill(layout, *parts)


def column(*parts: Part, gap: int = GAP) -> QVBoxLayout:
    layout = QVBoxLayout()
    layout.setSpacing(gap)
    return fill(layout, *parts)


def form(fields: Mapping[str, QWidget]) -> QGridLayout:
    layout = QGridLayout()
    layout.setHorizontalSpacing(14)
    layout.setVerticalSpacing(8)
    layout.setColumnStretch(1, 1)
    for place, (name, field) in enumerate(fields.items()):
        layout.addWidget(label(name, "muted"), place, 0)
        layout.addWidget(field, place, 1)
    return layout


class Card(QFrame):
    """A titled surface. `beside` goes at the right of the title."""

    def __init__(self, title: str, *beside: Part) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title = label(title, "title")
        self.title.setMinimumHeight(26)
        self.body = column(row(self.title, STRETCH, *beside, gap=4), gap=8)
        self.body.setContentsMargins(13, 8, 13, 12)
        self.setLayout(self.body)

    def add(self, *parts: Part, grow: bool = False) -> "Card":
        fill(self.body, *parts)
        if grow:
            self.body.setStretch(self.body.count() - 1, 1)
        return self


class Page(QWidget):
    """One page of the window. While it is in sight, `refresh` is called many times a second to show the state."""

    def lay_out(self, *columns: tuple[QWidget | QLayout, int]) -> None:
        """Columns side by side, each with its share of the width."""
        layout = row(*(part for part, _ in columns), gap=GAP)
        layout.setContentsMargins(GAP, GAP, GAP, GAP)
        for place, (_, share) in enumerate(columns):
            layout.setStretch(place, share)
        self.setLayout(layout)

    def refresh(self) -> None: ...


def open_outside(path: Path | None) -> None:
    """Show a file in the desktop's own program for it."""
    if path and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.resolve()))):
        raise RigError(f"No program offered to show {path}: open it yourself.")


def choose_path(
    parent: QWidget, title: str, start: Path, then: Callable[[Path], object], kinds: str = "", save: bool = False
) -> QFileDialog:
    """Ask for a file of these `kinds`, or for a folder. The dialog is not modal, so Stop stays within reach."""
    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix[1:])
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile if kinds else QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    dialog.show()
    return dialog
