"""What the planner panel shows, and the background work that keeps it true. It knows no Qt."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shapepilot.controllers.ctr.choices import Choices, Rank, choose, scatter_mm
from shapepilot.controllers.ctr.lanes import Lanes
from shapepilot.controllers.ctr.paper_planner import PaperPlanner
from shapepilot.controllers.ctr.paths import follow
from shapepilot.controllers.ctr.planner import Planner, complete
from shapepilot.controllers.ctr.robot_jobs import read_surface_aside
from shapepilot.controllers.ctr.scene import MAX_OBSTACLES, Scene
from shapepilot.controllers.ctr.scene_file import load_scene, save_scene
from shapepilot.controllers.ctr.sweep import Incident, first_incident
from shapepilot.controllers.ctr.trajectory import Trajectory
from shapepilot.controllers.jobs import Cancelled
from shapepilot.hardware.files import dated_path
from shapepilot.models.ctr import distances
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import TrainedModel
from shapepilot.models.ctr.obstacles import Mesh, looks_like_metres
from shapepilot.models.ctr.raster import fill_triangles
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.surface import Surface
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.errors import DataError

log = logging.getLogger(__name__)

_WORKSPACE_TIPS = 12_000
_DRAG_CANDIDATES = 6
_SAMPLES = 64
_UNDOS = 100
_PLANNING = ("target", "move", "path")


class Equipment:
    """What depends on the robot and its model alone."""

    def __init__(self, scene: Scene) -> None:
        self.robot, self.model = scene.robot, scene.model
        self.planner = Planner(scene.robot, scene.model)
        self.mechanics = Mechanics(scene.robot, threads=1)
        limits = self.limits = self.mechanics.limits
        joints = limits.sample(_WORKSPACE_TIPS, np.random.default_rng(0), on_limits=0.15)  # which fills the rim
        self.tips = self.mechanics.frames(joints)[:, 0, :3, 3]

    @cached_property
    def paper(self) -> PaperPlanner:
        return PaperPlanner(self.robot)


@dataclass(frozen=True)
class Answer:
    choices: Choices
    scatter_mm: np.ndarray
    objection: str  # what is wrong with the target itself
    paper: bool
    hasty: bool


class Session:
    """Call it from one thread, and `poll` often. An edit that is refused raises `DataError` and changes nothing.

    Making one takes a moment, and half a minute the first time, while the solver is compiled.
    """

    def __init__(self, scene: Scene | None = None) -> None:
        scene = scene or Scene()
        self.version = 0  # grows whenever anything that is shown changes
        self.file: Path | None = None
        self.answer: Answer | None = None
        self.picked: int | None = None
        self.incident: Incident | None = None  # on the straight move to the picked solution
        self.trajectory: Trajectory | None = None
        self.jumps = 0  # grows when the joints change with no move to animate
        self.paper = False
        self._history: list[Scene] = []
        self.dragging = False
        self._lanes = Lanes(*_PLANNING, "files")
        self._abandon_path = threading.Event()
        self._adopt((scene, Equipment(scene)))
        self.poll(wait=True)
        self._stored = self.scene  # as it was last opened or saved

    def busy(self, lane: str = "") -> bool:
        return self._lanes.busy(lane)

    def poll(self, wait: bool = False) -> None:
        """Take in finished work, or `wait` for it all. Its failures are logged as errors."""
        if self._lanes.poll(wait):
            self.version += 1

    def close(self) -> None:
        """A file that is being saved is still finished."""
        self._abandon_path.set()
        self._lanes.drop(*_PLANNING)
        self._lanes.close()

    def keep_unsaved(self, folder: Path) -> None:
        """Save the scene in `folder` if it holds a robot, a model, obstacles or a path that no file does."""
        parts = ("robot", "model", "obstacles", "path")
        if any(getattr(self.scene, part) is not getattr(self._stored, part) for part in parts):
            save_scene(replace(self.scene, joints=self.joints), dated_path(folder, "unsaved", ".toml"))

    def change(self, *, insist: bool = False, **fields: Any) -> None:
        """Edit the scene's obstacles, margin, rank, target or path. Unless told to `insist`, it buries no target."""
        before, after = self.scene, replace(self.scene, **fields)
        if len(after.obstacles) > MAX_OBSTACLES:
            raise DataError(f"A scene holds up to {MAX_OBSTACLES:,} obstacles: remove some.")
        if not insist and (buried := self._buried(after)) and not self._buried(before):
            raise DataError(f"The scene is left as it was: with that change, the target {buried}.")
        if not self.dragging:
            self._remember()
        self._show(after)

    def begin_drag(self) -> None:
        """Until `end_drag`, edits are one step to undo, and are planned quickly and not thoroughly."""
        self._remember()
        self.dragging = True

    def end_drag(self) -> None:
        self.dragging = False
        if self._history[-1] is self.scene:
            self._history.pop()
        elif self._history[-1].path is self.scene.path:
            self._plan_target()
        self.version += 1

    @property
    def can_undo(self) -> bool:
        return bool(self._history) and not self.dragging

    def undo(self) -> None:
        if not self.can_undo:
            return
        scene = self._history.pop()
        if scene.robot is self.scene.robot and scene.model is self.scene.model:
            self._show(scene)
        else:
            self.in_background(lambda: (scene, Equipment(scene)), self._adopt)

    def drive(self, joints: np.ndarray) -> None:
        """Put the robot at these joints at once, whatever the target."""
        self._lanes.drop("move")
        self._driven = True
        self.joints, self.picked, self.incident = joints, None, None
        self.jumps += 1
        self.version += 1

    def pick(self, row: int) -> None:
        """Move to one of the solutions, and find out whether the straight move there is safe."""
        assert self.answer
        move, clearance = np.stack([self.joints, self.answer.choices.solutions.joints[row]]), self.clearance
        self.joints, self.picked, self.incident = move[1], row, None
        self.version += 1
        self._lanes.drop("move")
        if self.answer.hasty:
            self.jumps += 1
        else:
            self._lanes.submit(
                "move", lambda: first_incident(clearance, move), lambda found: setattr(self, "incident", found)
            )

    def aim_at_robot(self) -> None:
        self.change(target=Targets(self.target.kind, self.equipment.mechanics.solve(self.joints).frames))

    def ask_for(self, kind: Kind) -> None:
        """What the old kind of target set is kept, and the rest comes from the robot as it stands."""
        old, frames = self.target, self.equipment.mechanics.solve(self.joints).frames
        frames[0, : old.positions, :3, 3] = old.frames[0, : old.positions, :3, 3]
        frames[0, : old.rotations, :3, :3] = old.frames[0, : old.rotations, :3, :3]
        self.change(target=Targets(kind, frames))

    def use_paper(self, paper: bool) -> None:
        """The paper's model takes a tip pose alone, so the target becomes one."""

        def switch(_: object) -> None:
            if paper and self.target.kind != Kind.TIP:
                self.ask_for(Kind.TIP)
            self.paper = paper
            self._plan_target()

        equipment = self.equipment
        self.in_background(lambda: paper and equipment.paper, switch)

    def add_mesh(self, path: Path) -> None:
        def add(surface: Surface) -> None:
            scale = 1000.0 if looks_like_metres(surface) else 1.0
            mesh = Mesh(name=path.stem, file=path.name, scale=scale, surface=surface)
            self.change(obstacles=(*self.scene.obstacles, mesh), insist=True)  # it may have to be placed yet
            if scale != 1:
                log.warning("%s is under 1 mm across, so it is taken to be in metres: check its scale.", path.name)
            elif surface.open_edges:
                log.warning("%s has holes, so it counts as a thin wall with no inside.", path.name)

        self.in_background(lambda: read_surface_aside(path), add)

    def refit(self, robot: Robot, model: TrainedModel | None = None) -> None:
        scene = replace(self.scene, joints=self.joints)
        self._replace_scene(lambda: scene.refitted(robot, model))

    def open(self, path: Path) -> None:
        self._replace_scene(lambda: load_scene(path, read_surface_aside), path)

    def save(self, path: Path) -> None:
        def saved(_: None) -> None:
            self.file, self._stored = path, scene
            log.info("Saved the scene as %s.", path)

        scene = replace(self.scene, joints=self.joints)
        self.in_background(lambda: save_scene(scene, path), saved)

    def in_background(self, work: Callable[[], Any], then: Callable[[Any], None] = lambda _: None) -> None:
        self._lanes.submit("files", work, then)
        self.version += 1

    @property
    def target(self) -> Targets:
        assert self.scene.target
        return self.scene.target

    def _replace_scene(self, make: Callable[[], Scene], file: Path | None = None) -> None:
        """For a scene with another robot or model. It is made in the background, and may fail there."""

        def adopt(made: tuple[Scene, Equipment]) -> None:
            self._remember()
            self._adopt(made)
            if file:
                self.file, self._stored = file, self.scene

        self.in_background(lambda: (scene := make(), Equipment(scene)), adopt)

    def _adopt(self, made: tuple[Scene, Equipment]) -> None:
        scene, self.equipment = made
        self._lanes.drop(*_PLANNING)
        limits, mechanics = self.equipment.limits, self.equipment.mechanics
        joints = limits.middle if scene.joints is None else scene.joints
        self.joints = joints if limits.contains(joints) else limits.clipped(joints)
        self.answer = self.picked = self.incident = self.trajectory = None
        self.jumps += 1
        self.paper = False
        target = scene.target or Targets(Kind.POSITION, mechanics.solve(self.joints).frames)
        self._show(replace(scene, target=target, path=scene.path and complete(scene.path, limits.tubes)), afresh=True)

    def _show(self, scene: Scene, afresh: bool = False) -> None:
        def changed(*names: str) -> bool:
            return afresh or any(getattr(scene, name) is not getattr(self.scene, name) for name in names)

        target = changed("obstacles", "margin_mm", "target", "rank")
        path = changed("obstacles", "margin_mm", "path", "step_mm")
        self.scene, self.clearance = scene, Clearance(self.equipment.mechanics, scene.obstacles, scene.margin_mm)
        self.paper &= self.target.kind == Kind.TIP
        self.version += 1
        if target:
            self._plan_target()
        if path:
            self._plan_path()

    def _plan_target(self) -> None:
        equipment, clearance, target, near = self.equipment, self.clearance, self.target, self.joints
        paper, hasty = self.paper, self.dragging
        rank = Rank.MOTION if hasty and not paper else self.scene.rank

        def plan() -> Answer:
            planner = equipment.paper if paper else equipment.planner
            count = _DRAG_CANDIDATES if hasty else _SAMPLES
            found = choose(planner, clearance, target, rank, near, candidates=count, thorough=not hasty)
            objection = clearance.objection(target.frames[0, : target.positions, :3, 3])
            return Answer(found, scatter_mm(equipment.mechanics, found.solutions), objection, paper, hasty)

        def show(answer: Answer) -> None:
            self.answer, self.picked = answer, None
            if answer.choices.clear[0] and not self._driven:
                self.pick(0)

        self._driven = False  # until the user takes the joints over, the robot goes to the answer
        self._lanes.drop("target", running=False)
        self._lanes.submit("target", plan, show)

    def _plan_path(self) -> None:
        self._abandon_path.set()
        self._lanes.drop("path")
        self.trajectory = None
        if not (path := self.scene.path):
            return
        abandon = self._abandon_path = threading.Event()
        planner, clearance, step_mm = self.equipment.planner, self.clearance, self.scene.step_mm

        def plan() -> Trajectory:
            if abandon.wait(0.15 if self.dragging else 0):  # a drag that is still moving needs the processor
                raise Cancelled("Cancelled.")
            return follow(planner, clearance, path, step_mm=step_mm, cancelled=abandon.is_set)

        self._lanes.submit("path", plan, lambda found: setattr(self, "trajectory", found))

    def _buried(self, scene: Scene) -> str:
        assert scene.target
        points = scene.target.frames[0, : scene.target.positions, :3, 3]
        return Clearance(self.equipment.mechanics, scene.obstacles).objection(points, touching=True)

    def _remember(self) -> None:
        self._history = [*self._history[-_UNDOS:], self.scene]


def warm_up() -> None:
    """Load or compile the kernels that the window's own thread calls."""
    points, field = np.zeros((3, 3)), np.zeros((3, 4))
    distances.lower_to_capsule(points, points, 1.0, 1.0, field)
    distances.lower_to_mesh(points, points, np.zeros((2, 6)), 1.0, field)
    fill_triangles(points[None], np.zeros(1, np.uint32), np.zeros((1, 1), np.float32), np.zeros((1, 1), np.uint32))
