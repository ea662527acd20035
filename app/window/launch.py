"""Opening the window."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from shapepilot.hardware.errors import RigError

if TYPE_CHECKING:
    from shapepilot.app.window.shell import MainWindow

MAPPING_S = 0.3  # the longest wait for the desktop to show the window, which it may never do


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))


def draw_off_screen_if_need_be() -> None:
    """For the benchmarks, which nobody has to see."""
    if not has_display():
        print("There is no display, so the window is drawn off screen.", file=sys.stderr)
        os.environ["QT_QPA_PLATFORM"] = "offscreen"


def show_window(preferences_file: Path | None = None) -> "MainWindow":
    """Put the empty window on screen, before the heavy libraries load."""
    from PySide6.QtWidgets import QApplication

    from shapepilot.app.window.shell import MainWindow

    application = QApplication.instance() or QApplication(["shapepilot"])
    application.setApplicationName("shapepilot")
    window = MainWindow(preferences_file)
    window.show()
    deadline = time.monotonic() + MAPPING_S
    while not window.windowHandle().isExposed() and time.monotonic() < deadline:
        application.processEvents()
        time.sleep(0.002)
    application.processEvents()
    return window


def launch(rig_folder: Path | None) -> int:
    """Show the window on this rig, or else the last one, or else the demo. Returns the exit status."""
    if not has_display():
        raise RigError("There is no display to open the window on: run it from a desktop, or see `shapepilot --help`.")
    window = show_window()
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication, QMessageBox

    with window.closed_at_the_end():
        window.open_folder(rig_folder or window.last_rig())
        status = QApplication.exec()
    if unseen := window.messages.unseen():  # such as that the arm could not be vented
        if window.closed_by_hand:
            QMessageBox(QMessageBox.Icon.Warning, "shapepilot", unseen, textFormat=Qt.TextFormat.PlainText).exec()
        raise RigError(unseen)
    return status
