"""The guided set-up page."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QWidget

from shapepilot.app.setup.arm_steps import LimitsStep, NudgeStep
from shapepilot.app.setup.camera_steps import CameraStep, CropStep, ScalesStep
from shapepilot.app.setup.step import Step
from shapepilot.app.setup.valve_steps import ValvesStep, VoltageStep
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.widgets import (
    GAP,
    STRETCH,
    Card,
    button,
    column,
    flush,
    group,
    label,
    relabel,
    row,
    set_tone,
    shared,
    wait_for,
)
from shapepilot.controllers.setup.draft import Draft
from shapepilot.controllers.setup.workbench import Workbench
from shapepilot.hardware.cameras import ask_permission
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig

REFRESH_MS = 66
_STEPS = (CameraStep, CropStep, ValvesStep, VoltageStep, LimitsStep, ScalesStep, NudgeStep)


class SetupPanel(QWidget):
    """Holds the camera and the port between `activate` and `deactivate`. Unsaved choices outlast both."""

    rig_saved = Signal(object)  # the Rig, as it now stands on disk
    logged = Signal(str)

    def __init__(self, rig: Rig | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.guide: Guide | None = None
        self._active = False
        self._problem = label(wrap=True)
        self._welcome = self._make_welcome()
        self._layout = column(self._welcome)
        self._layout.setContentsMargins(GAP, GAP, GAP, GAP)
        self.setLayout(self._layout)
        self.set_rig(rig)

    def set_rig(self, rig: Rig | None) -> None:
        if rig is None:
            self._show(None)
        elif rig.settings.simulator is not None:
            if not (self.guide and self.guide.draft.is_new):  # a new rig's choices outlast a look at the demo
                self._show(None)
        elif self.guide is None or self.guide.draft.folder != rig.folder:
            self.begin(rig.folder)
        else:
            self.guide.draft.reload()

    def begin(self, folder: Path) -> None:
        """Set up the rig in `folder`, or a new one there."""
        try:
            self._show(Guide(Draft(folder)))
        except RigError as error:
            self._show(None)
            set_tone(self._problem, str(error), "bad")
            self._problem.show()

    def activate(self) -> None:
        """Take the camera and the port."""
        self._active = True
        if self.guide:
            self.guide.activate()

    def deactivate(self) -> None:
        """Bring the arm to rest and let go of the camera and the port."""
        self._active = False
        if self.guide:
            self.guide.deactivate()

    def stop(self) -> None:
        """Bring the arm to rest and disarm."""
        if self.guide:
            self.guide.stop()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.deactivate()

    def _show(self, guide: "Guide | None") -> None:
        if self.guide:
            self.guide.deactivate()
            self.guide.hide()
            self.guide.deleteLater()
        self.guide = guide
        self._problem.hide()
        self._welcome.setVisible(guide is None)
        if guide:
            self._layout.addWidget(guide)
            for step in guide.steps:
                step.saved.connect(self.rig_saved)
                step.told.connect(self.logged)
            if self._active:
                guide.activate()

    def _make_welcome(self) -> QWidget:
        def ask() -> None:
            choose_path(self, "Choose or make a folder for the rig", Path.home(), self.begin)

        card = Card("Set up a real arm").add(
            label(
                "Seven short steps lead from a webcam and an Arduino to an arm that moves: pick the camera, crop it, "
                "pick the port, check the voltage, set the limits, give the scales, and nudge each channel.",
                wrap=True,
            ),
            label(
                "Have a multimeter to hand, and keep the air shut off until the last step. A rig is a folder that "
                "holds its settings, recordings and models.",
                "muted",
                wrap=True,
            ),
            row(button("Choose a folder for the new rig…", "folder-plus", ask, "primary"), STRETCH),
            self._problem,
        )
        card.setFixedWidth(520)
        return group(STRETCH, row(STRETCH, card, STRETCH), STRETCH)


class Guide(QWidget):
    """The steps for one rig."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft
        self.bench = Workbench(draft.folder)
        self.steps: list[Step] = [kind(draft, self.bench) for kind in _STEPS]
        self._pages = QStackedWidget()
        self._tabs = QButtonGroup(self)
        for place, step in enumerate(self.steps):
            self._pages.addWidget(step)
            tab = button(f"{place + 1}  {step.name}", step.icon)
            tab.setCheckable(True)
            self._tabs.addButton(tab, place)
        self._tabs.idClicked.connect(self.go_to)
        self.state = label(role="muted", wrap=True)
        self.state.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        self.save = button("Save", "content-save-outline", lambda: self.step.attempt(self.step.save))
        self.next = button("Next", "arrow-right", self._go_on, "primary")
        foot = shared(row(), (self.state, 1), (self.save, 0), (self.next, 0))
        self.setLayout(flush(column(row(*self._tabs.buttons(), STRETCH), self._pages, foot)))
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self.refresh)

    @property
    def step(self) -> Step:
        return self.steps[self._pages.currentIndex()]

    def activate(self) -> None:
        ask_permission()
        self._timer.start()
        self.go_to(self._pages.currentIndex())

    def deactivate(self) -> None:
        self.stop()
        self._timer.stop()
        self.bench.release()

    def stop(self) -> None:
        self.bench.stop()
        for step in self.steps:
            step.disarm()

    def go_to(self, place: int) -> None:
        self.stop()
        self._pages.setCurrentIndex(place)
        self._tabs.button(place).setChecked(True)
        self.step.enter()
        self.refresh()

    def refresh(self) -> None:
        for step, tab in zip(self.steps, self._tabs.buttons(), strict=True):
            step.follow_job()
            relabel(tab, tab.text(), "check-circle" if step.is_done() else step.icon)
        self.step.refresh()
        lack = self.draft.lacks()
        self.state.setText(
            f"Not saved yet. {lack}".strip() if self.draft.changed or lack else f"Saved in {self.draft.folder}"
        )
        wait_for(self.save, lack or ("" if self.draft.changed else "Nothing has changed."))
        self.next.setVisible(self.step is not self.steps[-1])

    def _go_on(self) -> None:
        place = self._pages.currentIndex()
        # Not sooner, or limits that nobody has looked at would be saved.
        if place >= _STEPS.index(LimitsStep) and self.draft.changed and not self.draft.lacks():
            self.step.attempt(self.step.save)
        self.go_to(place + 1)
