"""The rig's state, always in words: the header with Arm and Stop, and the status bar."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFrame, QSizePolicy, QStatusBar

from shapepilot.app.window.widgets import STRETCH, button, label, plain_tip, row, set_name, set_tone, tool, wait_for

if TYPE_CHECKING:
    from shapepilot.app.window.workspace import Workspace

FIGURES_EVERY_S = 0.5  # faster than this, numbers cannot be read


class Header(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("header")
        self._named: Path | None = None
        self.rig = button("No rig", role="rig")
        self.kind, self.state, self.caution = label(), label(), label()
        self.arm = button("Arm", "lock-open-variant-outline", role="primary")
        self.stop = button("STOP  Esc", "stop", role="stop")
        self.stop.setToolTip("Bring the arm to rest, and keep it there until you press Arm")
        layout = row(self.rig, self.kind, self.state, self.caution, STRETCH, self.arm, self.stop, gap=8)
        layout.setContentsMargins(10, 7, 10, 7)
        for badge in (self.kind, self.state, self.caution):
            badge.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.arm.setMinimumWidth(96)
        self.arm.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)  # as tall as Stop
        self.setLayout(layout)
        self.refresh(None, False)

    def name_rig(self, folder: Path | None) -> None:
        if folder == self._named:
            return
        self._named, whole = folder, folder and folder.resolve()
        name = whole.name if whole else "No rig"
        set_name(self.rig, name)
        self.rig.setToolTip(plain_tip(str(whole or "")))
        self.window().setWindowTitle(f"{name} – shapepilot".replace("[*]", "[*][*]"))  # Qt's mark for unsaved work

    def refresh(self, workspace: "Workspace | None", setting_up: bool) -> None:
        pilot = workspace and workspace.pilot
        unprotected = pilot.plant.unprotected if pilot and pilot.plant else ""
        self.kind.setVisible(bool(pilot) and not setting_up)
        self.state.setVisible(bool(pilot) and not setting_up)
        self.caution.setVisible(bool(unprotected))
        connecting = bool(pilot and pilot.connecting)
        self.arm.setVisible(bool(pilot and not pilot.armed and not setting_up and not (connecting and pilot.simulated)))
        if not workspace or not pilot:
            return
        set_tone(self.kind, *(("Simulated arm", "plain") if pilot.simulated else ("Real arm", "caution")))
        if connecting:
            set_tone(self.state, "Connecting…", "plain")
        elif not pilot.armed:
            set_tone(self.state, "Stopped · not armed", "bad")
        elif pilot.running:
            set_tone(self.state, f"Armed · {workspace.doing} · recording", "accent")
        else:
            set_tone(self.state, "Armed · ready", "good")
        wait_for(self.arm, "Connecting…" if connecting else "")
        set_tone(self.caution, "No time-out behind this driver", "caution")
        self.caution.setToolTip(plain_tip(unprotected))


class StatusBar(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(10, 0, 6, 0)
        self._shown_s = 0.0
        self.figures = label(role="muted")
        self.figures.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.log = tool("text-box-outline", "Show the log")
        self.log.setCheckable(True)
        self.theme = tool("theme-light-dark", "Switch between light and dark")
        self.addWidget(self.figures, 1)
        self.addPermanentWidget(self.log)
        self.addPermanentWidget(self.theme)

    def refresh(self, workspace: "Workspace | None", setting_up: bool) -> None:
        if time.monotonic() - self._shown_s < FIGURES_EVERY_S:
            return
        self._shown_s, parts = time.monotonic(), []
        if setting_up:
            parts = ["Set-up has the camera and the port until you leave this page."]
        elif workspace:
            pilot, controller = workspace.pilot, workspace.aiming.controller
            frame, plant = pilot.frame, pilot.plant
            parts = [
                f"Loop {pilot.rate_hz:.1f} Hz",
                f"Frame age {1000 * frame.age_s:.0f} ms" if frame else "No frame",
                f"Link: {plant.link if plant else 'closed'}",
                f"Model: {controller.name if controller else 'loading' if workspace.aiming.loading else 'none'}",
                *workspace.chores,
            ]
        self.figures.setText("      ·      ".join(parts))
