"""What the steps of set-up share."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from shapepilot.app.window.widgets import GAP, STRETCH, Card, Part, flush, group, label, row, set_tone, shared
from shapepilot.controllers.jobs import Job, explain
from shapepilot.controllers.setup.draft import Draft
from shapepilot.controllers.setup.workbench import Workbench
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import Camera
from shapepilot.hardware.view import to_view

SIDE_WIDTH = 380


class Step(QWidget):
    """Instructions and controls beside a picture. `refresh` is called many times a second while it is in sight."""

    name: ClassVar[str]
    icon: ClassVar[str]
    saved = Signal(object)
    told = Signal(str)

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__()
        self.draft, self.bench = draft, bench
        self.message = label(wrap=True)
        self.message.hide()
        self.job: Job | None = None
        self._then: Callable[[Any], None] | None = None

    def lay_out(self, picture: Part, heading: str, advice: str, *controls: Part) -> None:
        scroller = QScrollArea()
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidgetResizable(True)
        scroller.setWidget(group(label(advice, "muted", wrap=True), *controls, self.message, STRETCH))
        side = Card(heading).add(scroller, grow=True)
        side.setFixedWidth(SIDE_WIDTH)
        self.setLayout(flush(shared(row(gap=GAP), (side, 0), (Card("Camera").add(picture, grow=True), 1))))

    def is_done(self) -> bool:
        raise NotImplementedError

    def enter(self) -> None:
        """Show the draft as it now is, and open what this step needs."""
        self.bench.preview([camera] if (camera := self.previewed()) else [])

    def previewed(self) -> Camera | None:
        camera = self.draft.camera()
        return camera and Camera(source=camera.source, size=camera.size, lock_exposure=False)

    def frame(self) -> np.ndarray | str:
        camera = self.previewed()
        return self.bench.picture(camera) if camera else "Pick a camera first."

    def view(self) -> np.ndarray | str:
        frame = self.frame()
        try:
            return frame if isinstance(frame, str) else to_view(frame, self.draft.view())
        except RigError as error:
            return str(error)

    def refresh(self) -> None: ...

    def disarm(self) -> None:
        """Take back the operator's leave to drive the outputs."""

    def say(self, text: str, tone: str = "good") -> None:
        set_tone(self.message, text, tone)
        self.message.setVisible(bool(text))
        if text and tone != "plain":
            self.told.emit(text)

    def save(self) -> Rig:
        rig = self.draft.save()
        self.saved.emit(rig)
        return rig

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except (RigError, OSError) as error:
            self.say(explain(error), "bad")

    def start(self, begin: Callable[[], Job], doing: str, then: Callable[[Any], None] | None = None) -> None:
        """Begin a job, and show its result when `follow_job` finds it ended."""

        def started() -> None:
            self.job, self._then = begin(), then
            self.say(doing, "plain")

        self.attempt(started)

    def follow_job(self) -> None:
        job = self.job
        if job and job.ended.is_set():
            self.job = None
            if job.problem:
                self.say(job.problem, "bad")
            else:
                (self._then or self.say)(job.result)
