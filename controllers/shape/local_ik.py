"""Local inverse kinematics on the learned self-model: the default method."""

import numpy as np

from shapepilot.controllers.shape.controller import REACHABLE_PX, Controller, Steering, Target
from shapepilot.controllers.shape.steering import LocalSteering
from shapepilot.controllers.shape.store import Range
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import gap_px, silhouette
from shapepilot.models.shape.targets import read_shape

STARTS = 10
CENTRING = 2.0  # of equal solutions, the one with room to correct is best


class LocalIk(Controller):
    method = "local-ik"
    filter_gain = 0.7

    def __init__(self, rig: Rig, name: str, scale: Range, tensors: dict[str, np.ndarray]) -> None:
        self.model = ArmModel.from_tensors(tensors)
        super().__init__(rig, name, scale, self.model.scene)

    def begin(self) -> Steering:
        return LocalSteering(self.model, self.bounds, self.rest)

    def _best_state(self, terms: list[ik.Term]) -> np.ndarray:
        """Solved from the library's nearest shapes."""
        habits, self_model = self.model.habits, self.model.self_model
        bounds = np.maximum(habits.lowest, self.bounds[0]), np.minimum(habits.highest, self.bounds[1])
        middle = (bounds[0] + bounds[1]) / 2
        states = np.array(
            [
                ik.solve(self_model, terms, np.clip(start, *bounds), bounds, 8, anchor=middle, pull=CENTRING)
                for start in self.model.nearest_states(terms, STARTS)
            ]
        )
        shapes = self_model.shapes(states)[0]
        return states[np.argmin(ik.cost(terms, shapes) + CENTRING * ((states - middle) ** 2).sum(axis=1))]

    def _read(self, picture: np.ndarray) -> Target:
        reading = read_shape(self.model, picture)
        terms: list[ik.Term]
        if reading.state is None:
            terms = [ik.MatchDiscs(reading.discs, ik.LINE)]
            state = self._best_state(terms)
        else:
            terms = [ik.MatchDiscs(reading.discs, ik.LINE_AND_WIDTH)]
            state = ik.solve(self.model.self_model, terms, np.clip(reading.state, *self.bounds), self.bounds, 3)
        nearest = self.model.self_model.shapes(state[None])[0][0]
        if not reading.on_background:
            picture = self.painted(silhouette(reading.discs, picture.shape))
        return Target(picture, terms, reading.discs, state, nearest, gap_px(nearest, reading.discs) <= REACHABLE_PX)
