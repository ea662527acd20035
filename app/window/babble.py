"""The Babble page: move the arm at random, and see where it has been."""

from PySide6.QtWidgets import QCheckBox

from shapepilot.app.window.inputs import Number
from shapepilot.app.window.live import LiveCard
from shapepilot.app.window.picture import Picture
from shapepilot.app.window.progress import JobControls
from shapepilot.app.window.widgets import STRETCH, Card, Page, form, label
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.babbling import MAX_MINUTES, Babble, BabblePlan
from shapepilot.controllers.coverage import Coverage
from shapepilot.controllers.jobs import Job, in_words


class BabblePanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, plan = workspace, BabblePlan()
        self.camera = LiveCard(workspace.pilot)
        self._coverage = Coverage()
        self._runs: object = None
        self.minutes = Number(plan.minutes, 0.1, MAX_MINUTES, " min", 1)
        self.amplitude = Number(100 * plan.amplitude, 1, 100, "% of the range")
        self.dwell = Number(plan.dwell_s, 0.2, 60, " s", 1)
        self.dwell.setSingleStep(0.1)
        self.dwell.setToolTip("The mean time from one random goal to the next")
        self.seed = Number(0, 0, 10**9)
        self.seed.setToolTip("The same seed gives the same motion")
        self.gentle = QCheckBox("Start gently, for a new arm")
        self.gentle.setToolTip("The amplitude grows over the first half minute")
        self.fast = QCheckBox("Faster than real time")
        self.fast.setChecked(workspace.pilot.simulated)
        self.controls = JobControls("Babble", self._begin, self._end)
        self.visited = Picture("This fills in as the arm babbles.")
        fields = {"Duration": self.minutes, "Amplitude": self.amplitude, "Dwell": self.dwell, "Seed": self.seed}
        self._fields = [*fields.values(), self.gentle, self.fast]
        about = "The arm moves at random while the camera watches. Five minutes is enough to train on."
        settings = Card("Motor babbling").add(label(about, "muted", wrap=True), form(fields), self.gentle, self.fast)
        self.fast.setVisible(workspace.pilot.simulated)
        settings.add(self.controls, STRETCH).body.setSpacing(12)
        self.lay_out(
            (settings, 24),
            (self.camera, 38),
            (Card("Where the arm has been", label("Yellow is most often", "muted")).add(self.visited, grow=True), 38),
        )

    def refresh(self) -> None:
        job, latest = self.controls.job, self._coverage.latest
        if self.camera.frames.refresh() and job:
            self.visited.show_picture(self._coverage.picture())
        if job and latest:
            self.controls.show_progress(latest.measures["progress"], f"{in_words(latest.time_s)} recorded")
        self.controls.refresh(self._workspace.unready(blind=True))
        for field in self._fields:
            field.setEnabled(job is None)
        if not job and (runs := self._workspace.library.runs) is not None and runs is not self._runs:
            earlier = sum(run.details.get("kind") == "babble" for run in runs)
            self.seed.setValue(max(self.seed.value(), earlier))  # so that each run adds new motion
            if self._runs is None:
                self.gentle.setChecked(not earlier and not self._workspace.pilot.simulated)
            self._runs = runs

    def _begin(self) -> Job:
        plan = BabblePlan(
            minutes=self.minutes.value(),
            amplitude=self.amplitude.value() / 100,
            dwell_s=self.dwell.value(),
            seed=round(self.seed.value()),
            gentle=self.gentle.isChecked(),
        )
        self._coverage = Coverage()
        policy = Babble(self._workspace.rig.limits, plan)
        return self._workspace.pilot.start(policy, real_time=not self.fast.isChecked(), watch=self._coverage.add)

    def _end(self, job: Job) -> None:
        self.visited.show_picture(self._coverage.picture())
        if job.result:
            length = in_words(job.result.ticks * self._workspace.rig.period_s)
            self.controls.note.setText(f"Recorded {length} of babbling. Next, go to Train.")
