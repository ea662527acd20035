"""The Control page's layout, and its live plots."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDropEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from shapepilot.app.window.control.camera import CameraCard
from shapepilot.app.window.control.channels import ChannelSliders
from shapepilot.app.window.control.files import Named, TargetFiles, offers_a_target
from shapepilot.app.window.control.gallery import GalleryCard
from shapepilot.app.window.control.hand import Hand
from shapepilot.app.window.control.sketch import Sketch
from shapepilot.app.window.control.target import TargetCard
from shapepilot.app.window.traces import Traces
from shapepilot.app.window.widgets import Page, column, shared
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.pilot import HISTORY_S

PLOTTED_POINTS = 201


class ControlPanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._plotted: object = self
        self._plots_wait = False
        self.sketch = Sketch()
        self.hand = Hand(workspace, self.sketch)
        self._left = QStackedWidget()
        self.gallery = GalleryCard(workspace, self.sketch, lambda: self._left.setCurrentWidget(self.target))
        self.files = TargetFiles(self, workspace, self.sketch, self._take)
        self.target = TargetCard(workspace, self.sketch, self.files, self._show_gallery)
        self._left.addWidget(self.target)
        self._left.addWidget(self.gallery)
        self.camera = CameraCard(workspace, self.sketch, self.hand)
        self.sliders = ChannelSliders(workspace)
        self.traces = Traces(beside=self.sliders.rest)
        plots = shared(column(), (self.traces.error_card, 2), (self.traces.command_card.add(self.sliders), 3))
        self.lay_out((self._left, 29), (self.camera, 44), (plots, 27))
        self.setAcceptDrops(True)
        keys = {"Undo": self.target.undo.click, "Redo": self.target.redo.click, "Paste": self.files.paste}
        for key, action in keys.items():
            QShortcut(QKeySequence.StandardKey[key], self, action)

    def refresh(self) -> None:
        self.hand.refresh()
        self.target.refresh()
        self.gallery.refresh()
        self.sliders.refresh()
        # A frame and its plots are painted in turns, so that the hand waits for one of them at most.
        self._plots_wait = self.camera.refresh() and not self._plots_wait
        if not self._plots_wait:
            self._plot()

    def showEvent(self, event: QShowEvent) -> None:
        self.camera.view.setFocus()  # so that the keys steer, and do not move a slider

    def closeEvent(self, event: QCloseEvent) -> None:
        self.gallery.keep_unsaved()

    def dragEnterEvent(self, event: QDropEvent) -> None:
        if offers_a_target(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # a file manager deletes what it believes was moved
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        self.dragEnterEvent(event)
        self.files.receive(event.mimeData())

    def _take(self, programmes: Named) -> None:
        self.gallery.take(programmes)
        if sum(len(programme.targets) for _, programme in programmes) > 1:
            self._show_gallery()

    def _show_gallery(self) -> None:
        self.gallery.rescan()
        self._left.setCurrentWidget(self.gallery)

    def _plot(self) -> None:
        ticks, limits = list(self._workspace.pilot.history), self._workspace.rig.limits
        latest = ticks[-1] if ticks else None
        if latest is self._plotted:
            return
        self._plotted = latest
        ticks = ticks[:: 1 + (len(ticks) - 1) // PLOTTED_POINTS or 1]
        end_s = max(HISTORY_S, latest.time_s if latest else 0)
        self.traces.show(
            np.array([tick.time_s for tick in ticks]),
            np.array([tick.measures.get("otsu_error", np.nan) for tick in ticks]),
            np.reshape([tick.command for tick in ticks], (-1, len(limits.rest))),
            (end_s - HISTORY_S, end_s),
            (limits.minimum.min(), limits.maximum.max()),
            self._workspace.units,
        )
        self.traces.read_out(latest.measures if latest else {})
