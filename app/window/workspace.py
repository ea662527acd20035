"""What the pages of one open rig share."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2

from shapepilot.controllers.aiming import Aiming
from shapepilot.controllers.export.series import Units
from shapepilot.controllers.jobs import Job
from shapepilot.controllers.library import Library
from shapepilot.controllers.pilot import CLOSING_S, Pilot
from shapepilot.hardware.plant import simulator_class
from shapepilot.hardware.rig import Rig

log = logging.getLogger(__name__)

_DOING = {"babble": "babbling", "reach": "reaching", "manual": "moving by hand", "bench": "running the benchmark"}


class Workspace:
    def __init__(self, rig: Rig) -> None:
        cv2.setNumThreads(1)  # the pictures are small, and idle helpers would spin on the core that training needs
        self.rig = rig
        self.units = Units.of(rig.settings.model_dump())
        if rig.settings.simulator:
            with suppress(Exception):  # the pilot meets the same failure, and reports it
                simulator_class(rig.settings.simulator.name)  # imported here, and not beside the model's libraries
        self.pilot = Pilot(rig)
        self.aiming = Aiming(self.pilot)
        self.library = Library(rig)
        self._jobs: dict[Job, tuple[Callable[[Any], object] | None, str]] = {}
        self._listed_runs = -1

    @property
    def doing(self) -> str:
        return _DOING.get(self.pilot.activity, self.pilot.activity)

    @property
    def chores(self) -> list[str]:
        """The long work that is going on, whichever page is in sight."""
        return [f"{chore}…" for _, chore in self._jobs.values() if chore]

    def unready(self, blind: bool = False) -> str:
        """What the arm is waiting for before a new run may take it. A `blind` run cannot avoid keep-out zones."""
        if self.pilot.connecting:
            return "Waiting for the rig to connect."
        if not self.pilot.armed:
            return "Press Arm, at the top, to let the arm move."
        if self.pilot.activity in ("babble", "bench"):  # a short run is simply replaced
            return f"The arm is {self.doing}: let it finish, or cancel it."
        return self.pilot.forbidden if blind else ""

    def background(self, work: Callable[..., Any], then: Callable[[Any], object] | None = None, chore: str = "") -> Job:
        """Start work that is cancelled if the rig is closed. `then` gets its result, whichever page is in sight."""
        job = Job(work).start()
        self._jobs[job] = then, chore
        return job

    def refresh(self) -> None:
        for job in [job for job in self._jobs if job.ended.is_set()]:
            if (then := self._jobs.pop(job)[0]) and job.result is not None:
                then(job.result)
            if job.problem and not job.stop.is_set():
                log.error("%s", job.problem)
        if self.pilot.runs != self._listed_runs:
            self._listed_runs = self.pilot.runs
            self.library.rescan_soon()

    def close(self) -> None:
        self.pilot.stop()
        for job in self._jobs:
            job.stop.set()
        self.aiming.close()
        for job in self._jobs:  # cancelled training still saves its model, for which the rig must be held
            job.ended.wait(3 * CLOSING_S)
        self.pilot.close()
