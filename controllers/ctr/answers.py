"""A table of targets answered row by row or as one path, with or without a scene, and the table that results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from shapepilot.controllers.ctr import outputs
from shapepilot.controllers.ctr.paper_planner import PaperPlanner
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.solutions import Solutions, judge
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.targets import Targets
from shapepilot.models.errors import DataError

if TYPE_CHECKING:  # planning without a scene starts sooner without these
    from shapepilot.controllers.ctr.scene import Scene
    from shapepilot.controllers.ctr.trajectory import Trajectory
    from shapepilot.models.ctr.clearance import Clearance

Namer = Callable[[int], str]  # the start of a sentence about the target with this index


@dataclass(frozen=True)
class Answers:
    solutions: Solutions
    owners: np.ndarray  # each row's target
    reached: np.ndarray  # and clear of the obstacles
    clearance_mm: np.ndarray
    complaint: str = ""
    objections: tuple[str, ...] = ()  # a sentence for each target that the obstacles forbid

    @classmethod
    def of_trajectory(cls, found: "Trajectory", complaint: str = "") -> "Answers":
        return cls(found.solutions, found.places, found.followed, found.clearance_mm, complaint)

    def columns(self) -> outputs.Columns:
        columns = outputs.joint_columns(self.solutions.joints)
        columns |= {"error_mm": self.solutions.error_mm, "reached": self.reached}
        return columns | ({"clearance_mm": self.clearance_mm} if np.isfinite(self.clearance_mm).any() else {})


def along_path(
    planner: Planner | PaperPlanner,
    scene: "Scene | None",
    targets: Targets,
    near: np.ndarray | None,
    step_mm: float | None,
    name: Namer,
) -> Answers:
    from shapepilot.controllers.ctr.paths import follow

    if isinstance(planner, PaperPlanner):
        raise DataError("The paper's models cannot follow a path: leave out --model, or give one of our method.")
    found = follow(planner, _clearance(planner, scene), targets, None if near is None else near[0], step_mm=step_mm)
    return Answers.of_trajectory(found, found.complaint(name))


def targets_at_once(planner: Planner | PaperPlanner, scene: "Scene | None", every: bool) -> int:
    """How many to hand to `for_each`: about a second's work."""
    return 16 if every or scene or isinstance(planner, PaperPlanner) else 2048


def for_each(
    planner: Planner | PaperPlanner,
    scene: "Scene | None",
    targets: Targets,
    near: np.ndarray | None,
    every: bool,
    name: Namer,
    first: int = 0,
) -> Answers:
    """The best solution of each target, or `every` distinct one. `first` is the first target's index in its table."""
    owners = np.arange(len(targets))
    if (scene or every) and len(targets):
        found = [
            _for_one(planner, scene, targets[row], None if near is None else near[row], every)
            for row in range(len(targets))
        ]
        joints, owners = np.vstack(found), owners.repeat([len(rows) for rows in found])
        solutions = judge(planner.kinematics, targets[owners], joints)
    else:
        solutions = planner.solve(targets, near)
    if not scene:
        return Answers(solutions, first + owners, solutions.reached, np.full(len(owners), np.inf))
    clearance = _clearance(planner, scene)
    room = clearance.at(solutions.joints)
    clear, complaint = room >= scene.margin_mm, ""
    objections = tuple(
        f"{name(first + row)} {objection}."
        for row in owners[~(solutions.reached & clear)]
        if (objection := clearance.objection(targets.frames[row, : targets.positions, :3, 3]))
    )
    if clearance.at_the_exit:
        complaint = f"The robot's exit {clearance.at_the_exit}, so no pose is clear."
    elif not clear.all():
        complaint = f"{name(first + owners[clear.argmin()])} got no clear pose: see clearance_mm before driving."
    return Answers(solutions, first + owners, solutions.reached & clear, room, complaint, objections)


def _for_one(
    planner: Planner | PaperPlanner, scene: "Scene | None", target: Targets, near: np.ndarray | None, every: bool
) -> np.ndarray:
    if not scene:
        return planner.solutions(target, near).joints
    from shapepilot.controllers.ctr.choices import Rank, choose

    clearance = _clearance(planner, scene)
    if scene.rank == Rank.ACCURACY and not every:  # the usual answer is a hundred times quicker, and often clear
        usual = planner.solve(target, near)
        if usual.reached[0] and clearance.at(usual.joints)[0] >= scene.margin_mm:
            return usual.joints
    rank = Rank.MOTION if near is not None and scene.rank == Rank.ACCURACY else scene.rank
    start = scene.joints if clearance.mechanics.robot == scene.robot else None
    found = choose(planner, clearance, target, rank, start if near is None else near)
    return found.solutions.joints[: max(every * found.good.sum(), 1)]


def _clearance(planner: Planner | PaperPlanner, scene: "Scene | None") -> "Clearance":
    from shapepilot.models.ctr.clearance import Clearance

    if not isinstance(planner.kinematics, Mechanics):
        raise DataError("A model learned from data knows no backbone and no snap, which this needs: add --robot.")
    return Clearance(planner.kinematics, *((scene.obstacles, scene.margin_mm) if scene else ((), 0.0)))
