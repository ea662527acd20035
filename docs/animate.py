"""Makes the README's animation: two curves are drawn, and the demo's simulated arm takes each, in real time."""

import sys
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from shapepilot.controllers.loop import Decision, Observation, run_loop
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.reaching import Reach
from shapepilot.hardware.plant import SimulatedPlant, open_simulator
from shapepilot.hardware.rig import open_rig

SIDE, DRAWING_TICKS, REACHING_TICKS = 384, 10, 28
BENDS = [(0.4, 1.7), (-1.3, 1.0), (0.5, -1.7)]  # of the upper and the lower half, in radians


def curve(base: tuple[float, float], upper: float, lower: float) -> np.ndarray:
    angles = np.cumsum(np.repeat([upper, lower], 30)) / 30
    return base + np.cumsum(np.stack([np.sin(angles), np.cos(angles)], axis=1), axis=0) * 74 / 60


class Show:
    """A policy that draws, aims, and keeps a picture of every tick."""

    def __init__(self) -> None:
        self.rig = open_rig(Path(str(files("shapepilot.assets") / "demo")))
        self.plant = SimulatedPlant(open_simulator(self.rig), self.rig)
        self.controller = load_controller(self.rig, "local-ik")
        self.reach = Reach(self.rig, self.controller)
        self.details, self.pictures = self.reach.details, []

    def decide(self, observation: Observation) -> Decision | None:
        number, tick = divmod(len(self.pictures), DRAWING_TICKS + REACHING_TICKS)
        if number == len(BENDS):
            return None
        line = curve(self.controller.base_px, *BENDS[number])[: 60 * (tick + 1) // DRAWING_TICKS]
        points = np.rint(((line + 0.5) * SIDE / 128 - 0.5) * 16).astype(np.int32)
        ink = cv2.polylines(np.zeros((SIDE, SIDE, 4), np.uint8), [points], False, (40, 40, 235, 255), 7, cv2.LINE_AA, 4)
        if tick == DRAWING_TICKS:
            self.reach.aim(self.controller.read_target(ink))
        frame = cv2.resize(self.plant.observe().image, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
        shown = frame * (1 - ink[..., 3:] / 255) + ink[..., :3]
        self.pictures.append(Image.fromarray(shown.clip(0, 255).astype(np.uint8)[..., ::-1]))
        return self.reach.decide(observation)


show = Show()
run_loop(show.rig, show.plant, show, record=False)
show.pictures[0].save(sys.argv[1], save_all=True, append_images=show.pictures[1:], duration=100, loop=0, quality=55)
