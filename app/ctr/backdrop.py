"""What the 3D view draws behind the robot: axes in mm, the reachable workspace, and obstacles."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QGradient, QImage, QLinearGradient, QPainterPath, QPen, QRadialGradient
from scipy import ndimage

from shapepilot.app.ctr.brush import Brush
from shapepilot.app.ctr.camera import Camera
from shapepilot.app.window import theme
from shapepilot.app.window.painting import tinted
from shapepilot.models.ctr.obstacles import Capsule, Mesh, Obstacle, Sphere
from shapepilot.models.ctr.raster import fill_triangles

_HAZE_CELLS = 110
_SHADES = 48


def ruled_box(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Bounds round the points on a grid of round numbers, and that grid's step."""
    rough = max(np.ptp(points, axis=0).max(), 1e-3) / 11
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = float(steps[np.searchsorted(steps, rough)])
    return step * np.array([np.floor(points.min(axis=0) / step + 0.1), np.ceil(points.max(axis=0) / step - 0.1)]), step


def ruler(camera: Camera, bounds: np.ndarray, step: float, axis: int) -> np.ndarray:
    """An axis's marks: along the floor's nearer edge or, if it is upright, at the floor's leftmost corner."""
    floor = camera.floor(bounds)
    seen, ticks = camera.project(floor), np.arange(bounds[0, axis], bounds[1, axis] + step / 2, step)
    marks = np.tile(floor[seen[:, 0].argmin() if axis == camera.upright else seen[:, 2].argmax()], (len(ticks), 1))
    marks[:, axis] = ticks
    return marks


def paint_axes(brush: Brush, camera: Camera, bounds: np.ndarray, step: float) -> None:
    colours, middle = theme.colours, camera.project(camera.floor(bounds).mean(axis=0))
    for axis, name in enumerate("xyz"):
        marks = ruler(camera, bounds, step, axis)
        places, upright = camera.project(marks) * (1, 1, 0), axis == camera.upright
        along = places[-1] - places[0]
        outwards = np.array([-along[1], along[0], 0]) / (np.linalg.norm(along) + 1e-9)
        outwards *= np.sign(outwards @ (places[0] - middle + (0, 1e-3, 0)))
        if not upright:
            other, across = 3 - axis - camera.upright, marks.copy()
            across[:, other] = bounds[:, other].sum() - marks[:, other]
            for ends in camera.project(np.stack([marks, across], axis=1)):
                brush.line(ends, colours.line)
        brush.line(places[[0, -1]], colours.faint)
        if (room := np.linalg.norm(along[:2] / (44, 20))) < 2:  # seen end on
            continue
        for tick, place in zip(marks[1:-1, axis], places[1:-1], strict=True):
            if round(tick / step) % int(np.ceil((len(marks) - 1) / room)) == 0:
                brush.line(np.array([place, place + 4 * outwards]), colours.faint)
                brush.words(place + outwards * (22, 13, 0), f"{tick:zg}".replace("-", "−"), colours.muted)
        top = places[places[:, 1].argmin()] - (0, 11, 0)
        brush.words(top if upright else places.mean(axis=0) + outwards * (66, 30, 0), f"{name} (mm)", colours.muted)


def paint_workspace(brush: Brush, camera: Camera, tips: np.ndarray) -> None:
    """A haze that is thicker where more of the reachable tips lie."""
    seen = camera.project(tips)[:, :2]
    cell = (np.ptp(seen, axis=0).max() + 1e-6) / (_HAZE_CELLS - 17)
    origin = seen.min(axis=0) - 8 * cell
    cells = ((seen - origin) / cell).astype(int) @ (1, _HAZE_CELLS)
    counts = np.bincount(cells, minlength=_HAZE_CELLS**2).reshape(_HAZE_CELLS, -1).astype(np.float32)
    density = ndimage.gaussian_filter(counts, 2.4)
    pixels = np.empty((*density.shape, 4), np.uint8)
    pixels[:] = QColor(theme.colours.accent).getRgb()
    pixels[..., 3] = np.clip(4 * density - 0.2, 0, 1) * (18 + 24 * np.sqrt(density / density.max()))
    image = QImage(pixels.data, _HAZE_CELLS, _HAZE_CELLS, QImage.Format.Format_RGBA8888)
    brush.drawImage(QRectF(origin[0], origin[1], _HAZE_CELLS * cell, _HAZE_CELLS * cell), image)


