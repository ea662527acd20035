"""What the 3D view draws in front: the robot, the other solutions, the path and the handles."""

import numpy as np

from shapepilot.app.ctr.backdrop import obstacle_colour
from shapepilot.app.ctr.brush import Brush, tube_colour
from shapepilot.app.ctr.camera import Camera
from shapepilot.app.window import theme
from shapepilot.app.window.painting import tinted
from shapepilot.controllers.ctr.choices import Choices
from shapepilot.controllers.ctr.handles import Handle
from shapepilot.controllers.ctr.scene import Scene
from shapepilot.controllers.ctr.sweep import between
from shapepilot.controllers.ctr.trajectory import Trajectory
from shapepilot.models.ctr.mechanics import Mechanics

_POINTS = 60
_GHOST_POINTS = 18
_PATH_POINTS = 600
_HALO_PX = 5.0  # tubes of 1 mm are hard to see to scale


def ghost_curves(choices: Choices) -> np.ndarray:
    backbone = choices.solutions.shapes.backbone
    return backbone[:, np.linspace(0, backbone.shape[1] - 1, _GHOST_POINTS).astype(int)]


def paint_ghosts(brush: Brush, camera: Camera, choices: Choices, hovered: int | None) -> None:
    colours, opacity = theme.colours, float(np.clip(1.6 / np.sqrt(len(choices)), 0.22, 0.7))
    for row, (curve, clear) in enumerate(zip(camera.project(ghost_curves(choices)), choices.clear, strict=True)):
        colour = colours.accent if clear else colours.caution
        if row == hovered:
            brush.line(curve, colour, 2.0)
        else:
            brush.line(curve, tinted(colour, opacity if clear else 0.7 * opacity), dashed=not clear)


def paint_robot(
    brush: Brush, camera: Camera, mechanics: Mechanics, joints: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """Lengths and diameters are to scale, inside a halo of each tube's colour. Returns the backbone."""
    colours, shapes = theme.colours, mechanics.solve(joints, points=_POINTS)
    backbone, ends = shapes.backbone[0], np.append(mechanics.tube_ends_mm(joints), 0)
    shadow = backbone.copy()
    shadow[:, camera.upright] = floor[0, camera.upright]
    brush.line(camera.project(shadow[::-3]), tinted(colours.muted, 0.25), 2.0)
    brush.line(camera.project(np.array([shadow[-1], backbone[-1]])), tinted(colours.muted, 0.35), dashed=True)
    turns, reach = np.linspace(0, 2 * np.pi, 25), 0.035 * mechanics.robot.tubes[0].length_mm
    plate = mechanics.base[:3, 3] + reach * np.column_stack([np.cos(turns), np.sin(turns)]) @ mechanics.base[:3, :2].T
    brush.line(camera.project(plate), colours.muted, 1.5)
    seen, places = camera.project(backbone), ends / max(ends[0], 1e-9) * (_POINTS - 1)
    for number, tube in enumerate(mechanics.robot.tubes):
        if (start := places[number + 1]) < (end := places[number]):
            curve = between(seen, np.concatenate([[start], np.arange(np.floor(start) + 1, end), [end]]))
            width = tube.outer_diameter_mm * camera.zoom
            brush.line(curve, tinted(tube_colour(number), 0.3), width + _HALO_PX)
            brush.line(curve, tube_colour(number), width)
    brush.dot(camera.project(shapes.tip[0, :3, 3]), 3.0, tube_colour(0))
    return backbone


def paint_path(brush: Brush, camera: Camera, scene: Scene, trajectory: Trajectory | None) -> None:
    """Green where it is followed, and red where it is not."""
    if not (path := trajectory.targets if trajectory else scene.path):
        return
    colours, rows = theme.colours, np.unique(np.linspace(0, len(path) - 1, _PATH_POINTS).astype(int))
    seen = camera.project(path.frames[:, 0, :3, 3])
    if not trajectory:
        brush.line(seen[rows], colours.muted, dashed=True)
        return
    followed = trajectory.followed[rows]
    for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(followed)) + 1):
        colour = colours.good if followed[run[0]] else colours.target
        brush.line(seen[rows[max(run[0] - 1, 0) : run[-1] + 1]], colour, 1.8)
    for fault in filter(None, (trajectory.fault, trajectory.stop)):
        brush.dot(seen[fault.row], 8, colours.stop, colours.card)
        brush.words(seen[fault.row], "!", colours.white)


def paint_handle(brush: Brush, camera: Camera, handle: Handle, scene: Scene, lit: bool) -> None:
    colours, place = theme.colours, camera.project(handle.position)
    colour = colours.good if handle.role == "waypoint" else colours.target
    if handle.role == "obstacle":
        colour = obstacle_colour(scene.obstacles[handle.index])
    if handle.anchor is not None:
        brush.line(np.array([camera.project(handle.anchor), place]), colour, 1.8 if handle.role == "tangent" else 1.0)
    radius = {"target": 6.5, "waypoint": 7.5, "tangent": 4.5}.get(handle.role, 3.5)
    if lit:
        brush.dot(place, radius + 5, tinted(colour, 0.22))
    if handle.role == "target":  # a ring, so that the tip shows through it
        brush.dot(place, radius, tinted(colour, 0.18), colour)
    else:
        brush.dot(place, radius, colour, colours.card)
    if handle.role == "waypoint":
        brush.words(place, str(handle.index + 1), colours.card)
