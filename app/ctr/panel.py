"""The CTR planner's page. It shows at once, and fills in when the solver has loaded."""

import importlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QHideEvent, QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from shapepilot.app.window.widgets import label
from shapepilot.controllers.jobs import LOADING_LIBRARIES, Job

if TYPE_CHECKING:
    from shapepilot.app.ctr.desk import Desk

_TICK_MS = 8
_IDLE_TICK_MS = 30
_PATIENCE_S = 4.0


class CtrPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.desk: Desk | None = None
        self._notice = label("Loading the planner…", "muted")
        self._notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._layers = QStackedLayout(self)
        self._layers.addWidget(self._notice)
        self._loading = Job(_load).start()
        self._building = self._build()
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def closeEvent(self, event: QCloseEvent) -> None:
        self._timer.stop()
        if self.desk:
            self.desk.shut_down()

    def _tick(self) -> None:
        if not self.desk:
            next(self._building, None)
        elif (interval := _TICK_MS if self.desk.refresh() else _IDLE_TICK_MS) != self._timer.interval():
            self._timer.setInterval(interval)

    def _build(self) -> Iterator[None]:
        """A little on each tick, so that the window never pauses."""
        began = time.monotonic()
        while not self._loading.ended.is_set():
            if time.monotonic() - began > _PATIENCE_S:
                self._notice.setText("Compiling the solver. This takes about half a minute, and only the first time.")
            yield
        if self._loading.problem:
            self._notice.setText(self._loading.problem)
            return
        from shapepilot.app.ctr.desk import Desk

        yield
        desk = Desk(self._loading.result)
        self._layers.addWidget(desk)
        yield from desk.build()
        self._layers.setCurrentWidget(desk)
        self.desk = desk


def _load(**_: Any) -> Any:
    with LOADING_LIBRARIES:
        from shapepilot.controllers.ctr.session import Session, warm_up

        for module in ("shapepilot.controllers.ctr.handles", "shapepilot.controllers.ctr.answers", "scipy.ndimage"):
            importlib.import_module(module)
        warm_up()
        return Session()
