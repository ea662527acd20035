"""A stand-in for the operator, by which the benchmarks work the real window."""

import time
from collections.abc import Callable, Sequence

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from shapepilot.app.window.shell import MainWindow
from shapepilot.controllers.driving import Interrupted
from shapepilot.hardware.errors import RigError

MOUSE_MS = 8  # a usual mouse reports at 125 Hz


class StandIn:
    """Every wait runs the window, and ends the benchmark if the window is closed or shows an error."""

    def __init__(self, window: MainWindow) -> None:
        assert window.workspace is not None
        self.window, self.workspace = window, window.workspace
        self.pilot, self.aiming = window.workspace.pilot, window.workspace.aiming

    def wait(self, done: Callable[[], object], every_ms: int = 20) -> None:
        while not done():
            self._run_window(every_ms)

    def linger(self, seconds: float) -> None:
        until_s = time.perf_counter() + seconds
        self.wait(lambda: time.perf_counter() >= until_s, min(250, round(1000 * seconds)))

    def wait_for_the_model(self) -> None:
        self.wait(lambda: self.aiming.controller and not self.aiming.loading)

    def click(self, widget: QWidget, where: QPoint | None = None) -> None:
        self.wait(widget.isEnabled)
        self.drag(widget, [where or widget.rect().center()])

    def drag(self, widget: QWidget, trail: Sequence[QPoint]) -> None:
        """Each event of the mouse comes in a report of its own, and the window runs between them."""
        QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=trail[0])
        self._run_window(MOUSE_MS)
        for point in trail[1:]:
            QTest.mouseMove(widget, point)
            self._run_window(MOUSE_MS)
        QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=trail[-1])
        self._run_window(MOUSE_MS)

    def _run_window(self, milliseconds: int) -> None:
        events = QEventLoop()
        QTimer.singleShot(milliseconds, events.quit)
        events.exec()
        if self.window.messages.failed or self.aiming.untrained:
            raise RigError(self.aiming.untrained or self.window.messages.error.text())
        if not self.window.isVisible():
            raise Interrupted("The benchmark was ended early: the arm is at rest.")
