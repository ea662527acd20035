"""The window's pages. Each is imported and built when it is first wanted, so that the window opens quickly."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from shapepilot.app.window import theme
from shapepilot.controllers.jobs import Job

if TYPE_CHECKING:
    from shapepilot.app.window.workspace import Workspace

CONTROL, SET_UP, PLANNER = "Control", "Set-up", "CTR planner"


@dataclass(frozen=True)
class Destination:
    icon: str
    panel: str  # "module:class"
    needs_rig: bool = True

    def load(self) -> Any:
        return pkgutil.resolve_name(self.panel)


PAGES = {
    CONTROL: Destination("draw", "shapepilot.app.window.control.panel:ControlPanel"),
    "Babble": Destination("shuffle-variant", "shapepilot.app.window.babble:BabblePanel"),
    "Train": Destination("school-outline", "shapepilot.app.window.train:TrainPanel"),
    "Recordings": Destination("filmstrip", "shapepilot.app.window.recordings.panel:RecordingsPanel"),
    "Benchmark": Destination("speedometer", "shapepilot.app.window.bench:BenchPanel"),
    SET_UP: Destination("tune-variant", "shapepilot.app.setup.panel:SetupPanel", needs_rig=False),
    PLANNER: Destination("axis-arrow", "shapepilot.app.ctr.panel:CtrPanel", needs_rig=False),
}


class PageStack(QStackedWidget):
    """`welcome` stands in for the pages that need a rig while none is open."""

    built = Signal(str)
    prepared = Signal(str)

    def __init__(self, welcome: QWidget) -> None:
        super().__init__()
        self.pages: dict[str, Any] = {}
        self._welcome = welcome
        self._workspace: Workspace | None = None
        self._preparing: tuple[str, Job] | None = None
        self.addWidget(welcome)

    def serve(self, workspace: "Workspace") -> None:
        """Drop the pages of the rig before."""
        self._workspace = workspace
        for name in [name for name in self.pages if PAGES[name].needs_rig]:
            self.setCurrentWidget(self._welcome)
            self.removeWidget(page := self.pages.pop(name))
            page.close()
            page.deleteLater()

    def prepare(self, name: str) -> None:
        """Emit `prepared` once the page can be shown at once. Its libraries may take seconds, and Stop must answer."""
        if name in self.pages or not self._can_build(name):
            self.prepared.emit(name)
        else:
            self._preparing = name, Job(lambda **_: PAGES[name].load()).start()

    def refresh(self) -> None:
        """Building a page and showing it take a turn each."""
        if self._preparing and self._preparing[1].ended.is_set():
            (name, job), self._preparing = self._preparing, None  # if it fails, it is not tried again
            if name in self.pages:
                self.prepared.emit(name)
            else:
                theme.dress(self._page(name))
                self._preparing = name, job

    def turn_to(self, name: str) -> Any:
        self._preparing = None
        page = self._page(name) if self._can_build(name) else self._welcome
        theme.dress(page)
        self.setCurrentWidget(page)
        return page

    def _can_build(self, name: str) -> bool:
        return self._workspace is not None or not PAGES[name].needs_rig

    def _page(self, name: str) -> Any:
        if name not in self.pages:
            panel = PAGES[name].load()
            self.pages[name] = panel(self._workspace) if PAGES[name].needs_rig else panel()
            self.addWidget(self.pages[name])
            self.built.emit(name)
        return self.pages[name]
