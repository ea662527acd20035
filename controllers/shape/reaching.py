"""The policy that brings the arm to a target, by any method, through the paper's low-pass filter."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.controllers.shape.local_ik import LocalIk
from shapepilot.controllers.shape.steering import LocalSteering
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape import ik
from shapepilot.models.shape.discs import silhouette
from shapepilot.models.shape.measures import otsu_error
from shapepilot.models.shape.roadmap import KeepOut
from shapepilot.models.shape.zones import INSIDE_PX

log = logging.getLogger(__name__)

OUT_OF_REACH = "That shape is out of reach, so the arm takes the nearest one that it can."
STOPPED_SHORT = "No way to that target keeps clear of the keep-out zones, so the arm stops short."
STALLED = "The arm has stopped short of the target: check that nothing holds it back and that no channel is weak."
IN_A_ZONE = "The arm is inside a keep-out zone, and is leaving it if it can."
GOING_HOME = "Going round the keep-out zones to rest."
NO_WAY_HOME = "No way to rest was found that keeps clear of the keep-out zones, so the arm was vented all the same."
ARRIVED_PX = 0.4
LINGER_S = 0.5
HOMING_S = 20.0  # an arm that was asked to rest is never held under pressure for longer


class Reach:
    """Ends only after `come_home`. The target, the gain and `keep_out` may be changed from any thread."""

    def __init__(self, rig: Rig, controller: Controller, keep_out: KeepOut | None = None) -> None:
        self.details: dict[str, Any] = {
            "kind": "reach",
            "model": controller.name,
            "method": controller.method,
            "pale_arm": controller.pale_arm,
        }
        self.gain = rig.settings.control.filter_gain or controller.filter_gain
        self._controller, self._steering = controller, controller.begin()
        self.local = self._steering if isinstance(self._steering, LocalSteering) else None
        self.keep_out, self.homing = keep_out, False
        self.target: Target | None = None
        self._fenced: tuple[Target, Target] | None = None  # the last target, without the zones and with them
        self._home: tuple[Target, float] | None = None  # and when the arm set off for it
        self._near_home_s = 0.0
        self._pictured: tuple[Target, np.ndarray] | None = None

    @property
    def arrived(self) -> bool:
        """Whether the arm is as near its target as it will get. Only local IK can tell."""
        return self.local is not None and self.local.remaining_px < ARRIVED_PX

    def aim(self, target: Target) -> None:
        self.target = target

    def come_home(self) -> None:
        """End the run, once the arm can fall back to rest without crossing a keep-out zone."""
        self.homing = True

    def decide(self, observation: Observation) -> Decision | None:
        target, scale, command = self.target, self._controller.scale, observation.command
        if observation.view.shape != self._controller.template.shape:
            raise RigError(
                "The model was trained on a picture of other proportions: put the camera's size back, "
                "or babble and train again."
            )
        if self.homing and (target := self._way_home(observation.time_s)) is None:
            return None
        target = target and self._within_zones(target)
        gain = self.gain
        if self.local and target and target.keep_out:
            # A filtered command is not the one that was checked against the zones, so the gain sets the pace instead.
            self.local.pace, gain = min(1.0, gain / self._controller.filter_gain), 1.0
        wanted = self._steering.step(replace(observation, command=scale.share(command)), target)
        filtered = command + gain * (scale.command(wanted.command) - command)
        if target is None:
            return Decision(filtered, status=wanted.status)
        measures = {"otsu_error": otsu_error(target.picture, observation.view), **wanted.measures}
        return Decision(filtered, measures, wanted.status or self._status(target, measures), self._shown(target))

    def _shown(self, target: Target) -> np.ndarray:
        """The picture that is recorded: the target, and its zones half as strong."""
        if target.keep_out is None:
            return target.picture
        if self._pictured is None or self._pictured[0] is not target:
            picture, cover = target.picture.copy(), target.keep_out.zones.cover
            picture[cover] = (picture[cover] + self._controller.scene.colour) / 2
            self._pictured = target, picture
        return self._pictured[1]

    def _status(self, target: Target, measures: dict[str, float]) -> str:
        if measures.get("clearance_px", 0.0) < -INSIDE_PX:
            return IN_A_ZONE
        if self.homing:
            return GOING_HOME
        if self.local and self.local.blocked:
            return STOPPED_SHORT
        if not target.reachable:
            return OUT_OF_REACH
        return STALLED if self.local and self.local.stalled else ""

    def _within_zones(self, target: Target) -> Target:
        keep_out = self.keep_out
        if keep_out is None:
            return target
        if self.local is None:
            raise RigError(f"The {self._controller.method} method cannot avoid keep-out zones: use local-ik.")
        if self._fenced is None or self._fenced[0] is not target or self._fenced[1].keep_out is not keep_out:
            self._fenced = target, replace(target, keep_out=keep_out)
        return self._fenced[1]

    def _way_home(self, time_s: float) -> Target | None:
        """The shape to vent from, as a target, or None when it is time to vent."""
        controller, local, keep_out = self._controller, self.local, self.keep_out
        if not (keep_out and local and isinstance(controller, LocalIk)):
            return None
        if local.may_vent(keep_out):
            return None
        if self._home is None:
            state = keep_out.doorstep(controller.rest)
            discs = controller.model.self_model.shapes(state[None])[0][0]
            picture = controller.painted(silhouette(discs, controller.template.shape))
            self._home = Target(picture, [ik.MatchDiscs(discs, ik.LINE_AND_WIDTH)], discs, state, discs), time_s
            self._near_home_s = time_s
            return self._home[0]
        # The last of the way is mostly a loss of pressure, which shows little and is slow.
        self._near_home_s = self._near_home_s if self.arrived else time_s
        if time_s - self._near_home_s > LINGER_S or time_s - self._home[1] > HOMING_S:
            if not local.may_vent(keep_out, surely=False):
                log.warning(NO_WAY_HOME)
            return None
        return self._home[0]


def check_seconds(rig: Rig, seconds: float) -> None:
    if not rig.period_s <= seconds < float("inf"):
        raise RigError(f"A target cannot be given {seconds:g} s: give at least one tick, {rig.period_s:g} s.")


class ReachInTurn(Reach):
    """Gives each target `seconds`, then ends. `index` is the current target's."""

    def __init__(self, rig: Rig, controller: Controller, targets: Sequence[Target], seconds: float) -> None:
        super().__init__(rig, controller)
        check_seconds(rig, seconds)
        self._targets, self._seconds = targets, seconds
        self.index = 0

    def decide(self, observation: Observation) -> Decision | None:
        self.index = int(observation.time_s / self._seconds + 1e-9)
        if self.index >= len(self._targets):
            return None
        self.aim(self._targets[self.index])
        return super().decide(observation)
