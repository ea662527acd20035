"""The 3D view's projection: parallel, so that lengths are to scale everywhere."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

HOME = (np.radians(24.0), np.radians(17.0))
_RAD_A_PIXEL = 0.008
_ZOOMS = (0.02, 400.0)  # pixels a mm


@dataclass(frozen=True, eq=False)
class Camera:
    centre: np.ndarray  # the point in the middle of the view
    stand: np.ndarray  # rows: the directions that look rightwards and upwards at no azimuth and elevation
    size: tuple[int, int]
    zoom: float = 1.0  # pixels a mm
    azimuth: float = HOME[0]
    elevation: float = HOME[1]

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: rightwards, downwards, and towards the eye."""
        along, up = self.stand
        right = np.cos(self.azimuth) * along + np.sin(self.azimuth) * np.cross(up, along)
        towards = np.cos(self.elevation) * np.cross(right, up) + np.sin(self.elevation) * up
        return np.array([right, np.cross(right, towards), towards])

    def project(self, points: np.ndarray) -> np.ndarray:
        """(…, 3): column, row and nearness, all in pixels."""
        return (points - self.centre) @ (self.zoom * self.axes.T) + (self.size[0] / 2, self.size[1] / 2, 0)

    def shift(self, pixels: np.ndarray) -> np.ndarray:
        """The move in the plane of the screen that looks like so many pixels."""
        return pixels @ self.axes[:2] / self.zoom

    def orbited(self, pixels: np.ndarray) -> "Camera":
        elevation = np.clip(self.elevation + _RAD_A_PIXEL * pixels[1], -np.pi / 2, np.pi / 2)
        return replace(self, azimuth=self.azimuth - _RAD_A_PIXEL * pixels[0], elevation=elevation)

    def panned(self, pixels: np.ndarray) -> "Camera":
        return replace(self, centre=self.centre - self.shift(pixels))

    def zoomed(self, factor: float, about: np.ndarray) -> "Camera":
        """What is under the pixel `about` stays there."""
        zoom = float(np.clip(self.zoom * factor, *_ZOOMS))
        offset = self.shift(about - np.array(self.size) / 2)
        return replace(self, zoom=zoom, centre=self.centre + offset * (1 - self.zoom / zoom))

    def fitted(self, points: np.ndarray) -> "Camera":
        seen = points @ self.axes.T
        zoom = (np.maximum(np.array(self.size) - (110, 64), 20) / (np.ptp(seen[:, :2], axis=0) + 1e-6)).min()
        middle = (seen.min(axis=0) + seen.max(axis=0)) / 2 @ self.axes
        return replace(self, zoom=float(np.clip(zoom, *_ZOOMS)), centre=middle)

    @property
    def upright(self) -> int:
        """Which of x, y and z is vertical."""
        return int(np.abs(self.stand[1]).argmax())

    def floor(self, bounds: np.ndarray) -> np.ndarray:
        """The four lower corners of a box."""
        corners = np.array(list(product(*bounds.T)))
        return corners[np.argsort(corners @ self.stand[1], kind="stable")[:4]]


def stand_for(base: np.ndarray) -> np.ndarray:
    """The axes that best show a robot going in from the left and bending upwards, which suits a wide view."""
    ways = np.vstack([np.eye(3), -np.eye(3)])
    along = ways[(ways @ base[:3, 2]).argmax()]
    return np.array([along, ways[(ways @ -base[:3, 1] - 9 * np.abs(ways @ along)).argmax()]])
