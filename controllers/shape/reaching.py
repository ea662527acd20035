"""The policy that brings the arm to a target, by any method, through the paper's low-pass filter."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape.measures import otsu_error

OUT_OF_REACH = "That shape is out of reach, so the arm takes the nearest one that it can."


class Reach:
    """Never ends by itself. The target and the gain may be changed from any thread."""

    def __init__(self, rig: Rig, controller: Controller) -> None:
        self.details: dict[str, Any] = {
            "kind": "reach",
            "model": controller.name,
            "method": controller.method,
            "pale_arm": controller.pale_arm,
        }
        self.gain = rig.settings.control.filter_gain or controller.filter_gain
        self._controller, self._steering = controller, controller.begin()
        self._target: Target | None = None

    def aim(self, target: Target) -> None:
        self._target = target

    def decide(self, observation: Observation) -> Decision | None:
        target, scale, command = self._target, self._controller.scale, observation.command
        if observation.view.shape != self._controller.template.shape:
            raise RigError(
                "The model was trained on a picture of other proportions: put the camera's size back, "
                "or babble and train again."
            )
        wanted = self._steering.step(replace(observation, command=scale.share(command)), target)
        filtered = command + self.gain * (scale.command(wanted.command) - command)
        if target is None:
            return Decision(filtered, status=wanted.status)
        measures = {"otsu_error": otsu_error(target.picture, observation.view), **wanted.measures}
        return Decision(filtered, measures, wanted.status or ("" if target.reachable else OUT_OF_REACH), target.picture)


class ReachInTurn(Reach):
    """Gives each target `seconds`, then ends. `index` is the current target's."""

    def __init__(self, rig: Rig, controller: Controller, targets: Sequence[Target], seconds: float) -> None:
        super().__init__(rig, controller)
        if not rig.period_s <= seconds < float("inf"):
            raise RigError(f"A target cannot be given {seconds:g} s: give at least one tick, {rig.period_s:g} s.")
        self._targets, self._seconds = targets, seconds
        self.index = 0

    def decide(self, observation: Observation) -> Decision | None:
        self.index = int(observation.time_s / self._seconds + 1e-9)
        if self.index >= len(self._targets):
            return None
        self.aim(self._targets[self.index])
        return super().decide(observation)
