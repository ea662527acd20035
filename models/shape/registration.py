"""Where the camera has moved to, and how the light has changed, told from the background."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from shapepilot.models.compiling import kernel
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.snapping import solve_positive

EDGE_POINTS, LIGHT_POINTS = 400, 300
MIN_SLOPE = 4.0  # grey levels a pixel; fainter edges may be shadows
MAX_TURN_DEG, MAX_SHIFT_PX = 16, 56  # of the search


@dataclass(frozen=True)
class Placement:
    """Takes the scene's pixels to a picture's: a turn about the centre, then a shift."""

    pose: np.ndarray  # x and y (px), angle (rad)
    light: np.ndarray  # the picture's gain in blue, green and red
    agreement: float  # the share of the background's edges that are in place, in the direction with the fewest


class Registration:
    def __init__(self, scene: Scene) -> None:
        self._size = scene.background.shape[1::-1]
        self._centre = (np.array(self._size) - 1) / 2
        self._tolerance = 5 + 2 * scene.noise
        grey = _smooth_grey(scene.background)
        slopes = np.stack(np.gradient(grey)[::-1], axis=-1)
        strength = np.linalg.norm(slopes, axis=-1)
        steady = scene.steady.astype(bool)
        inner = np.zeros_like(steady)
        inner[2:-2, 2:-2] = True
        edges = _spread_points(inner & steady & (strength > MIN_SLOPE), EDGE_POINTS)
        x, y = edges.T
        arms = edges - self._centre
        turning = slopes[y, x, 1] * arms[:, 0] - slopes[y, x, 0] * arms[:, 1]
        self._edges = np.column_stack([arms, grey[y, x], slopes[y, x], turning]).astype(float)
        flat = inner & (grey >= np.percentile(grey, 40))
        flat &= strength <= np.percentile(strength[flat], 60)
        points = _spread_points(flat & steady if (flat & steady).sum() > LIGHT_POINTS else flat, LIGHT_POINTS)
        self._light_points = np.column_stack([points, np.ones(len(points))])
        self._light_colours = scene.background[points[:, 1], points[:, 0]] + 1
        self._too_dark = grey[flat].mean() < 30
        self._coarse = _edge_picture(grey)

    def matrix(self, pose: np.ndarray) -> np.ndarray:
        cos, sin, (x, y) = math.cos(pose[2]), math.sin(pose[2]), self._centre
        return np.array([[cos, -sin, x + pose[0] - cos * x + sin * y], [sin, cos, y + pose[1] - sin * x - cos * y]])

    def follow(self, view: np.ndarray, pose: np.ndarray, steps: int = 2) -> Placement:
        """Refine a pose that is within a pixel or two."""
        light, pose = self._light(view, pose), pose.copy()
        gain = 0.114 * light[0] + 0.587 * light[1] + 0.299 * light[2]
        agreement = _align(_smooth_grey(view), gain, self._edges, self._tolerance, pose, steps)
        return Placement(pose, light, agreement)

    def search(self, view: np.ndarray) -> Placement:
        """The best pose from scratch."""
        margin, found = MAX_SHIFT_PX // 2, []
        padded = cv2.copyMakeBorder(_edge_picture(_smooth_grey(view)), *[margin] * 4, cv2.BORDER_CONSTANT)  # type: ignore[call-overload]
        size = self._coarse.shape[::-1]
        for degrees in range(-MAX_TURN_DEG, MAX_TURN_DEG + 1, 2):
            turn = cv2.getRotationMatrix2D(((size[0] - 1) / 2, (size[1] - 1) / 2), -degrees, 1)
            scores = cv2.matchTemplate(padded, cv2.warpAffine(self._coarse, turn, size), cv2.TM_CCORR)
            _, score, _, corner = cv2.minMaxLoc(scores)
            found.append((score, [2 * (corner[0] - margin), 2 * (corner[1] - margin), math.radians(degrees)]))
        poses = [np.zeros(3)] + [np.array(pose, float) for _, pose in sorted(found, reverse=True)[:4]]
        placements = [self.follow(view, self.follow(view, pose, 10).pose, 6) for pose in poses]
        return max(placements, key=lambda each: each.agreement - 1e-3 * np.abs(each.pose[:2]).sum())

    def undo(self, view: np.ndarray, placement: Placement) -> tuple[np.ndarray, np.ndarray | None]:
        """The view in the scene's place and light, as float32, and which pixels it reaches if not all."""
        image = cv2.transform(view.astype(np.float32), np.diag(1 / placement.light))
        if not placement.pose.any():
            return image, None
        matrix, flags = self.matrix(placement.pose), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        reached = cv2.warpAffine(np.ones(view.shape[:2], np.float32), matrix, self._size, flags=flags)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP  # blurred clutter would no longer match the background
        image = cv2.warpAffine(image, matrix, self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return image, (reached > 0.99).astype(np.float32)

    def _light(self, view: np.ndarray, pose: np.ndarray) -> np.ndarray:
        points = (self._light_points @ self.matrix(pose).T).astype(np.float32)[None]
        ratios = (cv2.remap(view, points, None, cv2.INTER_LINEAR)[0] + np.float32(1)) / self._light_colours
        ratios = ratios[ratios[:, 1] > 0.2]  # not outside the picture, nor under something black
        if self._too_dark or len(ratios) < 0.15 * LIGHT_POINTS:
            return np.ones(3)
        return np.maximum(np.sort(ratios, axis=0)[len(ratios) // 2].astype(float), 0.1)


def _smooth_grey(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32), (5, 5), 1.0)


def _edge_picture(grey: np.ndarray) -> np.ndarray:
    """Half size, with slow changes of light removed and strong edges tamed."""
    small = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.tanh((small - cv2.GaussianBlur(small, (0, 0), 2)) / (0.1 * small.mean() + 1))


def _spread_points(mask: np.ndarray, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.argwhere(mask))[:count, ::-1]


@kernel(fastmath=True, error_model="numpy")
def _align(grey: np.ndarray, gain: float, edges: np.ndarray, tolerance: float, pose: np.ndarray, steps: int) -> float:
    """Robust Gauss-Newton on `pose`, in place. An edge is x, y, its grey, and that grey's slope in the pose."""
    height, width = grey.shape
    for _ in range(steps):
        normal, gradient, inside, agreeing = np.zeros((3, 3)), np.zeros(3), np.full(2, 3.0), np.full(2, 3.0)
        # Where the background has no edges, the camera is taken to stay put.
        normal[0, 0], normal[1, 1], normal[2, 2] = 0.5, 0.5, 1000.0
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        for edge in edges:
            x = (width - 1) / 2 + pose[0] + cos * edge[0] - sin * edge[1]
            y = (height - 1) / 2 + pose[1] + sin * edge[0] + cos * edge[1]
            slope = edge[3] * edge[3] + edge[4] * edge[4]
            seen = 1 <= x < width - 2 and 1 <= y < height - 2
            for axis in range(2):
                inside[axis] += (1.0 if seen else 0.3) * edge[3 + axis] ** 2 / slope
            if not seen:
                continue
            i, j = int(x), int(y)
            upper = grey[j, i] + (x - i) * (grey[j, i + 1] - grey[j, i])
            lower = grey[j + 1, i] + (x - i) * (grey[j + 1, i + 1] - grey[j + 1, i])
            error = edge[2] - (upper + (y - j) * (lower - upper)) / gain
            allowed = tolerance * tolerance + 0.25 * slope
            weight = 1 / (allowed * (1 + 0.5 * error * error / allowed) ** 2)
            for a in range(3):
                gradient[a] += weight * error * edge[3 + a]
                for b in range(3):
                    normal[a, b] += weight * edge[3 + a] * edge[3 + b]
            if error * error < allowed:
                for axis in range(2):
                    agreeing[axis] += edge[3 + axis] ** 2 / slope
        change = solve_positive(normal, gradient)
        pose[0] += cos * change[0] - sin * change[1]
        pose[1] += sin * change[0] + cos * change[1]
        pose[2] += change[2]
    return min(agreeing[0] / inside[0], agreeing[1] / inside[1])
