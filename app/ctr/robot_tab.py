"""The Robot tab: open or save a robot file, calibrate it, and train a planner for it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

from shapepilot.app.ctr.fields import TABLES, Part
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.inputs import Number
from shapepilot.app.window.progress import JobControls
from shapepilot.app.window.widgets import STRETCH, button, label, row, set_name, tool
from shapepilot.controllers.ctr import robot_jobs
from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.controllers.jobs import Job
from shapepilot.hardware.files import dated_path, write_atomically
from shapepilot.models.ctr.model_file import load_model
from shapepilot.models.ctr.robot import Robot, load_robot

if TYPE_CHECKING:
    from shapepilot.models.ctr.calibration import Calibration

log = logging.getLogger(__name__)

_ROBOTS = "Robot files (*.toml)"


class RobotTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.calibration: Calibration | None = None
        self._measurements: Path | None = None
        self._subjects: dict[JobControls, Robot] = {}  # the robot that each job began with
        self.about = label(role="muted", wrap=True)
        self._file = button("Load measured poses…", "file-table-outline", self._choose_measurements)
        self.calibrate = JobControls("Calibrate", self._begin_calibration, self._end_calibration)
        self.minutes = Number(1, 0.05, 24 * 60, " min", 2)
        self.train = JobControls("Train", self._begin_training, self._end_training)
        files = row(
            button("Open…", "", lambda: self._choose("Open a robot", "", self.open_robot, _ROBOTS)),
            button("Save…", "", lambda: self._choose("Save the robot", "robot.toml", self.save_robot, _ROBOTS)),
            shipped := button("Benchmark", "", lambda: session.refit(benchmark_robot())),
            gap=4,
        )
        shipped.setToolTip("Go back to the benchmark robot, which shapepilot ships")
        opener = tool("folder-open-outline", "Open a trained planner", self._choose_model)
        self.lay_out(
            self.about,
            files,
            STRETCH,
            label("Calibration", "title"),
            self._file,
            self.calibrate,
            STRETCH,
            row(label("Planner", "title"), STRETCH, opener),
            row(label("Time limit", "muted"), self.minutes),
            self.train,
            STRETCH,
        )

    def show_state(self) -> None:
        scene, planner = self.session.scene, self.session.equipment.planner
        proposer = "its own planner" if scene.model else "the shipped planner" if planner.model else "stored shapes"
        state = ", calibrated" if scene.robot.residual else ""
        self.about.setText(
            f"{scene.robot.name or 'Unnamed'}: {len(scene.robot.tubes)} tubes{state}. Candidates come from {proposer}."
        )

    def follow_jobs(self) -> None:
        """Called also while another tab is in sight."""
        for controls, stage in ((self.calibrate, "Fitting and cross-validating"), (self.train, "Training")):
            if controls.job and controls.job.reports:
                controls.show_progress(controls.job.reports[-1][0], stage)
        self.calibrate.refresh("" if self._measurements else "Load about a hundred joints with their measured tips.")
        self.train.refresh()

    def shut_down(self) -> None:
        for controls in (self.calibrate, self.train):
            if controls.job:
                controls.job.stop.set()

    def open_robot(self, path: Path) -> None:
        self.session.in_background(lambda: load_robot(path), self.session.refit)

    def save_robot(self, path: Path) -> None:
        robot = self.session.scene.robot
        self.session.in_background(
            lambda: write_atomically(path, robot.to_toml()), lambda _: log.info("Wrote %s.", path)
        )

    def open_model(self, path: Path) -> None:
        self.session.in_background(
            lambda: load_model(path), lambda model: self.session.refit(self.session.scene.robot, model)
        )

    def use_measurements(self, path: Path) -> None:
        self._measurements = path
        set_name(self._file, path.name)

    def _choose(self, title: str, name: str, then: Callable[[Path], None], kinds: str) -> None:
        choose_path(self, title, self.beside_scene(name), then, kinds, save=bool(name))

    def _choose_measurements(self) -> None:
        self._choose("Load measured poses", "", self.use_measurements, TABLES)

    def _choose_model(self) -> None:
        self._choose("Open a trained planner", "", self.open_model, "Models (*.safetensors)")

    def _begin_calibration(self) -> Job:
        assert self._measurements
        self._subjects[self.calibrate] = self.session.scene.robot
        return robot_jobs.calibrating(self.session.scene.robot, self._measurements)

    def _end_calibration(self, job: Job) -> None:
        if not (found := job.result) or self._overtaken(self.calibrate):
            return
        self.calibration = found
        self.session.refit(found.robot)
        before, after = found.nominal_errors_mm.mean(), found.errors_mm.mean()
        left_out = f" {found.outliers.sum()} outliers were left out." if found.outliers.any() else ""
        self.calibrate.note.setText(
            f"Mean error on unseen poses: {after:.2f} mm, from {before:.2f}."
            f"{left_out} Positions are now the tracker's. Save the robot to keep this."
        )

    def _begin_training(self) -> Job:
        self._subjects[self.train] = self.session.scene.robot
        self._model_file = dated_path(user_data_path("shapepilot") / "ctr", "planner", ".safetensors")
        return robot_jobs.training(self.session.scene.robot, self.minutes.value(), self._model_file)

    def _end_training(self, job: Job) -> None:
        if not job.result:
            return
        log.info("The trained planner is in %s.", self._model_file)
        if not job.result.record["finished"]:
            self.train.note.setText("Cancelled. The planner is as it was; the log says where the part-trained one is.")
        elif not self._overtaken(self.train):
            self.session.refit(self.session.scene.robot, job.result)
            self.train.note.setText("Trained, and in use. It is saved with the scene.")

    def _overtaken(self, controls: JobControls) -> bool:
        if overtaken := self._subjects[controls] != self.session.scene.robot:
            controls.note.setText("The robot changed meanwhile, so the result is not used: start again.")
        return overtaken
