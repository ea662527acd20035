"""Opening the window."""

import gc
import os
import sys
from pathlib import Path

from shapepilot.hardware.errors import RigError


def launch(rig_folder: Path | None) -> int:
    """Show the window on this rig, or else the last one, or else the demo. Returns the exit status."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise RigError("There is no display to open the window on: run it from a desktop, or see `shapepilot --help`.")
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from shapepilot.app.window.shell import MainWindow, preferences

    if rig_folder is None and (last := str(preferences().value("rig", ""))) and Path(last, "rig.toml").is_file():
        rig_folder = Path(last)
    application = QApplication.instance() or QApplication(["shapepilot"])
    application.setApplicationName("shapepilot")
    window = MainWindow()
    window.show()
    application.processEvents()  # the frame is on screen before the heavy libraries load

    from shapepilot.controllers.driving import on_ending_signals

    def end(_signal: object) -> None:
        # A signal may break into any slot, so the closing waits for its turn.
        QTimer.singleShot(0, window.close)

    try:
        with on_ending_signals(end):
            window.open_folder(rig_folder)
            gc.freeze()  # or each full collection would walk every library's objects, and pause the loop
            return application.exec()
    finally:
        window.close()
