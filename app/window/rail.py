"""The column of buttons that picks a page."""

from dataclasses import dataclass

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QToolButton

from shapepilot.app.window.widgets import STRETCH, column, tool


@dataclass(frozen=True)
class Destination:
    icon: str
    panel: str  # "module:class", imported on first show so that the window opens quickly
    needs_rig: bool = True


PAGES = {
    "Control": Destination("draw", "shapepilot.app.window.control.panel:ControlPanel"),
    "Babble": Destination("shuffle-variant", "shapepilot.app.window.babble:BabblePanel"),
    "Train": Destination("school-outline", "shapepilot.app.window.train:TrainPanel"),
    "Recordings": Destination("filmstrip", "shapepilot.app.window.recordings.panel:RecordingsPanel"),
    "Benchmark": Destination("speedometer", "shapepilot.app.window.bench:BenchPanel"),
    "Set-up": Destination("tune-variant", "shapepilot.app.setup.panel:SetupPanel", needs_rig=False),
    "CTR planner": Destination("axis-arrow", "shapepilot.app.ctr.panel:CtrPanel", needs_rig=False),
}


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
            each.setFixedWidth(self.fontMetrics().horizontalAdvance("CTR planner") + 8)
            each.setCheckable(True)
            each.setAutoExclusive(True)
            each.clicked.connect(lambda _=False, name=name: self.chosen.emit(name))
        *soft_arm, planner = self.buttons.values()
        layout = column(*soft_arm, STRETCH, planner, gap=4)
        layout.setContentsMargins(5, 8, 5, 8)
        self.setLayout(layout)
