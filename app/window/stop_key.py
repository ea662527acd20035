"""Esc stops the arm, whatever has the keys."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QWidget


class StopKey(QObject):
    """A shortcut would not do: menus, dialogs and cell editors take Esc first, and Shift+Esc is another key to it.

    The key goes on to whatever it was meant for, so it also closes a menu.
    """

    def __init__(self, window: QWidget, stop: Callable[[], None]) -> None:
        super().__init__(window)
        self._window, self._stop = window, stop
        self._watched: list[QObject] = []

    def refresh(self) -> None:
        """Watch the windows that can have the keys. One filter on the whole program would slow every event."""
        widgets = self._window, QApplication.activeWindow(), QApplication.activePopupWidget()
        watched: list[QObject] = [each for widget in widgets if widget for each in (widget, widget.windowHandle())]
        if watched != self._watched:
            self._watched = watched
            for each in filter(None, watched):
                each.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and event.type() != event.Type.KeyRelease:
            self._stop()
        return False
