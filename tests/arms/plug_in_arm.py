"""Another package's simulator: a flat arm of arcs with round ends, which shares no code with ours."""

import cv2
import numpy as np


class PlugInArm:
    """Each channel, -1 to 1, bends one section. With `stretch`, the last one lengthens the whole arm instead."""

    def __init__(
        self,
        channels=3,
        stretch=False,
        size=(320, 240),
        base=(160, 225),
        heading_deg=-90,
        length=140,
        radius=7,
        colour=(40, 140, 250),
        wall=(130, 110, 40),
        noise=2.0,
        lag_s=0.4,
        play=0.08,
        dead=None,
        band_colour=None,
        creep=0.0,
        seed=0,
    ):
        self.size, self.base, self.heading = tuple(size), np.array(base, float), np.radians(heading_deg)
        self.length, self.radius, self.colour, self.stretch = length, radius, colour, stretch
        self.noise, self.lag_s, self.play, self.dead = noise, lag_s, play, dead
        self.band_colour, self.creep = band_colour, creep
        self.pressure, self.relaxed, self.held = np.zeros((3, channels))
        cv2.setRNGSeed(seed)
        ramp = np.linspace(0.85, 1.1, size[0])[None, :, None] * np.ones((size[1], 1, 1))
        self.wall = (ramp * wall).clip(0, 255).astype(np.uint8)
        cv2.rectangle(self.wall, (8, 10), (50, 60), (90, 60, 90), -1)
        cv2.circle(self.wall, (size[0] - 30, size[1] - 40), 18, (200, 200, 190), -1)

    def step(self, command, dt):
        self.pressure += (command - self.pressure) * (1 - np.exp(-dt / self.lag_s))
        self.relaxed += (self.pressure - self.relaxed) * (1 - np.exp(-dt / 4))
        pushed = self.pressure + self.creep * (self.relaxed - self.pressure)
        self.held = np.clip(self.held, pushed - self.play, pushed + self.play)
        if self.dead is not None:
            self.held[self.dead] = 0

    def centre_line(self):
        bends, length = (
            (self.held[:-1], self.length * (1 + 0.15 * self.held[-1])) if self.stretch else (self.held, self.length)
        )
        angles = self.heading + np.cumsum(np.repeat(bends, 60 // len(bends))) * 3.2 / 60
        steps = length / len(angles) * np.stack([np.cos(angles), np.sin(angles)], 1)
        return self.base + np.vstack([[0, 0], np.cumsum(steps, axis=0)])

    def frame(self):
        image = self.wall.copy()
        points = np.rint(self.centre_line() * 16).astype(np.int32)
        cv2.polylines(image, [points], False, self.colour, 2 * self.radius, cv2.LINE_AA, 4)
        if self.band_colour:
            bands = [points[start : start + 4] for start in range(4, 56, 14)]
            cv2.polylines(image, bands, False, self.band_colour, 2 * self.radius, cv2.LINE_AA, 4)
        noise = cv2.randn(np.empty(image.shape, np.int16), (0, 0, 0), (self.noise,) * 3) if self.noise else 0
        return cv2.add(image, noise, dtype=cv2.CV_8U) if self.noise else image
