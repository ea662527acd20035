"""The main window: it holds the open rig and the pages, and sees that every way out ends at rest."""

import logging
import pkgutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QStackedWidget

from shapepilot.app.window import theme
from shapepilot.app.window.garbage import Collector
from shapepilot.app.window.messages import Messages
from shapepilot.app.window.rail import PAGES, Rail
from shapepilot.app.window.rigs import RigMenu, Welcome
from shapepilot.app.window.status import Header, StatusBar
from shapepilot.app.window.stop_key import StopKey
from shapepilot.app.window.widgets import Page, column, group, row
from shapepilot.controllers.jobs import EXPECTED, Job, explain

if TYPE_CHECKING:
    from shapepilot.app.window.workspace import Workspace
    from shapepilot.hardware.rig import Rig

log = logging.getLogger(__name__)

REFRESH_MS = 40
SET_UP = "Set-up"


def preferences(file: Path | None = None) -> QSettings:
    from platformdirs import user_config_path

    return QSettings(str(file or user_config_path("shapepilot") / "window.ini"), QSettings.Format.IniFormat)


class MainWindow(QMainWindow):
    """Pages only show state and pass on clicks: one timer refreshes the page in sight, so no thread touches Qt."""

    def __init__(self, preferences_file: Path | None = None) -> None:
        super().__init__()
        self._collector = Collector()
        self.workspace: Workspace | None = None
        self.pages: dict[str, Any] = {}
        self.page_name = "Control"
        self.closed_by_hand = False
        self._preparing: tuple[str, Job] | None = None
        self._preferences = preferences(preferences_file)
        self._stop_key = StopKey(self, self.stop)
        self._saved_rig: Rig | None = None  # by the set-up page, which still has its devices
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme.apply(bool(self._preferences.value("dark", system_dark, bool)))
        self.header, self.status, self.rail, self.messages = Header(), StatusBar(), Rail(), Messages()
        self.rig_menu = RigMenu(self, self.open_folder, self._set_up_new_rig)
        self._welcome = Welcome(self.rig_menu, lambda: self.open_folder(None))
        self._stack = QStackedWidget()
        self._stack.addWidget(self._welcome)
        self._lay_out()
        self._dress()
        self._connect()
        self._hooks = sys.excepthook, threading.excepthook
        sys.excepthook = lambda _kind, error, _trace: self._failed(error)
        threading.excepthook = lambda caught: self._failed(caught.exc_value)
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self.refresh)
        self._timer.start()

    @contextmanager
    def closed_at_the_end(self) -> Iterator[None]:
        """Close the window, and so rest the arm, on leaving the block or on a signal that would end the program."""
        from shapepilot.controllers.driving import on_ending_signals

        # A signal may break into any slot, so the closing waits for its turn.
        with on_ending_signals(lambda _: QTimer.singleShot(0, self.close)):
            try:
                yield
            finally:
                self.close()

    def last_rig(self) -> Path | None:
        last = str(self._preferences.value("rig", ""))
        return Path(last) if last and Path(last, "rig.toml").is_file() else None

    def open_folder(self, folder: Path | None) -> None:
        """Open the rig there, or the demo rig. If that fails, the window says why and keeps what it had."""
        from shapepilot.hardware.rig import open_rig

        try:
            rig = open_rig(folder)
            self._leave_set_up()
            self.page_name, self._saved_rig = "Control", None
            self._adopt_and_remember(rig)
        except EXPECTED as error:
            log.error("%s", explain(error))
            self._welcome.offer()
            self.show_page(self.page_name)

    def adopt(self, rig: "Rig") -> None:
        from shapepilot.app.window.workspace import Workspace
        from shapepilot.hardware.cameras import ask_permission

        ask_permission(rig)
        pkgutil.resolve_name(PAGES["Control"].panel)  # before the model's thread imports some of the same libraries
        if self.workspace and not (self.workspace.pilot.simulated and rig.settings.simulator):
            self.workspace.pilot.release()  # the new rig may name the same camera
        earlier, self.workspace = self.workspace, Workspace(rig)
        self._drop_pages()
        if earlier:
            earlier.close()
        self.messages.dismiss()
        log.info("Opened the rig in %s.", rig.folder.resolve())
        self.show_page(self.page_name)

    def show_page(self, name: str) -> Any:
        self._preparing = None
        if name != SET_UP and self._leave_set_up():
            self.page_name = name
            self._take_devices_back()
        entering_set_up = name == SET_UP and not self._setting_up
        page: Any = self._page(name) if self._can_show(name) else self._welcome
        self.page_name = name
        self.rail.buttons[name].setChecked(True)
        theme.dress(page)
        self._stack.setCurrentWidget(page)
        if self.workspace and name in ("Train", "Recordings"):
            self.workspace.library.rescan_soon()
        if entering_set_up:
            if self.workspace:
                self.workspace.pilot.release()
            page.set_rig(self.workspace and self.workspace.rig)
            page.activate()
        self.refresh()
        return page

    def stop(self) -> None:
        if self.workspace:
            self.workspace.pilot.stop()
        if self._setting_up:
            self.pages[SET_UP].stop()

    def refresh(self) -> None:
        self._stop_key.refresh()
        self._collector.refresh(may_pause=not (self.workspace and self.workspace.pilot.running))
        if self._preparing and self._preparing[1].ended.is_set():
            self._go_on_preparing(self._preparing[0])
        self.messages.refresh()
        guide = self.pages[SET_UP].guide if self._setting_up else None
        self.header.name_rig(guide.draft.folder if guide else self.workspace.rig.folder if self.workspace else None)
        self.header.refresh(self.workspace, self._setting_up)
        self.status.refresh(self.workspace, self._setting_up)
        if self.workspace:
            self.workspace.refresh()
        if isinstance(page := self._stack.currentWidget(), Page) and not self.isMinimized():
            page.refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._timer.isActive():  # it is closed already
            return
        self.stop()
        self._timer.stop()
        self._preferences.setValue("geometry", self.saveGeometry())
        self._preferences.setValue("log", self.status.log.isChecked())
        self._preferences.sync()
        self.hide()
        self.closed_by_hand = event.spontaneous()
        for part in filter(None, (*self.pages.values(), self.workspace)):
            try:
                part.close()
            except Exception as error:  # the others must still let go of their devices
                log.error("%s", explain(error))
        self.workspace = None
        self.messages.close()
        self._collector.close()
        sys.excepthook, threading.excepthook = self._hooks

    @property
    def _setting_up(self) -> bool:
        return self._stack.currentWidget() is self.pages.get(SET_UP)

    def _prepare_page(self, name: str) -> None:
        """A page's libraries may take seconds to import, and Stop must answer meanwhile."""
        if name in self.pages or not self._can_show(name):
            self.show_page(name)
        else:
            self._preparing = name, Job(lambda **_: pkgutil.resolve_name(PAGES[name].panel)).start()

    def _go_on_preparing(self, name: str) -> None:
        """Building a page and showing it take a turn each."""
        preparing, self._preparing = self._preparing, None  # if it fails, it is not tried again
        if name in self.pages:
            self.show_page(name)
        else:
            theme.dress(self._page(name))
            self._preparing = preparing

    def _can_show(self, name: str) -> bool:
        return self.workspace is not None or not PAGES[name].needs_rig

    def _page(self, name: str) -> Any:
        if name not in self.pages:
            panel = pkgutil.resolve_name(PAGES[name].panel)
            page = self.pages[name] = panel(self.workspace) if PAGES[name].needs_rig else panel()
            self._stack.addWidget(page)
            if name == SET_UP:
                page.logged.connect(lambda text: log.info("%s", text))
                page.rig_saved.connect(lambda rig: setattr(self, "_saved_rig", rig))
        return self.pages[name]

    def _drop_pages(self) -> None:
        for name in [name for name in self.pages if PAGES[name].needs_rig]:
            self._stack.setCurrentWidget(self._welcome)
            self._stack.removeWidget(self.pages[name])
            self.pages.pop(name).deleteLater()

    def _set_up_new_rig(self) -> None:
        self.show_page(SET_UP).set_rig(None)

    def _leave_set_up(self) -> bool:
        if not self._setting_up:
            return False
        self.pages[SET_UP].deactivate()
        self._stack.setCurrentWidget(self._welcome)
        return True

    def _take_devices_back(self) -> None:
        rig, self._saved_rig = self._saved_rig, None
        if rig:
            self._welcome.offer()  # in case it cannot be opened
            self._adopt_and_remember(rig)
        elif self.workspace:
            self.workspace.pilot.connect()

    def _adopt_and_remember(self, rig: "Rig") -> None:
        self.adopt(rig)
        self._preferences.setValue("rig", str(rig.folder.resolve()))

    def _arm(self) -> None:
        if self.workspace:
            self.messages.dismiss()
            self.workspace.pilot.arm()

    def _failed(self, error: BaseException | None) -> None:
        """Bad input is only reported. After anything else the program's state is in doubt, so the arm stops."""
        if not isinstance(error, EXPECTED):
            if self.workspace:
                self.workspace.pilot.stop()
            QTimer.singleShot(0, self, self.stop)  # this may be another thread
        if error:
            log.error("%s", explain(error))

    def _switch_theme(self) -> None:
        theme.apply(dark := theme.colours is theme.LIGHT)
        self._preferences.setValue("dark", dark)
        self.setUpdatesEnabled(False)  # so that Stop gets a turn between restyling and painting
        try:
            self._dress()
        finally:
            QTimer.singleShot(5, self, lambda: self.setUpdatesEnabled(True))

    def _dress(self) -> None:
        messages = self.messages.banner, self.messages.panel
        page = self._stack.currentWidget() or self._welcome
        for part in (self.header, self.status, self.rail, self.rig_menu, *messages, page):
            theme.dress(part)

    def _lay_out(self) -> None:
        right = column(self.header, self.messages.banner, self._stack, self.messages.panel, gap=0)
        right.setStretch(2, 1)
        self.setCentralWidget(group(row(self.rail, right, gap=0)))
        self.setStatusBar(self.status)
        self.setWindowTitle("shapepilot")
        self.setWindowIcon(theme.icon("vector-curve", theme.colours.primary))
        self.rail.buttons[self.page_name].setChecked(True)
        self.messages.panel.hide()
        geometry = self._preferences.value("geometry")
        if not (isinstance(geometry, QByteArray) and self.restoreGeometry(geometry)):
            room = self.screen().availableGeometry()
            self.resize(min(1440, room.width()), min(800, room.height() - 30))

    def _connect(self) -> None:
        self.header.rig.setMenu(self.rig_menu)
        self.header.arm.clicked.connect(self._arm)
        self.header.stop.pressed.connect(self.stop)  # on the way down, not on release
        self.rail.chosen.connect(self._prepare_page)
        self.status.theme.clicked.connect(self._switch_theme)
        self.status.log.toggled.connect(self.messages.panel.setVisible)
        self.status.log.setChecked(bool(self._preferences.value("log", False, bool)))
