"""Reading a drawing: the stroke's centre line, whatever its width, its colour and what it was drawn on."""

from dataclasses import replace

import cv2
import numpy as np

from shapepilot.models.errors import DataError
from shapepilot.models.shape import ik
from shapepilot.models.shape.arm_model import ArmModel
from shapepilot.models.shape.discs import DISCS, ROUND, sideways_base, smooth_modes
from shapepilot.models.shape.scene import Scene
from shapepilot.models.shape.snapping import Sight
from shapepilot.models.shape.tracing import disc_kernel, ridge_radius, trace_arm

BLANK = "The target is blank: draw the shape as one stroke from the arm's base."
FOREIGN_LEVELS = 40  # a picture that typically differs this much from its backdrop shows something else
MAX_GAP_PX = 14  # between the base and the stroke, which a straight line then joins


def opaque_stroke(alpha: np.ndarray) -> Sight:
    """A stroke on nothing, from its opacity."""
    if alpha.max() < 8:
        raise DataError(BLANK)
    cover = np.minimum(alpha / np.percentile(alpha[alpha > 0.3 * alpha.max()], 70), 1).astype(np.float32)
    return Sight(cover, np.ones_like(cover))


def plain_backdrop(picture: np.ndarray, placed: np.ndarray, background: np.ndarray) -> np.ndarray | None:
    """One colour, if that explains more of `picture` than the background does of it once `placed`."""
    plain = np.broadcast_to(np.median(picture, axis=(0, 1)), picture.shape).astype(np.float32)
    shares = [(np.abs(a - b).max(axis=-1) < 10).mean() for a, b in ((picture, plain), (placed, background))]
    return plain if shares[0] > max(0.6, shares[1] + 0.005) else None


def painted_stroke(scene: Scene, image: np.ndarray, backdrop: np.ndarray) -> Sight:
    """A stroke on `backdrop`, which need only be roughly what it was drawn on."""
    difference = image - backdrop
    noise = 1.5 * float(np.median(np.abs(difference)))
    if noise > FOREIGN_LEVELS:
        raise DataError("The target does not show this rig's background: draw on the template, or on plain white.")
    rough = noise > 4
    if rough:  # another picture of the same place: even out the light, and allow its edges to be out of line
        slow = cv2.medianBlur((difference / 2 + 128).astype(np.uint8), 41).astype(np.float32)
        backdrop = backdrop + 2 * (cv2.GaussianBlur(slow, (0, 0), 3) - 127.5)
        nearest = np.clip(image, cv2.erode(backdrop, disc_kernel(7)), cv2.dilate(backdrop, disc_kernel(7)))
        difference, noise = image - nearest, 7.0
    strength = np.sqrt((difference**2).mean(axis=-1))
    peak = np.sort(strength, axis=None)[-20]
    if peak < 12 + 4 * noise:
        raise DataError(BLANK)
    colour = np.median(image[strength >= 0.7 * peak], axis=0)
    shadow = 0.55 if rough else scene.darkest_shadow
    if np.linalg.norm(colour) > (shadow - 0.1) * np.linalg.norm(np.median(backdrop[strength >= 0.7 * peak], axis=0)):
        shadow = max(shadow, 0.6 if rough else 0.95)  # a faint stroke is no shadow
    paper = replace(scene, background=backdrop, colour=colour, noise=noise, darkest_shadow=shadow)
    cover, trust = paper.coverage(image)
    cover *= np.linalg.norm(image - colour, axis=-1) < np.linalg.norm(backdrop - colour, axis=-1)  # one pen, one colour
    if rough:
        trust = np.minimum(trust, cv2.erode(paper.contrast, disc_kernel(5)))
    return Sight(cover, trust)


def stroke_line(model: ArmModel, sight: Sight) -> np.ndarray:
    """Discs along the stroke, from the arm's base. A CNN would shorten or invent hooks, so the stroke is traced."""
    sight = Sight(sight.cover, sight.trust * ~_behind_base(model.scene))
    mask = (sight.evidence > 0.3).astype(np.uint8)
    if mask.sum() < 8:
        raise DataError(BLANK)
    base = model.scene.base
    gaps = np.linalg.norm(np.argwhere(mask)[:, ::-1] - base, axis=1)
    if gaps.min() > MAX_GAP_PX:
        raise DataError(
            f"The stroke does not start at the arm's base, {base[0] / mask.shape[1]:.0%} across the picture and "
            f"{base[1] / mask.shape[0]:.0%} down: draw it from there."
        )
    traced = trace_arm(sight, base, min(ridge_radius(mask[None]), model.scene.radius))
    if traced is None:
        raise DataError("The stroke is too short to follow: draw the whole arm, from its base to its tip.")
    modes = _pen_modes(model.scene.heading)
    best = sight.snap(traced, ROUND, modes, 10)
    # Where a hook touches the body, the trace takes a short cut; a reachable shape may then explain more.
    guesses = [ik.MatchDiscs(discs, ik.LINE) for discs in (traced, model.encoder(sight.evidence))]
    states = np.concatenate([model.nearest_states([guess], 10) for guess in guesses])
    shapes = model.self_model.shapes(states)[0]
    shapes[..., 2] = np.median(best.discs[:, 2])
    other = min((sight.snap(discs, ROUND, modes, 8, reach_px=5) for discs in shapes), key=lambda snap: snap.mismatch_px)
    return (other if other.mismatch_px < 0.9 * best.mismatch_px - 2 else best).discs


def _behind_base(scene: Scene) -> np.ndarray:
    """Where a stroke that starts inside the mount would be."""
    offsets = np.indices(scene.steady.shape)[::-1].transpose(1, 2, 0) - scene.base
    along, across = offsets @ scene.heading, offsets @ (-scene.heading[1], scene.heading[0])
    return (along < -1) & (np.abs(across) < 3 * scene.radius)


def _pen_modes(heading: np.ndarray) -> np.ndarray:
    """A stroke may wander, begin beside the base and have any one width."""
    return np.column_stack(
        [smooth_modes(2.0, 0.05, bends=10), sideways_base(heading, 1.0), np.tile([0, 0, 0.5], DISCS)]
    )
