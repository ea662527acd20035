"""Judging joints against a path, afresh by the mechanics, and saying where and why they fail."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.ctr.choices import choose
from shapepilot.controllers.ctr.planner import Planner
from shapepilot.controllers.ctr.safety_terms import SAFE_SNAP_MARGIN
from shapepilot.controllers.ctr.solutions import Solutions, judge
from shapepilot.controllers.ctr.sweep import Hazard, between, first_incident, step_sizes
from shapepilot.controllers.ctr.terms import REACHED_MM
from shapepilot.controllers.ctr.waypoints import chords_mm, targets_at
from shapepilot.models.ctr.clearance import Clearance
from shapepilot.models.ctr.targets import Targets

_STRAY = 0.5  # how far the tip may leave the line between two waypoints, as a share of their distance
_JERK = 1.5
_LUNGE, _LUNGE_FLOOR = 2.5, 0.1  # times the largest step between reached rows, or this many JOINT_STEPs
_PRESSING_MM = 0.3  # a robot this near the margin is being held back by the obstacle


@dataclass(frozen=True)
class Fault:
    """The first place where a path cannot be followed."""

    row: int  # of the trajectory: the one that is missed, or that the robot was making for
    cause: str  # what follows a name for that row, as in "is out of reach, by 2.10 mm."


@dataclass(frozen=True)
class Trajectory:
    """One row a waypoint, or a step. Even with a fault it is safe to drive, unless it has to stop at its first row."""

    solutions: Solutions
    targets: Targets
    places: np.ndarray  # each row's index among the waypoints: 1.5 is half way from the second to the third
    clearance_mm: np.ndarray
    followed: np.ndarray  # the row reaches its target, and the robot has not had to stop
    fault: Fault | None
    stop: Fault | None  # the same fault or a later one, from which the joints hold still since going on is unsafe

    @property
    def joints(self) -> np.ndarray:
        return self.solutions.joints

    def complaint(self, name: Callable[[int], str] = lambda index: f"Waypoint {index + 1}") -> str:
        """Where and why it fails, in sentences, or nothing. `name` names a waypoint by its index."""
        sentences = []
        for fault in filter(None, dict.fromkeys([self.fault, self.stop])):
            place = self.places[fault.row]
            where = name(int(np.ceil(place)))
            if place % 1:
                where = f"A point {place % 1:.0%} of the way to {where[0].lower()}{where[1:]}"
            sentences.append(f"{where} {fault.cause}")
        if self.stop:
            sentences.append("The robot stops short." if self.stop.row else "Do not drive this trajectory.")
        return " ".join(sentences)


class Trial:
    """One attempt at a path."""

    def __init__(self, clearance: Clearance, waypoints: Targets, joints: np.ndarray) -> None:
        self._clearance, self._waypoints = clearance, waypoints
        self.found = judge(clearance.mechanics, waypoints, joints)
        self._incident = first_incident(clearance, joints)
        unsafe = int(np.ceil(self._incident.place)) if self._incident else len(joints)
        self._end = min(unsafe, self._first_hop())
        self._hops = self._end < unsafe
        self.followed = self.found.reached & (np.arange(len(joints)) < self._end)
        self.largest_step = step_sizes(joints).max(initial=0)

    def jerks(self) -> bool:
        """Whether one step stands out from the rest, as no step of the path itself does."""
        steps, chords = step_sizes(self.found.joints), chords_mm(self._waypoints)
        if not len(steps):
            return False
        return steps.max() * np.percentile(chords, 90) > _JERK * chords.max() * np.percentile(steps, 90) + 1e-6

    def hopeless(self, planner: Planner) -> bool:
        """Whether a waypoint has no solution even alone, so that more effort is wasted."""
        return bool(self._objection(planner, self._worst_miss()))

    def lunges(self) -> bool:
        """Whether the joints jump for a waypoint that they miss anyway."""
        steps, kept = step_sizes(self.found.joints), self.found.reached[1:] & self.found.reached[:-1]
        return bool(kept.any() and steps.max() > _LUNGE * max(steps[kept].max(), _LUNGE_FLOOR))

    def trajectory(self, planner: Planner, places: np.ndarray) -> Trajectory:
        joints, end, stop = self.found.joints.copy(), self._end, None
        if end < len(joints):
            stop = Fault(end, self._objection(planner, end) or self._hazard())
            joints[end:] = joints[max(end - 1, 0)]
        fault, first = stop, int(self.followed.argmin())
        if not self.followed[first] and first < end:
            fault = self._first_objection(planner, first) or Fault(first, self._obstruction(first))
            stop = stop and (stop if stop.row > fault.row else Fault(end, self._hazard()))
        found, room = judge(self._clearance.mechanics, self._waypoints, joints), self._clearance.at(joints)
        return Trajectory(found, self._waypoints, places, room, self.followed, fault, stop)

    def _worst_miss(self) -> int:
        """In the first run of rows that are missed."""
        first = int(self.followed.argmin())
        run = np.append(self.found.reached[first + 1 :], True).argmax() + 1
        return first + int(self.found.miss_mm[first : first + run].argmax())

    def _first_objection(self, planner: Planner, first: int) -> Fault | None:
        """Rows beside an impossible waypoint are missed too, so it is looked for by halving."""
        last = self._worst_miss()
        cause = self._objection(planner, last)
        while cause and first < last:
            if earlier := self._objection(planner, middle := (first + last) // 2):
                last, cause = middle, earlier
            else:
                first = middle + 1
        return Fault(last, cause) if cause else None

    def _first_hop(self) -> int:
        """The first row on the way to which the tip leaves the path."""
        found, rows = self.found, len(self.found)
        if rows < 2:
            return rows
        reached = Targets(self._waypoints.kind, found.shapes.frames)
        middles = np.arange(rows - 1) + 0.5
        stray = judge(self._clearance.mechanics, targets_at(reached, middles), between(found.joints, middles)).miss_mm
        chords = np.pad(chords_mm(self._waypoints), 1)
        hops = stray > REACHED_MM + _STRAY * np.maximum.reduce([chords[:-2], chords[1:-1], chords[2:]])
        return int(np.append(hops, True).argmax()) + 1

    def _objection(self, planner: Planner, row: int) -> str:
        """What is wrong with a waypoint by itself."""
        target = self._waypoints[row]
        if self._clearance.at_the_exit:
            return f"cannot be reached, since the robot's exit {self._clearance.at_the_exit}."
        if objection := self._clearance.objection(target.frames[0, : target.positions, :3, 3]):
            return f"{objection}."
        found = choose(planner, self._clearance, target, near=self.found.joints[row], candidates=16)
        if found.good[0]:
            return ""
        if blocked := found[found.solutions.reached]:
            name = self._clearance.culprit(blocked.solutions.shapes.backbone[0])
            return f"cannot be reached without coming within the margin of {name}."
        miss = planner.solve(target, thorough=False)
        turned = f" and {miss.error_deg[0]:.2g}°" if target.rotations else ""
        return f"is out of reach, by {miss.error_mm[0]:.2f} mm{turned}."

    def _hazard(self) -> str:
        if self._hops or not self._incident:
            return "can be reached only by hopping to another solution."
        if self._incident.hazard == Hazard.SNAP:
            return "cannot be reached along the path without a snap."
        joints = between(self.found.joints, np.array([self._incident.place]))
        name = self._clearance.culprit(self._clearance.mechanics.solve(joints, points=self._clearance.points).backbone)
        return f"cannot be reached along the path without coming within the margin of {name}."

    def _obstruction(self, row: int) -> str:
        """Why the robot falls short of a waypoint that another solution reaches."""
        clearance, here = self._clearance, self.found[[row]]
        if here.shapes.snap_margin[0] < SAFE_SNAP_MARGIN or here.shapes.equilibria[0] > 1:
            return "cannot be reached along the path without a snap."
        if clearance.at(here.joints)[0] < clearance.margin_mm + _PRESSING_MM:
            name = clearance.culprit(clearance.mechanics.solve(here.joints, points=clearance.points).backbone)
            return f"cannot be reached along the path without coming within the margin of {name}."
        limit = ": this one meets a joint limit" if here.limit_margin[0] < 1e-3 else ""
        return f"can be reached only by hopping to another solution{limit}."
