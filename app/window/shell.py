"""The main window: it holds the open rig and the pages, and sees that every way out ends at rest."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QByteArray, QSettings, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from shapepilot.app.window import theme
from shapepilot.app.window.garbage import Collector
from shapepilot.app.window.messages import Messages
from shapepilot.app.window.pages import CONTROL, PAGES, SET_UP, PageStack
from shapepilot.app.window.rail import Rail
from shapepilot.app.window.rigs import RigMenu, Welcome
from shapepilot.app.window.status import Header, StatusBar
from shapepilot.app.window.stop_key import StopKey
from shapepilot.app.window.widgets import Page, attach_menu, column, group, row
from shapepilot.controllers.jobs import EXPECTED, explain

if TYPE_CHECKING:
    from shapepilot.app.window.workspace import Workspace
    from shapepilot.hardware.rig import Rig

log = logging.getLogger(__name__)

REFRESH_MS = 40


def preferences(file: Path | None = None) -> QSettings:
    from platformdirs import user_config_path

    return QSettings(str(file or user_config_path("shapepilot") / "window.ini"), QSettings.Format.IniFormat)


class MainWindow(QMainWindow):
    """Pages only show state and pass on clicks: one timer refreshes the page in sight, so no thread touches Qt."""

    def __init__(self, preferences_file: Path | None = None) -> None:
        super().__init__()
        self._collector = Collector()
        self.workspace: Workspace | None = None
        self.page_name = CONTROL
        self.closed_by_hand = False
        self._preferences = preferences(preferences_file)
        self._stop_key = StopKey(self, self.stop)
        self._saved_rig: Rig | None = None  # by the set-up page, which still has its devices
        self._once_home: Callable[[], object] | None = None
        system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme.apply(bool(self._preferences.value("dark", system_dark, bool)))
        self.header, self.status, self.rail, self.messages = Header(), StatusBar(), Rail(), Messages()
        self.rig_menu = RigMenu(self, self.open_folder, self._set_up_new_rig)
        self._welcome = Welcome(self.rig_menu, lambda: self.open_folder(None))
        self._stack = PageStack(self._welcome)
        self.pages = self._stack.pages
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

        if self.workspace and self.workspace.chores:
            log.warning("Training or an export is using this rig: let it finish, or cancel it, and then open another.")
            return
        if self._put_off(lambda: self.open_folder(folder)):
            return
        try:
            rig = open_rig(folder)
            self._leave_set_up()
            self.page_name, self._saved_rig = CONTROL, None
            self.adopt(rig)
            self._remember(rig)
        except EXPECTED as error:
            log.error("%s", explain(error))
            self._welcome.offer()
            self.show_page(self.page_name)

    def adopt(self, rig: "Rig") -> None:
        from shapepilot.app.window.workspace import Workspace
        from shapepilot.hardware.cameras import ask_permission

        ask_permission(rig)
        PAGES[CONTROL].load()  # before the model's thread imports some of the same libraries
        if self.workspace and not (self.workspace.pilot.simulated and rig.settings.simulator):
            self.workspace.pilot.release()  # the new rig may name the same camera
        earlier, self.workspace = self.workspace, Workspace(rig)
        self._stack.serve(self.workspace)
        if earlier:
            earlier.close()
        self.messages.dismiss()
        log.info("Opened the rig in %s.", rig.folder.resolve())
        self.show_page(self.page_name)

    def show_page(self, name: str) -> Any:
        if name == SET_UP and self._put_off(lambda: self.show_page(name)):
            self.rail.buttons[self.page_name].setChecked(True)
            return None
        self._once_home = None
        if name != SET_UP and self._leave_set_up():
            self.page_name = name
            self._take_devices_back()
        entering_set_up = name == SET_UP and not self._setting_up
        page = self._stack.turn_to(name)
        self.page_name = name
        self.rail.buttons[name].setChecked(True)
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
        self._stack.refresh()
        self.messages.refresh()
        guide = self.pages[SET_UP].guide if self._setting_up else None
        self.header.name_rig(guide.draft.folder if guide else self.workspace.rig.folder if self.workspace else None)
        self.header.refresh(self.workspace, self._setting_up)
        self.status.refresh(self.workspace, self._setting_up)
        if self.workspace:
            self.workspace.refresh()
            if self._once_home and not self.workspace.pilot.running:
                step, self._once_home = self._once_home, None
                step()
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

    def _follow_set_up(self, name: str) -> None:
        def saved(rig: "Rig") -> None:
            self._saved_rig = rig
            self._remember(rig)

        if name == SET_UP:
            self.pages[name].logged.connect(lambda text: log.info("%s", text))
            self.pages[name].rig_saved.connect(saved)

    def _set_up_new_rig(self) -> None:
        if not self._put_off(self._set_up_new_rig):
            self.show_page(SET_UP).set_rig(None)

    def _put_off(self, step: Callable[[], object]) -> bool:
        """A step that ends the run would vent the arm through any zones, so among them it waits for the way home."""
        aiming = self.workspace.aiming if self.workspace else None
        if not (aiming and (player := aiming.player) and player.keep_out):
            return False
        aiming.rest()
        self._once_home = step
        return True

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
            self.adopt(rig)
        elif self.workspace:
            self.workspace.pilot.connect()

    def _remember(self, rig: "Rig") -> None:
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
        attach_menu(self.header.rig, self.rig_menu)
        self.header.arm.clicked.connect(self._arm)
        self.header.stop.pressed.connect(self.stop)  # on the way down, not on release
        self.rail.chosen.connect(self._stack.prepare)
        self._stack.prepared.connect(self.show_page)
        self._stack.built.connect(self._follow_set_up)
        self.status.theme.clicked.connect(self._switch_theme)
        self.status.log.toggled.connect(self.messages.panel.setVisible)
        self.status.log.setChecked(bool(self._preferences.value("log", False, bool)))
