"""Ways round keep-out zones: a probabilistic roadmap of the actuators' states, checked through the self-model."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy  # which loads its parts when they are first used

from shapepilot.models.shape import ik
from shapepilot.models.shape.self_model import SelfModel
from shapepilot.models.shape.zones import MARGIN_PX, AvoidZones

NODES, NEIGHBOURS = 3000, 9
SPACING_PX = 2.5  # between the shapes that are checked along a move; under the arm's radius, so no zone slips between
ROOMY_PX = 5.0  # more clearance than this is no better
TIGHT_PX = MARGIN_PX - 0.4  # the least that a route may have
RANGE_PX = 30.0  # moving an actuator through its range takes as long as moving the arm this far
JOINS = 24  # nodes tried for getting on to the roadmap, and off it
_LANDMARKS = [5, 10, 15]  # discs that stand for the shape


def sweep(model: SelfModel, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shapes along straight moves between states, ends included, and the row at which each move's begin."""
    first, middle, last = np.split(model.shapes(np.concatenate([starts, (starts + ends) / 2, ends]))[0], 3)
    travel_px = 2 * np.maximum(farthest_px(first, middle), farthest_px(middle, last))
    counts = (travel_px / SPACING_PX).astype(int) + 2
    rows, move = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    shares = (np.arange(len(move)) - rows[move]) / (counts[move] - 1)
    return model.shapes(starts[move] + shares[:, None] * (ends - starts)[move])[0], rows


