"""Choosing a rig: the header's menu, and the page that is shown while none is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.widgets import STRETCH, Page, button, column, label, row


class RigMenu(QMenu):
    def __init__(
        self, window: QWidget, open_folder: Callable[[Path | None], object], set_up: Callable[[], object]
    ) -> None:
        super().__init__(window)
        self._window, self._open_folder = window, open_folder
        self.addAction("Open a rig…", self.ask_for_rig)
        self.addAction("Open the demo rig", lambda: open_folder(None))
        self.addSeparator()
        self._simulators = self.addMenu("New simulated rig")
        self._simulators.aboutToShow.connect(self._list_simulators)
        self.addAction("New real rig…", set_up)

    def ask_for_rig(self) -> None:
        choose_path(self._window, "Open a rig's folder", Path.home(), self._open_folder)

    def make_rig(self, folder: Path, simulator: str) -> None:
        from shapepilot.hardware.plant import actuators_of, simulator_class
        from shapepilot.hardware.rig import create_rig

        actuators = actuators_of(simulator_class(simulator))
        create_rig(folder, {"actuators": actuators, "simulator": {"name": simulator}})
        self._open_folder(folder)

    def _list_simulators(self) -> None:
        from shapepilot.hardware.plant import simulator_names

        self._simulators.clear()
        for name in simulator_names():
            self._simulators.addAction(f"{name}…", partial(self._ask_where, name))

    def _ask_where(self, simulator: str) -> None:
        def then(folder: Path) -> None:
            self.make_rig(folder, simulator)

        choose_path(self._window, "Name the new rig's folder", Path.home() / simulator, then, "A new folder (*)", True)


class Welcome(Page):
    def __init__(self, menu: RigMenu, open_demo: Callable[[], object]) -> None:
        super().__init__()
        self._headline = label("Opening the rig…", "headline")
        self._headline.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._buttons = (
            button("Open a rig…", "folder-open-outline", menu.ask_for_rig, "primary"),
            button("Open the demo rig", "", open_demo),
        )
        self.lay_out((column(STRETCH, self._headline, row(STRETCH, *self._buttons, STRETCH), STRETCH, gap=16), 1))
        for each in self._buttons:
            each.hide()

    def offer(self) -> None:
        self._headline.setText("No rig is open")
        for each in self._buttons:
            each.show()
