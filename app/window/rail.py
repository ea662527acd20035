"""The column of buttons that picks a page."""

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QToolButton

from shapepilot.app.window.pages import PAGES, PLANNER
from shapepilot.app.window.widgets import STRETCH, column, tool


class Rail(QFrame):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("rail")
        self.buttons: dict[str, QToolButton] = {}
        for place, (name, destination) in enumerate(PAGES.items(), 1):
            each = self.buttons[name] = tool(destination.icon, f"{name} (Ctrl+{place})")
            each.setText(name)
            each.setShortcut(QKeySequence(f"Ctrl+{place}"))
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            each.setIconSize(QSize(22, 22))
            each.setFixedWidth(self.fontMetrics().horizontalAdvance(PLANNER) + 8)
            each.setCheckable(True)
            each.setAutoExclusive(True)
            each.clicked.connect(lambda _=False, name=name: self.chosen.emit(name))
        *soft_arm, planner = self.buttons.values()
        layout = column(*soft_arm, STRETCH, planner, gap=4)
        layout.setContentsMargins(5, 8, 5, 8)
        self.setLayout(layout)
