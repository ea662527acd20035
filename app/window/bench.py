"""The Benchmark page: the experiments that make sense on the open rig."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox

from shapepilot.app.window.dialogs import open_outside
from shapepilot.app.window.live import LiveCard
from shapepilot.app.window.progress import JobControls
from shapepilot.app.window.widgets import STRETCH, Card, Page, button, label, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.jobs import Cancelled, Job
from shapepilot.hardware.files import dated_path
from shapepilot.hardware.plant import Plant

_ABOUT = (
    "The arm is sent to shapes that it has not seen, by each method that this rig has a model for. "
    "The report sets the methods side by side, judged from the pictures alone."
)


class BenchPanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.camera = LiveCard(workspace.pilot)
        self._folder = workspace.rig.folder / "benchmarks"
        self.report = max(self._folder.glob("*/report.html"), default=None)
        self.quick = QCheckBox("Quick form, with fewer targets")
        self.quick.setChecked(True)
        self.controls = JobControls("Run the benchmark", self._begin, self._end)
        self.open = button("Open the latest report", "open-in-new", lambda: open_outside(self.report))
        settings = Card("Benchmark").add(label(_ABOUT, "muted", wrap=True), self.quick, self.controls, self.open)
        settings.add(STRETCH).body.setSpacing(12)
        self.lay_out((settings, 29), (self.camera, 71))

    def refresh(self) -> None:
        self.camera.frames.refresh()
        if (job := self.controls.job) and job.reports:
            self.controls.show_progress(*job.reports[-1])
        self.controls.refresh(self._workspace.aiming.untrained or self._workspace.unready(blind=True))
        wait_for(self.open, "" if self.report else "Run the benchmark first.")

    def _begin(self) -> Job:
        rig, quick = self._workspace.rig, self.quick.isChecked()

        def work(plant: Plant, **watching: Any) -> Path | None:
            from shapepilot.controllers.bench.own_rig import bench_rig

            try:
                return bench_rig(rig, plant, dated_path(self._folder, "shape", ""), quick, **watching)
            except Cancelled:  # no fault, so no latch
                return None

        return self._workspace.pilot.perform("bench", work)

    def _end(self, job: Job) -> None:
        if job.result:
            self.report = job.result
            cut = "Cancelled. A report of what had finished" if job.stop.is_set() else "The report"
            self.controls.note.setText(f"{cut} is in the rig's benchmarks folder.")
        elif not job.problem:
            self.controls.note.setText("Cancelled before any experiment had finished, with the arm at rest.")
