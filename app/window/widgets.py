"""The parts that every page is laid out from."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from shapepilot.app.window import theme

GAP = 10
NAME_PX = 200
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
    widget.setMinimumWidth(int(wrap))  # or one long name would widen the window, and push Stop off the screen
    return widget


def plain_tip(text: str) -> str:
    """A tool tip that wraps, and shows `text` as it is."""
    return f"<span>{html.escape(text)}</span>" if text else ""


def set_tone(widget: QLabel, text: str, tone: str) -> None:
    """Show a label as a coloured badge: plain, accent, good, caution or bad."""
    widget.setText(text)
    tone_as(widget, tone)


def tone_as(widget: QWidget, tone: str) -> None:
    if widget.property("tone") != tone:
        widget.setProperty("tone", tone)
        widget.setStyleSheet(widget.styleSheet() or "*{}")  # makes Qt match the rules again


def button(text: str, icon: str = "", action: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    _equip(widget, icon, action, QSize(22, 16))  # the spare width parts the icon from the text
    return widget


def menu_button(text: str, icon: str, actions: Mapping[str, Callable[[], object]], role: str = "") -> QPushButton:
    widget = button(text, icon, role=role)
    menu = QMenu(widget)
    for title, action in actions.items():
        menu.addAction(title, action)
    widget.setProperty("menu", True)
    attach_menu(widget, menu)
    return widget


def attach_menu(widget: QPushButton, menu: QMenu) -> None:
    widget.setMenu(menu)
    menu.aboutToHide.connect(lambda: widget.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False))  # or it stays lit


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


def set_name(widget: QAbstractButton, name: str) -> None:
    """Show what a user named on a button, which would take & for a shortcut and grow without end."""
    widget.setText(widget.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, NAME_PX).replace("&", "&&"))


def wait_for(widget: QWidget, missing: str) -> None:
    """Disable a control and say what it is waiting for, or enable it if nothing is `missing`."""
    widget.setEnabled(not missing)
    if widget.toolTip() != (tip := plain_tip(missing)):
        widget.setToolTip(tip)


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


def shared(layout: Box, *parts: tuple[Part, int]) -> Box:
    """Fill an empty row or column with parts, each with its share of the room."""
    for place, (part, share) in enumerate(parts):
        fill(layout, part).setStretch(place, share)
    return layout


def flush(layout: Box) -> Box:
    layout.setContentsMargins(0, 0, 0, 0)
    return layout


def group(*parts: Part) -> QWidget:
    """A column with no margin and no background, that can be hidden or scrolled as one."""
    widget = QWidget()
    widget.setObjectName("clear")
    widget.setLayout(flush(column(*parts)))
    return widget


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
        self.title.setMinimumHeight(29)  # as tall as a tool beside it, so that all titles line up
        self.body = column(row(self.title, STRETCH, *beside, gap=4), gap=8)
        self.body.setContentsMargins(13, 7, 13, 12)
        self.setLayout(self.body)

    def add(self, *parts: Part, grow: bool = False) -> "Card":
        fill(self.body, *parts)
        if grow:
            self.body.setStretch(self.body.count() - 1, 1)
        return self


class Page(QWidget):
    """One page of the window. While it is in sight, `refresh` is called many times a second to show the state."""

    def lay_out(self, *columns: tuple[Part, int]) -> None:
        layout = shared(row(gap=GAP), *columns)
        layout.setContentsMargins(GAP, GAP, GAP, GAP)
        self.setLayout(layout)

    def refresh(self) -> None: ...
