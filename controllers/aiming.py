"""From the operator's goal to a reaching arm, with the slow steps kept off the caller's thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

import cv2
import numpy as np

from shapepilot.controllers.jobs import LOADING_LIBRARIES, Job, explain
from shapepilot.controllers.manual import Manual
from shapepilot.controllers.pilot import IDLE, MANUAL, Pilot
from shapepilot.controllers.shape.store import current_model
from shapepilot.controllers.teleop.goals import Goal, Programme, Zone
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.models.errors import DataError

if TYPE_CHECKING:
    from shapepilot.controllers.shape.methods import Controller, Target
    from shapepilot.controllers.teleop.playing import Player
    from shapepilot.controllers.teleop.resolving import Resolver
    from shapepilot.models.shape.roadmap import KeepOut

log = logging.getLogger(__name__)

DEFAULT_HOLD_S = 2.0
ZONES_PAINTED = "Keep-out zones are painted, and only reaching can avoid them: clear them under Control first."


class Aiming:
    """If there is no `controller`, it is `loading`, or `untrained` says why."""

    def __init__(self, pilot: Pilot) -> None:
        self.pilot = pilot
        self.controller: Controller | None = None
        self.resolver: Resolver | None = None
        self.target: Target | None = None
        self.ghost: Target | None = None  # the target, or what it would be if the hand let go now
        self.loading = False
        self.untrained = ""
        self.unreadable = ""  # why the last goal gave no target
        self.zone_problem = ""  # why the zones allow no run to start
        self.gain: float | None = pilot.rig.settings.control.filter_gain
        self._player: Player | None = None
        self._run: Job | None = None
        self._goal: Goal | None = None
        self._near: np.ndarray | None = None  # the state that the next target carries on from
        self._zones: tuple[Zone, ...] = ()
        self._keep_out: KeepOut | None = None
        self._turn = threading.RLock()
        self._worker = ThreadPoolExecutor(1, "aiming")
        self.load()

    @property
    def player(self) -> "Player | None":
        """The policy, while it is running."""
        return self._player if self.pilot.policy is self._player else None

    @property
    def reaching(self) -> bool:
        return self.player is not None

    @property
    def arm(self) -> np.ndarray | None:
        """The arm's discs: as seen while reaching, and otherwise as the model expects them."""
        player, resolver = self.player, self.resolver
        if player and player.local and player.local.discs is not None:
            return player.local.discs
        return resolver.shape_under(self.pilot.command) if resolver and resolver.takes_terms else None

    def load(self, method: str | None = None) -> None:
        """Take up the rig's current model, or its current one for `method`. A run names one model, so it ends."""
        self.loading = True
        self._later(lambda: self._load(method))

    def aim(self, goal: Goal | np.ndarray | None, start: bool = False) -> None:
        """Make a goal or a picture the target. With `start`, a simulated arm sets off; a real one never does."""
        with self._turn:
            self._goal = wanted = Goal(picture=goal) if isinstance(goal, np.ndarray) else goal
        self._later(lambda: self._read(wanted, start))

    def preview(self, goal: Goal | None, follow: bool = False) -> None:
        """Find the ghost of an unfinished goal, here and now. With `follow`, it is the target too."""
        resolver, ghost = self.resolver, None
        if goal and resolver and resolver.takes_terms:
            with suppress(RigError):  # a stroke that is not yet a shape
                ghost = resolver.target(goal, self._keep_out, self._near, moving=True)
        with self._turn:
            self.ghost = ghost
            if ghost:
                self._near = ghost.state
            if ghost and follow:
                self._goal, self.target, self.unreadable = goal, ghost, ""
                self._pursue(ghost, start=True)

    def take_hold(self) -> None:
        """Let the next goal carry on from the shape that the arm has now."""
        player = self.player
        self._near = player.local.state if player and player.local and player.local.discs is not None else None
        if self._near is None and self.controller:
            self._near = self.controller.scale.share(self.pilot.command)

    def set_zones(self, zones: tuple[Zone, ...]) -> None:
        with self._turn:
            if zones == self._zones:
                return
            self._zones, self.zone_problem = zones, "Working out the keep-out zones."
        self.pilot.forbid_blind_runs(ZONES_PAINTED if zones else "")
        self._later(self._fence)

    def set_gain(self, gain: float) -> None:
        self.gain = gain
        if self._player:
            self._player.gain = gain

    def start(self) -> None:
        with self._turn:
            if self.target and (player := self._new_player()):
                player.aim(self.target)
                self._launch(player)

    def move_by_hand(self, channel: int, value: float) -> None:
        """Set one channel, and hold the others where they are."""
        with self._turn:
            if not isinstance(manual := self.pilot.policy, Manual):
                player = self._new_player()
                manual = Manual(self.pilot.command, player.details if player else None)
                self.pilot.start(manual)
            manual.set(channel, value)

    def play(self, programme: Programme) -> None:
        """Go through a sequence within the zones that are set, then come to rest. A stop meanwhile cancels it."""
        stops = self.pilot.stops
        self._later(lambda: self._play(programme, stops))

    def rest(self) -> None:
        """End the run: round the zones, if there are any."""
        if (player := self.player) and self._zones:
            self._later(player.come_home)  # behind any zone that is still being worked out
        else:
            self.pilot.finish()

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
        self.loading, player = True, self.player
        resume = player is not None and not player.homing and not player.playing
        if player and self._run and player.keep_out:
            player.come_home()
            self._run.ended.wait()
        elif player:
            self.pilot.finish()
        self.controller = self.resolver = self.target = self.ghost = self._near = self._keep_out = None
        try:
            controller = (resolver := _load_resolver(self.pilot.rig, method)).controller
        except Exception as error:
            self.untrained = explain(error)
        else:
            self.gain = self.pilot.rig.settings.control.filter_gain or controller.filter_gain
            self.resolver, self.controller, self.untrained = resolver, controller, ""
            log.info("Loaded the model %s (%s).", controller.name, controller.method)
        finally:
            self.loading = False
        self._fence()
        self._read(self._goal, resume)

    def _fence(self) -> None:
        resolver, zones = self.resolver, self._zones
        if resolver is None:
            return
        from shapepilot.controllers.teleop.resolving import RESTS_IN_A_ZONE

        try:
            keep_out = resolver.keep_out(zones)
            problem = "" if resolver.rests_clear(keep_out) else RESTS_IN_A_ZONE
        except Exception as error:
            keep_out, problem = None, explain(error)
            if self.reaching:
                log.error("%s", problem)
                self.pilot.finish()
        with self._turn:
            changed, self._keep_out, player = keep_out is not self._keep_out, keep_out, self.player
            if zones is self._zones:
                self.zone_problem = problem
            if player:
                player.keep_out = keep_out
        if changed and self._goal and not (player and (player.playing or player.homing)):
            self._read(self._goal, False)

    def _read(self, goal: Goal | None, start: bool) -> None:
        if self.resolver is None or goal is not self._goal:  # a newer goal is waiting
            return
        try:
            target, problem = None if goal is None else self.resolver.target(goal, self._keep_out, self._near), ""
        except Exception as error:
            target, problem = None, explain(error)
        with self._turn:
            if goal is not self._goal:
                return
            self.target, self.ghost, self.unreadable = target, target, problem
            self._near = target.state if target else None
            if target:
                self._pursue(target, start)
            elif goal is None and self.reaching:
                self.rest()

    def _pursue(self, target: "Target", start: bool) -> None:
        if player := self.player:
            player.aim(target)
        elif start and self.pilot.simulated and self.pilot.armed and self.pilot.activity in (IDLE, MANUAL):
            self.start()

    def _play(self, programme: Programme, stops: int) -> None:
        from shapepilot.controllers.teleop.playing import legs_of, repeated

        if self.resolver is None:
            return
        legs = legs_of(programme, "The sequence", self.resolver, self._keep_out, DEFAULT_HOLD_S)
        with self._turn:
            if self.zone_problem:
                raise RigError(self.zone_problem)
            running = self.player
            if self.pilot.stops != stops or (running and running.homing):
                return
            if player := running or self._new_player():
                player.play(repeated(legs, programme.repeat))
                if not running:
                    self._launch(player)

    def _new_player(self) -> "Player | None":
        from shapepilot.controllers.teleop.playing import Player

        if self.controller is None or self.zone_problem or (self._zones and self._keep_out is None):
            return None
        player = Player(self.pilot.rig, self.controller, self._keep_out)
        player.gain = self.gain or player.gain
        return player

    def _launch(self, player: "Player") -> None:
        self._player = player
        self._run = self.pilot.start(player)


def _load_resolver(rig: Rig, method: str | None) -> "Resolver":
    if current_model(rig, method) is None:
        wanted = f"model for {method}" if method else "model"
        raise RigError(f"This rig has no {wanted} yet: go to Babble, and then train one under Train.")
    with LOADING_LIBRARIES:
        from shapepilot.controllers.shape.methods import load_controller
        from shapepilot.controllers.teleop.resolving import Resolver

        resolver = Resolver(load_controller(rig, method))
        resolver.prepare()
        _rehearse(resolver.controller)
    return resolver


def _rehearse(controller: "Controller") -> None:
    """Read a stroke, so that the operator's first one does not wait for libraries and kernels to load."""
    height, width = controller.template.shape[:2]
    stroke = np.zeros((height, width, 4), np.uint8)
    base = round(controller.base_px[0]), round(controller.base_px[1])
    cv2.line(stroke, base, (width // 2, height // 2), (0, 0, 0, 255), max(2, round(controller.arm_width_px)))
    with suppress(RigError, DataError):
        controller.read_target(stroke)
