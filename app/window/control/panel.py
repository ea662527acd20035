"""The Control page's layout, and its live plots."""

import numpy as np
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from shapepilot.app.window.control.camera import CameraCard
from shapepilot.app.window.control.channels import ChannelSliders
from shapepilot.app.window.control.gallery import GalleryCard
from shapepilot.app.window.control.hand import Hand
from shapepilot.app.window.control.sketch import Sketch
from shapepilot.app.window.control.target import TargetCard
from shapepilot.app.window.traces import Traces
from shapepilot.app.window.widgets import Page, column
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.pilot import HISTORY_S

PLOTTED_POINTS = 201


class ControlPanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._plotted: object = self
        self.sketch = Sketch()
        self.hand = Hand(workspace, self.sketch)
        self._left = QStackedWidget()
        self.gallery = GalleryCard(workspace, self.sketch, lambda: self._left.setCurrentWidget(self.target))
        self.target = TargetCard(workspace, self.sketch, self.gallery, self._show_gallery)
        self._left.addWidget(self.target)
        self._left.addWidget(self.gallery)
        self.camera = CameraCard(workspace, self.sketch, self.hand)
        self.traces = Traces()
        self.sliders = ChannelSliders(workspace)
        plots = column(self.traces.error_card, self.traces.command_card.add(self.sliders))
        plots.setStretch(0, 2)
        plots.setStretch(1, 3)
        self.lay_out((self._left, 29), (self.camera, 44), (plots, 27))
        self.setAcceptDrops(True)

    def refresh(self) -> None:
        self.hand.refresh()
        self.target.refresh()
        self.gallery.refresh()
        self.camera.refresh()
        self.sliders.refresh()
        self._plot()

    def showEvent(self, event: QShowEvent) -> None:
        self.camera.view.setFocus()  # so that the keys steer, and do not move a slider

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasImage() or event.mimeData().hasUrls():
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.target.receive(event.mimeData())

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
