"""A long job's button, bar and time left."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QWidget

from shapepilot.app.window.widgets import button, column, flush, label, relabel, wait_for
from shapepilot.controllers.jobs import Job


class JobControls(QWidget):
    """Starts a job with `begin` and cancels it. `end` is told of it once it has ended."""

    def __init__(self, verb: str, begin: Callable[[], Job], end: Callable[[Job], None]) -> None:
        super().__init__()
        self.job: Job | None = None
        self._verb, self._begin, self._end = verb, begin, end
        self.button = button(verb, "play", self._pressed, "primary")
        self.bar = QProgressBar(maximum=1000)
        self.note = label(role="muted", wrap=True)
        self._missing = ""
        self.setLayout(flush(column(self.button, self.bar, self.note, gap=8)))
        policy = self.bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)  # or the button would jump from under the pointer
        self.bar.setSizePolicy(policy)
        self.bar.hide()

    def refresh(self, missing: str = "") -> None:
        """`missing` says what the job is waiting for before it can start."""
        if (job := self.job) and job.ended.is_set():
            self.job = None
            self.note.setText(job.problem)
            self._end(job)
        self.bar.setVisible(bool(self.job))
        if self.job:
            relabel(self.button, "Cancel", "close")
            wait_for(self.button, "Ending…" if self.job.stop.is_set() else "")
            return
        relabel(self.button, self._verb, "play")
        wait_for(self.button, missing)
        if missing != self._missing and self.note.text() in ("", self._missing):
            self.note.setText(missing)
        self._missing = missing

    def show_progress(self, fraction: float, stage: str, seconds_left: float | None = None) -> None:
        if self.job:
            left = self.job.time_left(fraction, seconds_left)
            self.bar.setValue(round(1000 * fraction))
            self.note.setText("Ending, and keeping what was gathered…" if self.job.stop.is_set() else stage + left)

    def _pressed(self) -> None:
        if self.job:
            self.job.stop.set()
        else:
            self.job = self._begin()
            self.show_progress(0, "Starting")
