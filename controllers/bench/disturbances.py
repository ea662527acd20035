"""A bad day, as changes to the picture; and targets as a hand would draw them."""

import cv2
import numpy as np

from shapepilot.controllers.bench.stage import Disturbance
from shapepilot.controllers.shape.controller import Controller
from shapepilot.models.shape.discs import length_px, respace

WOBBLE_PX = 0.5  # the root mean square of a hand's error across the line
_FINE = 4


def moved_camera(shift_px: float, direction_rad: float, turn_deg: float) -> Disturbance:
    """What comes into view is black, as in the paper."""

    def disturb(view: np.ndarray) -> np.ndarray:
        size = view.shape[1], view.shape[0]
        matrix: np.ndarray = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn_deg, 1)
        matrix[:, 2] += shift_px * np.cos(direction_rad), shift_px * np.sin(direction_rad)
        return cv2.warpAffine(view, matrix, size, flags=cv2.INTER_CUBIC)

    return disturb


def dimmed(share: float) -> Disturbance:
    return lambda view: cv2.convertScaleAbs(view, alpha=share)


def boxed(line: np.ndarray, start: float, share: float, margin_px: float) -> Disturbance:
    """A black box over `share` of a line's length, from `start` along it, and `margin_px` past that."""
    part = respace(np.ascontiguousarray(line[:, :2]), 101)[round(100 * start) : round(100 * (start + share)) + 1]
    low, high = part.min(axis=0), part.max(axis=0)
    # Across the arm the box must clear its width; along it, it hides the share and no more.
    margins = np.where(high - low < 0.7 * share * length_px(line), margin_px, 0) if share < 1 else margin_px
    corners = np.rint([low - margins, high + margins]).astype(int).tolist()
    return lambda view: cv2.rectangle(view.copy(), corners[0], corners[1], (0, 0, 0), -1)


def drawn(controller: Controller, line: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An unsteady stroke along `line`, from half to twice the arm's width, on the template; and its centre line."""
    stroke = respace(np.ascontiguousarray(line[:, :2]), 64)
    along = np.linspace(0, 1, len(stroke))
    wobble = sum(random.standard_normal() * np.sin(k * np.pi * along + random.uniform(0, 6.3)) / k for k in range(2, 9))
    tangent = np.gradient(stroke, axis=0)
    normal = tangent[:, ::-1] * (1, -1) / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    stroke += normal * (WOBBLE_PX * wobble / np.sqrt(np.mean(wobble**2)) * np.minimum(1, 8 * along))[:, None]
    width_px = controller.arm_width_px * 2 ** random.uniform(-1, 1)
    canvas = cv2.resize(controller.template, None, fx=_FINE, fy=_FINE, interpolation=cv2.INTER_NEAREST)
    points = np.rint(((stroke + 0.5) * _FINE - 0.5) * 16).astype(np.int32)
    ink = (255, 255, 255) if controller.pale_arm else (0, 0, 0)
    cv2.polylines(canvas, [points], False, ink, round(width_px * _FINE), cv2.LINE_AA, 4)
    return cv2.resize(canvas, controller.template.shape[1::-1], interpolation=cv2.INTER_AREA), stroke
