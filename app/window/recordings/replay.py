"""One run played back, with a scrubber and its plots."""

import time

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSlider

from shapepilot.app.window import theme
from shapepilot.app.window.picture import Picture
from shapepilot.app.window.traces import Traces
from shapepilot.app.window.widgets import Card, label, relabel, row, tool
from shapepilot.controllers.export.series import errors_of, picture_of, units_of
from shapepilot.controllers.jobs import Job
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Recording, Summary

_NOTHING = "Select a run to replay it."


class Replay(Card):
    def __init__(self) -> None:
        super().__init__("Replay")
        self.run: Recording | None = None
        self._summary: Summary | None = None
        self._opening: Job | None = None
        self._zero_s: float | None = None  # while playing, the wall time at which the run's clock read zero
        self.view, self.traces = Picture(_NOTHING), Traces(still=True)
        self.play = tool("play", "Play or pause", self._play_or_pause)
        self.scrubber = QSlider(Qt.Orientation.Horizontal)
        self.scrubber.valueChanged.connect(self._show_tick)
        self.scrubber.actionTriggered.connect(self._pause)
        self._clock = label(role="muted")
        self._cursors = [pg.InfiniteLine(pen=theme.DARK.muted) for _ in range(2)]
        for plot, cursor in zip((self.traces.errors, self.traces.commands), self._cursors, strict=True):
            plot.addItem(cursor)
        self.add(self.view, grow=True).add(row(self.play, self.scrubber, self._clock, gap=8))
        self._take(None)

    def open(self, summary: Summary | None) -> None:
        """A run that has grown has a new summary, and is read again."""
        if summary is not self._summary:
            self._summary = summary
            self._take(None)
            self._opening = Job(lambda **_: Recording(summary.path)).start() if summary else None
            self.view.say(placeholder="Opening…" if summary else _NOTHING)

    def refresh(self) -> None:
        if (job := self._opening) and job.ended.is_set():
            self._opening = None
            self._take(job.result if job.result and len(job.result) else None)
            self.view.say(self.view.caption, job.problem or "This run ended before its first tick.")
        if self.run and self._zero_s is not None:
            self.scrubber.setValue(int(np.searchsorted(self.run.times_s, time.monotonic() - self._zero_s, "right")) - 1)
            if self.scrubber.value() == self.scrubber.maximum():
                self._pause()
        relabel(self.play, "", "play" if self._zero_s is None else "pause")

    def _take(self, run: Recording | None) -> None:
        self.run = None
        self._pause()
        self.scrubber.setRange(0, len(run) - 1 if run else 0)
        self.scrubber.setValue(0)
        self.scrubber.setEnabled(bool(run))
        self.play.setEnabled(bool(run))
        self.run = run
        if run:
            span = run.times_s[0], max(run.times_s[-1], run.times_s[0] + 1)
            limits = min(0, run.commands.min()), run.commands.max()
            self.traces.show(run.times_s, errors_of(run)["otsu_error"], run.commands, span, limits, units_of(run))
            self._show_tick(0)
        else:
            self.traces.clear()
            self.view.show_picture(None)
            self._clock.clear()

    def _show_tick(self, row: int) -> None:
        if not self.run:
            return
        try:
            tick = self.run.tick(row)
        except (RigError, OSError):
            self._take(None)
            self.view.say(placeholder="This run's file is damaged, or has been moved.")
            return
        self.view.show_picture(picture_of(self.run, tick))
        self.view.say(tick.status)
        self.traces.read_out(tick.measures)
        total = f"{self.run.times_s[-1]:.1f}"
        self._clock.setText(f"{tick.time_s:\u2007>{len(total)}.1f} / {total} s")
        for cursor in self._cursors:
            cursor.setValue(tick.time_s)

    def _play_or_pause(self) -> None:
        if self._zero_s is not None or not self.run:
            self._pause()
            return
        if self.scrubber.value() == self.scrubber.maximum():
            self.scrubber.setValue(0)
        self._zero_s = time.monotonic() - self.run.times_s[self.scrubber.value()]

    def _pause(self) -> None:
        self._zero_s = None
