"""From the operator's picture to a reaching arm, with the slow steps kept off the caller's thread."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
import numpy as np

from shapepilot.controllers.jobs import explain
from shapepilot.controllers.pilot import IDLE, Pilot
from shapepilot.controllers.shape.store import current_model
from shapepilot.hardware.errors import RigError
from shapepilot.models.errors import DataError

if TYPE_CHECKING:
    from shapepilot.controllers.shape.methods import Controller, Target
    from shapepilot.controllers.shape.reaching import Reach

log = logging.getLogger(__name__)


class Aiming:
    """If there is no `controller`, it is `loading`, or `untrained` says why."""

    def __init__(self, pilot: Pilot) -> None:
        self.pilot = pilot
        self.controller: Controller | None = None
        self.target: Target | None = None
        self.loading = False
        self.untrained = ""
        self.unreadable = ""  # why the last picture gave no target
        self.gain: float | None = pilot.rig.settings.control.filter_gain
        self._reach: Reach | None = None
        self._picture: np.ndarray | None = None
        self._worker = ThreadPoolExecutor(1, "aiming")
        self.load()

    @property
    def reaching(self) -> bool:
        return self._reach is not None and self.pilot.policy is self._reach

    def load(self, method: str | None = None) -> None:
        """Take up the rig's current model, or its current one for `method`. A run names one model, so it ends."""
        self.loading = True
        self._later(lambda: self._load(method))

    def aim(self, picture: np.ndarray | None, start: bool = False) -> None:
        """Make `picture` the target. With `start`, a simulated arm sets off by itself; a real one never does."""
        self._picture = picture
        self._later(lambda: self._read(picture, start))

    def set_gain(self, gain: float) -> None:
        self.gain = gain
        if self._reach:
            self._reach.gain = gain

    def start(self) -> None:
        from shapepilot.controllers.shape.reaching import Reach

        controller, target = self.controller, self.target
        if controller and target:
            reach = Reach(self.pilot.rig, controller)
            reach.aim(target)
            if self.gain:
                reach.gain = self.gain
            self._reach = reach
            self.pilot.start(reach)

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _later(self, step: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                step()
            except Exception as error:
                log.error("%s", explain(error))

        self._worker.submit(guarded)

    def _load(self, method: str | None) -> None:
        self.loading, resume = True, self.reaching
        if resume:
            self.pilot.finish()
        self.controller = self.target = None
        try:
            from shapepilot.controllers.shape.methods import load_controller  # numba takes a while

            if current_model(self.pilot.rig, method) is None:
                wanted = f"model for {method}" if method else "model"
                raise RigError(f"This rig has no {wanted} yet: go to Babble, and then train one under Train.")
            controller = load_controller(self.pilot.rig, method)
        except Exception as error:
            self.untrained = explain(error)
        else:
            self.gain = self.pilot.rig.settings.control.filter_gain or controller.filter_gain
            self.controller, self.untrained = controller, ""
            log.info("Loaded the model %s (%s).", controller.name, controller.method)
            _rehearse(controller)
        finally:
            self.loading = False
        self._read(self._picture, resume)

    def _read(self, picture: np.ndarray | None, start: bool) -> None:
        if self.controller is None or picture is not self._picture:  # a newer picture is waiting
            return
        try:
            self.target, self.unreadable = None if picture is None else self.controller.read_target(picture), ""
        except Exception as error:
            self.target, self.unreadable = None, explain(error)
        if self._reach and self.reaching:
            if self.target:
                self._reach.aim(self.target)
            elif picture is None:
                self.pilot.finish()
        elif start and self.pilot.simulated and self.pilot.armed and self.pilot.activity in (IDLE, "manual"):
            self.start()


def _rehearse(controller: "Controller") -> None:
    """Read a stroke, so that the operator's first one does not wait for libraries and kernels to load."""
    height, width = controller.template.shape[:2]
    stroke = np.zeros((height, width, 4), np.uint8)
    base = round(controller.base_px[0]), round(controller.base_px[1])
    cv2.line(stroke, base, (width // 2, height // 2), (0, 0, 0, 255), max(2, round(controller.arm_width_px)))
    with suppress(RigError, DataError):
        controller.read_target(stroke)
