"""A slider a channel, which shows the command and moves the arm by hand."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QWidget

from shapepilot.app.window import theme
from shapepilot.app.window.inputs import Slider
from shapepilot.app.window.widgets import button, label, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.manual import Manual

STEPS = 1000
ROW_HEIGHT, ROWS_IN_SIGHT = 22, 8


class ChannelSliders(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._limits = workspace, workspace.rig.limits
        self._shown: np.ndarray | None = None
        channels = range(len(self._limits.rest))
        self.sliders = [Slider(Qt.Orientation.Horizontal) for _ in channels]
        self._values = [label(role="muted") for _ in channels]
        self.rest = button("Rest", "pause", workspace.pilot.finish, "small")  # for the page to place
        rows = QWidget()
        rows.setObjectName("clear")
        grid = QGridLayout(rows)
        grid.setContentsMargins(4, 0, 4, 0)
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(10)
        for channel, (slider, value) in enumerate(zip(self.sliders, self._values, strict=True)):
            theme.tint(name := label(str(channel + 1)), slider, theme.channel_colour(channel))
            slider.setAccessibleName(f"Channel {channel + 1}")
            slider.setRange(0, STEPS)
            slider.setSingleStep(STEPS // 100)
            slider.setPageStep(STEPS // 10)
            slider.valueChanged.connect(lambda step, channel=channel: self._move(channel, step))
            value.setFixedWidth(self.fontMetrics().horizontalAdvance("-000.0"))
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            for place, widget in enumerate((name, slider, value)):
                grid.addWidget(widget, channel, place)
            grid.setRowMinimumHeight(channel, ROW_HEIGHT)
        self.setWidget(rows)
        self.setWidgetResizable(True)
        self.setFixedHeight(ROW_HEIGHT * min(len(channels), ROWS_IN_SIGHT))

    def refresh(self) -> None:
        missing, command = self._workspace.unready(blind=True), self._command()
        self.rest.setVisible(isinstance(self._workspace.pilot.policy, Manual))
        for slider in self.sliders:
            wait_for(slider, missing)
        if command is self._shown:
            return
        self._shown, factor = command, self._workspace.units.drive[2]
        shares = (command - self._limits.minimum) / np.maximum(self._limits.span, 1e-12)
        for slider, text, share, value in zip(self.sliders, self._values, shares, factor * command, strict=True):
            with QSignalBlocker(slider):
                slider.setValue(round(STEPS * share))
            text.setText(f"{value:.{2 if abs(value) < 10 else 1 if abs(value) < 1000 else 0}f}")

    def _command(self) -> np.ndarray:
        pilot = self._workspace.pilot
        if isinstance(policy := pilot.policy, Manual):
            return policy.command
        return pilot.command

    def _move(self, channel: int, step: int) -> None:
        limits = self._limits
        self._workspace.aiming.move_by_hand(channel, limits.minimum[channel] + step / STEPS * limits.span[channel])
