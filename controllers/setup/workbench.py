"""The devices that set-up has open. One job at a time uses them, and a new job ends the one before."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from shapepilot.controllers.jobs import Job, Progress
from shapepilot.controllers.setup.nudging import nudge
from shapepilot.controllers.setup.voltage import greeted, hold_code, store_limits
from shapepilot.hardware.cameras import Feed
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.firmware import copy_sketch, flash
from shapepilot.hardware.real_plant import RealPlant
from shapepilot.hardware.rig import Rig
from shapepilot.hardware.settings import Camera, Valves
from shapepilot.hardware.valves.port import Port, find_port

PREVIEW_STALE_S = 3.0
CLOSING_S = 15.0


class Workbench:
    """No call waits but `release`. A job's `result` is a sentence, unless its method says otherwise."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._worker = ThreadPoolExecutor(1, "set-up")
        self._jobs: list[Job] = []
        self._feeds: dict[Camera, Feed | str] = {}  # a camera that would not open has its message
        self._wanted: list[Camera] = []
        self._plant: RealPlant | None = None

    def preview(self, cameras: list[Camera]) -> Job:
        """Keep just these cameras open. Those that have failed are tried again."""
        self._wanted = cameras
        return self._submit(lambda **_: self._open_wanted())

    def picture(self, camera: Camera) -> np.ndarray | str:
        """The newest frame, or why there is none."""
        plant = self._plant
        feed = plant.camera if plant else self._feeds.get(camera, "Opening the camera…")
        try:
            return feed if isinstance(feed, str) else feed.newest().image
        except RigError as error:
            return str(error)

    def check_port(self, valves: Valves, channels: int) -> Job:
        def work(**_: Any) -> str:
            if valves.driver == "line":
                with closing(Port(valves)) as port:
                    return f"The port {port.name} opens."
            with greeted(valves) as board:
                board.arm(channels)
                board.disarm()
            return f"The firmware answers, and all {channels} DACs are there and will power up at zero."

        return self._submit(work)

    def flash(self, valves: Valves) -> Job:
        def work(**_: Any) -> str:
            with tempfile.TemporaryDirectory() as scratch:
                flash(copy_sketch(Path(scratch)), find_port(valves))
            return "The firmware is on the board."

        return self._submit(work)

    def hold(self, valves: Valves, channels: int, code: int) -> Job:
        """The job reports once, when the outputs have reached `code`."""

        def work(progress: Progress, stop: threading.Event) -> str:
            hold_code(valves, channels, code, stop, progress)
            return "The outputs are at zero."

        return self._submit(work)

    def store_limits(self, rig: Rig) -> Job:
        return self._submit(lambda **_: store_limits(rig))

    def nudge(self, rig: Rig, channels: list[int]) -> Job:
        """Arms the valves for as long as it takes. The result is each channel's delay."""

        def work(progress: Progress, stop: threading.Event) -> dict[int, float | None]:
            self._close_feeds(keep=[])
            try:
                with closing(RealPlant(rig)) as plant:
                    self._plant = plant
                    plant.arm()
                    delays_s = nudge(rig, plant, channels, stop)
                    return delays_s if plant.shows_arm else {}
            finally:
                self._plant = None
                self._open_wanted()

        return self._submit(work)

    def stop(self) -> None:
        for job in self._jobs:
            job.stop.set()
        if plant := self._plant:
            plant.disarm()

    def release(self) -> None:
        """End at rest, with every device let go."""
        self.preview([]).ended.wait(CLOSING_S)

    def _submit(self, work: Callable[..., Any]) -> Job:
        self.stop()
        job = Job(work)
        self._jobs = [each for each in self._jobs if not each.ended.is_set()] + [job]
        self._worker.submit(job.run)
        return job

    def _open_wanted(self) -> None:
        self._close_feeds(keep=[each for each in self._wanted if not isinstance(self.picture(each), str)])
        for camera in self._wanted:
            if camera not in self._feeds and camera in self._wanted:  # the wish may change while one is opening
                try:
                    self._feeds[camera] = Feed(camera, self._folder, PREVIEW_STALE_S)
                except RigError as error:
                    self._feeds[camera] = str(error)

    def _close_feeds(self, keep: list[Camera]) -> None:
        for camera in set(self._feeds) - set(keep):
            if isinstance(feed := self._feeds.pop(camera), Feed):
                feed.close()