def obstacle_colour(obstacle: Obstacle) -> str:
    return theme.CHANNELS[2] if obstacle.inside else theme.CHANNELS[1]


def paint_obstacles(brush: Brush, camera: Camera, obstacles: Sequence[Obstacle]) -> None:
    """See-through, so that the robot is never quite hidden."""
    for inside in (True, False):
        if meshes := [each for each in obstacles if isinstance(each, Mesh) and each.inside == inside]:
            _paint_meshes(brush, camera, meshes)
    rounded = [each for each in obstacles if not isinstance(each, Mesh)]
    for obstacle in sorted(rounded, key=lambda each: each.ends.sum(axis=0) @ camera.axes[2]):
        _paint_rounded(brush, camera, obstacle)


def paint_covers(brush: Brush, camera: Camera, obstacles: Sequence[Obstacle], backbone: np.ndarray) -> None:
    """Paints again each sphere and capsule that the backbone passes behind, so that it is not seen to go through."""
    seen = camera.project(backbone)
    for obstacle in obstacles:
        if isinstance(obstacle, Mesh) or obstacle.inside:
            continue
        apart = (camera.project(np.linspace(obstacle.ends[0], obstacle.ends[1], 12))[:, None] - seen).reshape(-1, 3)
        nearest = apart[np.hypot(apart[:, 0], apart[:, 1]).argmin()]
        if nearest[2] > 0 and np.hypot(*nearest[:2]) < obstacle.radius_mm * camera.zoom + 3:
            _paint_rounded(brush, camera, obstacle)


def _paint_rounded(brush: Brush, camera: Camera, obstacle: Sphere | Capsule) -> None:
    (start, end), radius = camera.project(obstacle.ends)[:, :2], obstacle.radius_mm * camera.zoom
    length, colour = float(np.hypot(*(end - start))), QColor(obstacle_colour(obstacle))
    opacity = 0.2 if obstacle.inside else 0.62
    shading: QGradient = QRadialGradient(QPointF(0, 0), radius, QPointF(-0.35 * radius, -0.4 * radius))
    stops = [(0.0, colour.lighter(150)), (0.65, colour), (1.0, colour.darker(125))]
    brush.save()
    brush.translate(*start)
    if length > 0.5:
        brush.rotate(np.degrees(np.arctan2(*(end - start)[::-1])))
        shading = QLinearGradient(0, -radius, 0, radius)
        stops = [(0.0, colour), (0.35, colour.lighter(145)), (0.75, colour), (1.0, colour.darker(125))]
    for place, shade in stops:
        shading.setColorAt(place, tinted(shade.name(), opacity))
    outline = QPainterPath()
    outline.addRoundedRect(QRectF(-radius, -radius, length + 2 * radius, 2 * radius), radius, radius)
    brush.setPen(QPen(tinted(colour.name(), 0.8), 1))
    brush.setBrush(shading)
    brush.drawPath(outline)
    brush.restore()


def _paint_meshes(brush: Brush, camera: Camera, meshes: list[Mesh]) -> None:
    width, height = camera.size
    pixels, depths = np.zeros((height, width), np.uint32), np.full((height, width), -np.inf, np.float32)
    colour, opacity = QColor(obstacle_colour(meshes[0])), 0.3 if meshes[0].inside else 0.62
    shades = [tinted(colour.lighter(int(level)).name(), opacity).rgba() for level in np.linspace(62, 135, _SHADES)]
    for mesh in meshes:
        seen = camera.project(mesh.placed(mesh.surface.sketch.reshape(-1, 3)))
        fill_triangles(seen.reshape(-1, 3, 3), np.array(shades, np.uint32), depths, pixels)
    brush.drawImage(0, 0, QImage(pixels.data, width, height, QImage.Format.Format_ARGB32))