def farthest_px(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.hypot(first[..., 0] - second[..., 0], first[..., 1] - second[..., 1]).max(axis=-1)


class Roadmap:
    """What does not depend on the zones, so that painting one costs only a look-up."""

    def __init__(self, model: SelfModel, low: np.ndarray, high: np.ndarray, rest: np.ndarray) -> None:
        self.model, self.bounds = model, (low, high)
        # Many ways round need the arm at its shortest or most bent, which is at the limits.
        random, rest = np.random.default_rng(1), np.clip(rest, low, high)
        self.states = low + random.uniform(-0.25, 1.2, (NODES, len(low))).clip(0, 1) * (high - low)
        # Every run begins and ends at rest, a corner of the range that even sampling would leave empty.
        self.states[::4] = rest + random.uniform(0, 1, (len(self.states[::4]), 1)) * (self.states[::4] - rest)
        self.shapes = model.shapes(self.states)[0]
        self.places = self.place(self.states)
        near = scipy.spatial.KDTree(self.places).query(self.places, NEIGHBOURS + 1)[1]
        pairs = np.column_stack([np.repeat(np.arange(NODES), NEIGHBOURS), near[:, 1:].ravel()])
        self.edges = np.unique(np.sort(pairs, axis=1), axis=0).T
        swept, self.rows = sweep(model, self.states[self.edges[0]], self.states[self.edges[1]])
        self.swept = swept.astype(np.float32)

    def place(self, states: np.ndarray) -> np.ndarray:
        """Coordinates in which distance is the effort of a move, in pixels."""
        landmarks = self.model.shapes(states)[0][:, _LANDMARKS, :2].reshape(len(states), -1)
        return np.hstack([RANGE_PX * states, landmarks / len(_LANDMARKS) ** 0.5])


class KeepOut:
    """The roadmap, less the moves that some zones forbid."""

    def __init__(self, roadmap: Roadmap, zones: AvoidZones) -> None:
        self.roadmap, self.zones = roadmap, zones
        clearance = np.minimum.reduceat(zones.clearance(roadmap.swept), roadmap.rows)
        first, second = roadmap.edges[:, clearance >= TIGHT_PX]
        lengths = np.linalg.norm(roadmap.places[first] - roadmap.places[second], axis=1)
        self._edges = first, second, _effort(lengths, clearance[clearance >= TIGHT_PX])
        self._nodes = np.union1d(first, second)

    def clearance(self, states: np.ndarray) -> np.ndarray:
        return self.zones.clearance(self.roadmap.model.shapes(states)[0])

    def clearance_between(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The least along each straight move. Either side may be one state."""
        shapes, rows = sweep(self.roadmap.model, *np.broadcast_arrays(np.atleast_2d(starts), np.atleast_2d(ends)))
        return np.minimum.reduceat(self.zones.clearance(shapes), rows)

    def is_open(self, start: np.ndarray, end: np.ndarray, wanted_px: float = ROOMY_PX) -> bool:
        """Whether the straight move has `wanted_px` of room, or about as much as its tighter end."""
        first, last = self.clearance(np.array([start, end]))
        if last < min(first, TIGHT_PX) - 0.5:
            return False
        return bool(self.clearance_between(start, end)[0] >= min(wanted_px, first - 0.3, last - 0.3))

    def doorstep(self, rest: np.ndarray) -> np.ndarray:
        """Where to vent from: `rest` or, if a zone is too near that for steering, a nearby state with a clear fall."""
        if self.clearance(rest[None])[0] >= MARGIN_PX:
            return rest
        roomy = self._nodes[self.zones.clearance(self.roadmap.shapes[self._nodes]) >= MARGIN_PX + 0.5]
        joined, efforts = self._join(rest, roomy)
        return self.roadmap.states[joined[np.argmin(efforts)]] if len(joined) else rest

    def route(self, start: np.ndarray, goal: np.ndarray, terms: Sequence[ik.Term]) -> list[np.ndarray]:
        """States to pass through. The last is `goal` if there is a way there, and else the best for the terms."""
        return [goal] if self.is_open(start, goal) else self.search(start, goal, terms)

    def search(self, start: np.ndarray, goal: np.ndarray, terms: Sequence[ik.Term]) -> list[np.ndarray]:
        joined, efforts = self._join(start)
        edges = zip(self._edges, (np.full(len(joined), NODES), joined, efforts), strict=True)
        first, second, weights = (np.concatenate(pair) for pair in edges)
        graph = scipy.sparse.csr_array((weights, (first, second)), shape=(NODES + 1, NODES + 1))
        effort_to, previous = scipy.sparse.csgraph.dijkstra(
            graph, directed=False, indices=NODES, return_predecessors=True
        )
        reached = np.flatnonzero(np.isfinite(effort_to[:NODES]))
        for end in self._ends(start, goal, terms, reached):
            joined, efforts = self._join(end, reached) if self.clearance(end[None])[0] > 0.5 else (joined[:0], efforts)
            if len(joined):
                nodes = [joined[np.argmin(effort_to[joined] + efforts)]]
                while previous[nodes[-1]] != NODES:
                    nodes.append(previous[nodes[-1]])
                return self._straightened(np.array([start, *self.roadmap.states[nodes[::-1]], end]))
            if self.is_open(start, end, TIGHT_PX):
                return [end]
        return [start]

    def _ends(
        self, start: np.ndarray, goal: np.ndarray, terms: Sequence[ik.Term], nodes: np.ndarray
    ) -> Iterator[np.ndarray]:
        """The goal; then, best first, what the IK step makes of the best nodes that can be got to."""
        yield goal
        model, terms = self.roadmap.model, [*terms, self.zones]
        seeds = [start, *self.roadmap.states[nodes[np.argsort(ik.cost(terms, self.roadmap.shapes[nodes]))[:4]]]]
        states = np.array([*seeds, *(ik.descend(model, terms, seed, self.roadmap.bounds, 8) for seed in seeds)])
        yield from states[np.argsort(ik.cost(terms, model.shapes(states)[0]))]

    def _join(self, state: np.ndarray, nodes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The nearby nodes that a straight move from `state` gets to, and each move's effort."""
        nodes = self._nodes if nodes is None else nodes
        lengths = np.linalg.norm(self.roadmap.places[nodes] - self.roadmap.place(state[None]), axis=1)
        # An arm that is too near a zone already may leave by any move that takes it no nearer.
        least = min(TIGHT_PX, self.clearance(state[None])[0] - 0.2)
        for tried in np.split(np.argsort(lengths), [JOINS, 6 * JOINS])[:2]:
            if len(tried):
                clearance = self.clearance_between(state, self.roadmap.states[nodes[tried]])
                if (free := clearance >= least).any():
                    return nodes[tried][free], _effort(lengths[tried], clearance)[free]
        return nodes[:0], lengths[:0]

    def _straightened(self, states: np.ndarray) -> list[np.ndarray]:
        """Skip every state that can be skipped without losing room."""
        legs, route, place = self.clearance_between(states[:-1], states[1:]), [], 0
        while place < len(legs):
            room = np.minimum(np.minimum.accumulate(legs[place:]) - 0.1, ROOMY_PX)
            direct = self.clearance_between(states[place], states[place + 1 :])
            place += 1 + int(np.flatnonzero(direct >= room).max(initial=0))
            route.append(states[place])
        return route


def _effort(lengths: np.ndarray, clearance: np.ndarray) -> np.ndarray:
    """The arm must go slowly where there is little room."""
    return (lengths + 1e-6) * (ROOMY_PX / np.clip(clearance, 0.5, ROOMY_PX)) ** 1.5
