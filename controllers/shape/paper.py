"""The controller of Almanzor et al.: one CNN from the target, the command and the frame to the next command."""

import numpy as np

from shapepilot.controllers.loop import Decision, Observation
from shapepilot.controllers.shape.controller import Controller, Steering, Target
from shapepilot.controllers.shape.store import Range
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape.arm_model import part_of
from shapepilot.models.shape.measures import grey
from shapepilot.models.shape.paper_network import PaperNetwork
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.strokes import opaque_stroke, painted_stroke, plain_backdrop


class Paper(Controller):
    method = "paper"
    filter_gain = 0.25

    def __init__(self, rig: Rig, name: str, scale: Range, tensors: dict[str, np.ndarray]) -> None:
        super().__init__(rig, name, scale, Scene(**part_of("scene", tensors)))
        self._network = PaperNetwork(part_of("network", tensors))

    def begin(self) -> Steering:
        return self

    def step(self, observation: Observation, target: Target | None) -> Decision:
        if target is None:
            return Decision(observation.command)
        return Decision(self._network(grey(target.picture), observation.command, grey(observation.view)))

    def _read(self, picture: np.ndarray) -> Target:
        """The network knows only this rig's background, so a stroke on anything else is moved onto that."""
        if picture.shape[2] == 4:
            return Target(self.painted(opaque_stroke(picture[..., 3]).cover))
        image = picture.astype(np.float32)
        plain = plain_backdrop(picture, image, self.scene.background)
        stroke = painted_stroke(self.scene, image, self.scene.background if plain is None else plain)  # or it is blank
        return Target(picture if plain is None else self.painted(stroke.cover))
