"""From a goal to a target for one controller: its terms, and the nearest shape that the arm can really take."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from shapepilot.controllers.shape.controller import REACHABLE_PX, Controller, Target
from shapepilot.controllers.shape.local_ik import CENTRING, LocalIk
from shapepilot.controllers.teleop.goals import Depth, Goal, Zone
from shapepilot.hardware.errors import RigError
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import LIBRARY_SIZE, random_states
from shapepilot.models.shape.discs import DISCS, length_px, respace, silhouette
from shapepilot.models.shape.roadmap import KeepOut, Roadmap
from shapepilot.models.shape.self_model import PERSPECTIVE
from shapepilot.models.shape.strokes import MAX_GAP_PX
from shapepilot.models.shape.terms import PassThrough, PinPoint, PointTip
from shapepilot.models.shape.zones import INSIDE_PX, AvoidZones

STARTS = 3  # facing each way
STEPS = 7
AS_GOOD_PX = 0.7  # a shape that misses by this much more than the best still fits
SAME_PX = 0.1
SIDEWAYS = 0.15  # a tip that faces the camera less than this is neither towards nor away
END_ON, END_ON_COST = 0.85, 2.0  # a tip that faces the camera more than this is hard to place in the picture
PART_POINTS = 8
RESTS_IN_A_ZONE = "The arm at rest lies in a keep-out zone: move or shrink that zone."


class Resolver:
    """Safe to call from any thread."""

    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.takes_terms = controller.method == LocalIk.method

    def target(
        self,
        goal: Goal,
        keep_out: KeepOut | None = None,
        near: np.ndarray | None = None,
        moving: bool = False,
        frame_size: tuple[int, int] | None = None,
    ) -> Target:
        """`near` is a state to carry on from, unless another meets the goal clearly better."""
        if not goal.is_whole:
            self.require("take a tip or a part of the body")
        if goal.depth:
            self.require("choose between towards and away")
        if goal.picture is not None:
            asked = self.controller.read_target(goal.picture, frame_size)
            if not self.takes_terms or _shows_depth(asked):
                return replace(asked, moving=moving)
        elif goal.line is not None:
            discs = self._discs_along(np.array(goal.line))
            asked = Target(self._painted(discs), [ik.MatchDiscs(discs, ik.LINE)], discs)
            if not isinstance(self.controller, LocalIk):
                return asked
        else:
            asked = Target(self.controller.template, _terms(goal))
        target = self._solved(replace(asked, moving=moving), goal.depth, keep_out, near)
        assert target.nearest is not None
        return target if goal.is_whole else replace(target, picture=self._painted(target.nearest))

    def _solved(self, asked: Target, depth: Depth | None, keep_out: KeepOut | None, near: np.ndarray | None) -> Target:
        """`asked`, with the state that meets its terms best."""
        model, (low, high), (library, shapes, facings) = self._local.model.self_model, self._bounds, self._library
        terms, middle = [*asked.terms, *([keep_out.zones] if keep_out else [])], (low + high) / 2
        order = np.argsort(ik.cost(terms, shapes))
        starts = [*library[order[facings[order] > 0][:STARTS]], *library[order[facings[order] <= 0][:STARTS]]]
        found = [ik.descend(model, terms, start, self._bounds, STEPS, anchor=middle, pull=CENTRING) for start in starts]
        if asked.state is not None:
            found.append(ik.descend(model, terms, asked.state, self._bounds, STEPS))
        if near is not None:  # it drifts towards the middle, or a long drag would end against the limits
            found.append(ik.descend(model, terms, near, self._bounds, STEPS, anchor=near + 0.05 * (middle - near)))
        states = np.array(found)
        shapes, facings = self._shapes(states)
        costs = ik.cost(terms, shapes)
        misses = np.sqrt(costs / DISCS)
        costs += CENTRING * ((states - middle) ** 2).sum(axis=1)
        if asked.discs is None:
            costs += END_ON_COST * np.maximum(np.abs(facings) - END_ON, 0) / (1 - END_ON)
        if near is not None and misses[-1] <= misses.min() + (AS_GOOD_PX if asked.moving or depth else SAME_PX):
            costs[-1] = -1.0
        fits = misses <= misses.min() + AS_GOOD_PX
        sides = {"towards": fits & (facings > SIDEWAYS), "away": fits & (facings < -SIDEWAYS)}
        best = int(np.argmin(np.where(sides[depth] if depth and sides[depth].any() else fits, costs, np.inf)))
        either = all(side.any() for side in sides.values())
        reachable = asked.miss_px(shapes[best]) <= REACHABLE_PX
        return replace(
            asked,
            state=states[best],
            nearest=shapes[best],
            reachable=reachable,
            depth=("towards" if facings[best] > 0 else "away") if either else "",
        )

    def prepare(self) -> None:
        """Compile and import now whatever a goal may need, so that nothing waits with the arm under pressure."""
        if self.takes_terms:
            base = self.controller.base_px
            self.target(Goal(part=(base,), tip=base, direction_deg=0))
            self.target(Goal(line=self._library[1][0, :, :2]))
            _ = self.tip_area, self.usual_length_px

    def keep_out(self, zones: Sequence[Zone]) -> KeepOut | None:
        """The first call lays the roadmap, which takes a few tenths of a second."""
        if not zones:
            return None
        self.require("avoid keep-out zones")
        return KeepOut(self._roadmap, AvoidZones.painted(zones, self.controller.template.shape))

    def rests_clear(self, keep_out: KeepOut | None) -> bool:
        """Every run begins and ends there."""
        return keep_out is None or keep_out.clearance(self.controller.rest[None])[0] > -INSIDE_PX

    def shape_under(self, command: np.ndarray) -> np.ndarray:
        """Roughly, the discs of an arm that is held at this command."""
        return self._shapes(self.controller.scale.share(command)[None])[0][0]

    def require(self, ability: str) -> None:
        if not self.takes_terms:
            raise RigError(f"The {self.controller.method} method cannot {ability}: use local-ik.")

    @cached_property
    def tip_area(self) -> np.ndarray:
        """The outline (points, 2) of where the tip can go."""
        fine, (height, width) = 4, self.controller.template.shape[:2]
        states = self._bounds[0] + np.random.default_rng(2).beta(0.25, 0.25, (8000, len(self._bounds[0]))) * (
            self._bounds[1] - self._bounds[0]
        )
        x, y = np.rint(self._shapes(states)[0][:, -1, :2] * fine).astype(int).T
        seen = np.zeros((height * fine, width * fine), np.uint8)
        seen[y.clip(0, len(seen) - 1), x.clip(0, seen.shape[1] - 1)] = 255
        closed = cv2.morphologyEx(seen, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (61, 61)))
        solid = cv2.threshold(cv2.GaussianBlur(closed, (0, 0), 2 * fine), 100, 1, cv2.THRESH_BINARY)[1]
        outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if not outlines:  # an arm with one channel has only a curve
            return np.empty((0, 2))
        return max(outlines, key=cv2.contourArea)[:: 2 * fine, 0] / fine

    @cached_property
    def usual_length_px(self) -> float:
        return float(np.median([length_px(shape) for shape in self._library[1][:100]]))

    @property
    def _local(self) -> LocalIk:
        assert isinstance(self.controller, LocalIk)
        return self.controller

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Hysteresis keeps an actuator that has been used from the very ends of its range."""
        model, limits, ends = self._local.model, self.controller.bounds, []
        for limit in limits:
            memory = model.dynamics.settled((limits[0] + limits[1]) / 2)
            model.dynamics.advance(memory, limit, 6 * max(0.5, model.dynamics.slowest_s))
            ends.append(np.clip(memory[:, 0], model.habits.lowest, model.habits.highest))
        return ends[0], ends[1]

    @cached_property
    def _library(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states = random_states(*self._bounds, LIBRARY_SIZE)
        return states, *self._shapes(states)

    @cached_property
    def _roadmap(self) -> Roadmap:
        roadmap = Roadmap(self._local.model.self_model, *self._bounds, self.controller.rest)
        # Whatever planning has yet to import or compile must not wait until the arm is under pressure.
        zones = AvoidZones.painted([Zone(points=(tuple(roadmap.shapes[1, -1, :2]),), radius=1)], (128, 128))
        KeepOut(roadmap, zones).search(roadmap.states[0], roadmap.states[1], [])
        return roadmap

    def _shapes(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model may have learned the arm's mirror image in depth; which way things grow tells."""
        model = self._local.model.self_model
        shapes, facings = model.shapes(states)
        return shapes, facings if model.build[PERSPECTIVE] >= 0 else -facings

    def _discs_along(self, line: np.ndarray) -> np.ndarray:
        """A line may be drawn from either end, and begin a little beside the base, or behind it."""
        scene = self.controller.scene
        if np.linalg.norm(line[-1] - scene.base) < np.linalg.norm(line[0] - scene.base):
            line = line[::-1]
        line = respace(np.ascontiguousarray(line), 200)
        line = line[np.argmax((line - scene.base) @ scene.heading > 0) :]
        gap = float(np.linalg.norm(line[0] - scene.base))
        if gap > MAX_GAP_PX or len(line) < 2:
            raise RigError(
                f"The line does not start at the arm's base, ({scene.base[0]:.0f}, {scene.base[1]:.0f}): "
                "start it there, or give it as a part of the body."
            )
        line = np.vstack([scene.base, line]) if gap > 1 else line
        return np.column_stack([respace(np.ascontiguousarray(line), DISCS), np.full(DISCS, scene.radius)])

    def _painted(self, discs: np.ndarray) -> np.ndarray:
        return self.controller.painted(silhouette(discs, self.controller.template.shape))


def _shows_depth(target: Target) -> bool:
    """A photograph does, by the arm's width."""
    return any(isinstance(term, ik.MatchDiscs) and term.weights[:, 2].any() for term in target.terms)


def _terms(goal: Goal) -> list[ik.Term]:
    terms: list[ik.Term] = [PinPoint(pin.along, np.array(pin.at)) for pin in goal.pins]
    if goal.tip is not None:
        terms.append(PinPoint(1.0, np.array(goal.tip)))
    if goal.direction_deg is not None:
        angle = np.radians(goal.direction_deg)
        terms.append(PointTip(np.array([np.cos(angle), np.sin(angle)])))
    if goal.part is not None:
        terms.append(PassThrough(respace(np.array([goal.part[0], *goal.part]), PART_POINTS)))
    return terms
