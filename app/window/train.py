"""The Train page: learn a model from chosen recordings, read its report, and switch between models."""

import logging
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from shapepilot.app.window import theme
from shapepilot.app.window.dialogs import open_outside
from shapepilot.app.window.inputs import Number, Picker
from shapepilot.app.window.picture import Picture
from shapepilot.app.window.plot import Plot, ceiling
from shapepilot.app.window.progress import JobControls
from shapepilot.app.window.runs import RunsTable, when
from shapepilot.app.window.widgets import Card, Page, button, column, form, label, set_tone, shared, tool, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.jobs import Job, in_child_process, in_words
from shapepilot.controllers.shape.store import TRAINED_METHODS, ModelInfo, current_model, list_models, make_current
from shapepilot.controllers.shape.training import DEFAULT_MINUTES, TrainingReport
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import flatten, read_picture

log = logging.getLogger(__name__)


class TrainPanel(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._models: list[ModelInfo] = []
        self._current: Path | None = None
        self._plotted = 0
        self._reading: Job | None = None
        self.runs = RunsTable(workspace.library, "Nothing is recorded yet. Babble first.", checkable=True)
        self.method = Picker()
        self.method.addItems(TRAINED_METHODS)
        self.minutes = Number(DEFAULT_MINUTES[self.method.currentText()], 0.1, 24 * 60, " min", 1)
        self.method.currentTextChanged.connect(lambda method: self.minutes.setValue(DEFAULT_MINUTES[method]))
        self.controls = JobControls("Train", self._begin, self._end)
        self.loss = Plot(lambda _: theme.colours.accent, "Progress (%)")
        self.loss.show_range((0, 100), (0, 1))
        self.models = QTreeWidget()
        self.models.setHeaderLabels(["Trained", "Method", ""])
        self.models.setRootIsDecorated(False)
        self.models.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.models.currentItemChanged.connect(lambda *_: self._show_report())
        self.use = button("Use this model", "check", self._use)
        self.verdict = label(wrap=True)
        self.report = Picture("A model's report on frames that it never saw appears here.")
        self._report_file: Path | None = None
        self._enlarge = tool("open-in-new", "Open the report at full size", lambda: open_outside(self._report_file))
        self._chosen = label(role="muted")
        settings = Card("Train on", self._chosen).add(self.runs, grow=True)
        settings.add(form({"Method": self.method, "Time limit": self.minutes}), self.controls)
        middle = shared(
            column(),
            (Card("Loss (1 as each stage starts)").add(self.loss, grow=True), 1),
            (Card("Models").add(self.models, grow=True).add(self.use), 1),
        )
        report = Card("Report", self._enlarge).add(self.verdict).add(self.report, grow=True)
        self.lay_out((settings, 27), (middle, 26), (report, 47))
        self._list_models()

    def refresh(self) -> None:
        self.runs.refresh()
        job, ticked, model = self.controls.job, self.runs.ticked(), self._selected()
        self._chosen.setText(in_words(sum(run.time_s for run in ticked)) if ticked else "")
        if job and job.reports:
            (latest,) = job.reports[-1]
            self.controls.show_progress(latest.fraction, latest.stage, latest.seconds_left)
            self._plot_loss(job)
        self.controls.refresh("" if ticked else "Babble first, or tick a recording to train on.")
        for field in (self.runs, self.method, self.minutes):
            field.setEnabled(job is None)
        wait_for(self.use, "" if model and model.path != self._current else "Select a model that is not in use.")
        if self._reading and self._reading.ended.is_set():
            self.report.show_picture(self._reading.result)
            self._reading = None

    def _begin(self) -> Job:
        self._plotted = 0
        work = in_child_process(
            "shapepilot.controllers.shape.training:train_rig",
            self._workspace.rig,
            method=self.method.currentText(),
            minutes=self.minutes.value(),
            recordings=[run.path for run in reversed(self.runs.ticked())],
        )
        return self._workspace.background(work, then=self._take_up, chore="Training")

    def _take_up(self, report: TrainingReport) -> None:
        """A poor verdict gets a banner, since the operator may be on another page and about to use this model."""
        log.log(logging.INFO if report.usable else logging.WARNING, "%s", report.verdict)
        if report.model:
            self._workspace.aiming.load()

    def _end(self, job: Job) -> None:
        self._list_models()
        if report := job.result:
            self._show(report.verdict, report.picture, "good" if report.usable else "caution")
            self.controls.note.setText("Done. Go to Control and draw a shape." if report.usable else "See the report.")

    def _plot_loss(self, job: Job) -> None:
        """Each stage has a loss of its own, so a gap parts them and each is scaled to its own start."""
        if len(job.reports) == self._plotted:
            return
        self._plotted = len(job.reports)
        points, stage, first = [], None, 1.0
        for (report,) in job.reports[: self._plotted]:
            if report.loss is None:
                continue
            if report.stage != stage:
                stage, first = report.stage, abs(report.loss) or 1.0
                points.append((100 * report.fraction, np.nan))
            points.append((100 * report.fraction, report.loss / first))
        table = np.reshape(points, (-1, 2))
        self.loss.show_curves(table[:, 0], table[:, 1:])
        self.loss.show_range((0, 100), (0, ceiling(table[:, 1], 1.0)))

    def _list_models(self) -> None:
        rig = self._workspace.rig
        try:
            current = current_model(rig)
        except RigError:  # a damaged model must not keep the operator from choosing or training another
            current = None
        self.models.clear()
        self._models, self._current = list_models(rig), current.path if current else None
        for model in self._models:
            in_use = model.path == self._current
            item = QTreeWidgetItem(self.models, [when(model.created), model.method, "In use" if in_use else ""])
            if in_use:
                self.models.setCurrentItem(item)
        self._show_report()

    def _selected(self) -> ModelInfo | None:
        place = self.models.currentIndex().row()
        return self._models[place] if 0 <= place < len(self._models) else None

    def _show_report(self) -> None:
        model = self._selected()
        self._show(model.verdict if model else "", model.report if model else None, "plain")

    def _show(self, verdict: str, picture: Path | None, tone: str) -> None:
        set_tone(self.verdict, verdict, tone)
        self.verdict.setVisible(bool(verdict))
        self._report_file = picture
        self._enlarge.setEnabled(bool(picture and picture.exists()))
        self._reading = Job(lambda **_: picture and flatten(read_picture(picture))).start()

    def _use(self) -> None:
        if model := self._selected():
            make_current(self._workspace.rig, model.path)
            self._workspace.aiming.load()
            self._list_models()
