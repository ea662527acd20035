"""Reading a target picture: a photograph of the arm, or a drawing."""

from dataclasses import dataclass

import cv2
import numpy as np

from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.eye import PLACEABLE, STILL_PX
from shapepilot.models.shape.locating import locate
from shapepilot.models.shape.registration import Placement
from shapepilot.models.shape.snapping import Sight
from shapepilot.models.shape.strokes import opaque_stroke, painted_stroke, plain_backdrop, stroke_line
from shapepilot.models.shape.tracing import disc_kernel, trace_arm


@dataclass(frozen=True)
class Reading:
    discs: np.ndarray
    state: np.ndarray | None  # what a photograph shows; a drawing's width says nothing, so it has none
    on_background: bool = True


def read_shape(model: ArmModel, picture: np.ndarray) -> Reading:
    """The shape in a BGR or BGRA picture of the view's size, in the scene's pixels."""
    if picture.shape[2] == 4:
        return Reading(stroke_line(model, opaque_stroke(picture[..., 3])), None, False)
    scene, registration = model.scene, model.registration
    placement = registration.search(picture)
    if placement.agreement < PLACEABLE:
        placement = registration.follow(picture, np.zeros(3), 1)
    if placement.agreement < PLACEABLE or np.abs(placement.pose * (1, 1, 50)).max() < STILL_PX:
        placement = Placement(np.zeros(3), placement.light, placement.agreement)
    image, reached = registration.undo(picture, placement)
    if reached is not None:
        image = np.where(reached[..., None] > 0, image, scene.background)

    if (plain := plain_backdrop(picture, image, scene.background)) is not None:
        return Reading(stroke_line(model, painted_stroke(scene, picture.astype(np.float32), plain)), None, False)

    sight = scene.look(image, reached)
    on_template = (
        scene.noise > 0.4 and (picture == scene.template).all(axis=-1).mean() > 0.7
    )  # a camera is never so exact
    if not on_template and (photograph := _as_photograph(model, sight, picture if reached is None else image)):
        return photograph
    return Reading(stroke_line(model, painted_stroke(scene, image, scene.background)), None)


def grain_inside(sight: Sight, image: np.ndarray) -> float:
    """The typical step between neighbouring pixels inside the arm: a pen leaves none, a camera some."""
    core = cv2.erode((sight.evidence > 0.5).astype(np.uint8), disc_kernel(5)).astype(bool)
    steps = np.abs(np.diff(image.astype(np.float32), axis=0))[core[1:] & core[:-1]]
    return float(np.percentile(steps, 70)) if steps.size > 30 else np.nan


def _as_photograph(model: ArmModel, sight: Sight, image: np.ndarray) -> Reading | None:
    traced = trace_arm(sight, model.scene.base, model.scene.radius)
    if traced is None or (model.scene.noise > 0.4 and model.habits.grain >= 1 and grain_inside(sight, image) == 0):
        return None
    found = locate(model, sight, [model.encoder(sight.evidence), traced])
    if found.score > (2.5 * model.habits.mismatch + 0.02) * sight.area_px:
        return None
    return Reading(found.snap.discs, found.state)
