"""Signed distances from many points to a capsule or a triangle mesh, compiled.

A `field` is (points, 4): the gap to the nearest forbidden place, and the direction in which that gap grows. Each
kernel lowers the field where its shape is nearer, so the field's first value also caps the search. `side` is 1 to
keep out of the shape, and -1 to stay inside it.

trimesh's own queries are far too slow for a planner's inner loop; the tests check these against them.
"""

import math

import numpy as np

from shapepilot.models.ctr.compiling import compiled, inlined, internal

Vector = tuple[float, float, float]
# Deep in a forbidden place nearly every triangle is as near as the next, and the exact depth does not matter.
_MANY_CORNERS, _ROUGH_SHARE = 30_000, 0.8
_RAY_NUDGE = (math.pi * 1e-8, math.e * 1e-8)  # so that a ray from a round number meets no edge


@inlined
def _at(rows: np.ndarray, row: int) -> Vector:
    return rows[row, 0], rows[row, 1], rows[row, 2]


@inlined
def _less(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@internal
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@internal
def _from_segment(point: Vector, a: Vector, b: Vector) -> Vector:
    """From the segment's nearest place to the point."""
    along, away = _less(b, a), _less(point, a)
    return _less(away, _times(along, min(max(_dot(away, along) / (_dot(along, along) + 1e-30), 0.0), 1.0)))


@internal
def _from_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> Vector:
    normal = _cross(_less(b, a), _less(c, a))
    nearest, least = (0.0, 0.0, 0.0), math.inf
    for start, end in ((a, b), (b, c), (c, a)):
        if _dot(_cross(_less(end, start), _less(point, start)), normal) <= 0:  # beyond this edge
            away = _from_segment(point, start, end)
            if _dot(away, away) < least:
                nearest, least = away, _dot(away, away)
    return nearest if least < math.inf else _times(normal, _dot(_less(point, a), normal) / _dot(normal, normal))


@internal
def _lower(field: np.ndarray, row: int, gap: float, away: Vector, sign: float) -> None:
    if gap < field[row, 0]:
        field[row, 0] = gap
        field[row, 1], field[row, 2], field[row, 3] = _times(away, sign / (math.sqrt(_dot(away, away)) + 1e-30))


@compiled
def lower_to_capsule(points: np.ndarray, ends: np.ndarray, radius: float, side: float, field: np.ndarray) -> None:
    for row in range(len(points)):
        away = _from_segment(_at(points, row), _at(ends, 0), _at(ends, 1))
        _lower(field, row, side * (math.sqrt(_dot(away, away)) - radius), away, side)


@internal
def _box_square(boxes: np.ndarray, node: int, point: Vector) -> float:
    square = 0.0
    for axis in range(3):
        square += max(boxes[node, axis] - point[axis], point[axis] - boxes[node, 3 + axis], 0.0) ** 2
    return square


@internal
def _encloses(corners: np.ndarray, boxes: np.ndarray, stack: np.ndarray, point: Vector) -> bool:
    """Whether a ray along x crosses the surface an odd number of times, which holds however the faces are wound."""
    leaves = len(boxes) // 2
    size = len(corners) // leaves
    point = (point[0], point[1] + _RAY_NUDGE[0], point[2] + _RAY_NUDGE[1])
    odd, depth, stack[0] = False, 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if _box_square(boxes, node, (max(point[0], boxes[node, 0]), point[1], point[2])) > 0:
            continue
        if node < leaves:
            stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
            depth += 2
            continue
        for k in range((node - leaves) * size, (node - leaves + 1) * size, 3):
            a, b, c = (
                _less(_at(corners, k), point),
                _less(_at(corners, k + 1), point),
                _less(_at(corners, k + 2), point),
            )
            u, v, w = _cross(b, c)[0], _cross(c, a)[0], _cross(a, b)[0]
            if u * v > 0 and u * w > 0 and (u * a[0] + v * b[0] + w * c[0]) * u > 0 and _has_area(a, b):
                odd = not odd
    return odd


@inlined
def _has_area(a: Vector, b: Vector) -> bool:
    """False for the single points that pad the tree's leaves."""
    return a[0] != b[0] or a[1] != b[1] or a[2] != b[2]


@internal
def _from_mesh(
    corners: np.ndarray, boxes: np.ndarray, stack: np.ndarray, point: Vector, away: Vector, share: float
) -> Vector:
    """From the surface to the point, or `away` if that is shorter. Nothing is nearer than `share` of it."""
    leaves = len(boxes) // 2
    size = len(corners) // leaves
    least, depth, stack[0] = _dot(away, away), 1, 1
    while depth:
        depth -= 1
        node = stack[depth]
        if _box_square(boxes, node, point) >= share * share * least:
            continue
        if node < leaves:
            nearer = 2 * node + (_box_square(boxes, 2 * node + 1, point) < _box_square(boxes, 2 * node, point))
            stack[depth], stack[depth + 1] = nearer ^ 1, nearer
            depth += 2
            continue
        for k in range((node - leaves) * size, (node - leaves + 1) * size, 3):
            found = _from_triangle(point, _at(corners, k), _at(corners, k + 1), _at(corners, k + 2))
            if _dot(found, found) < least:
                away, least = found, _dot(found, found)
    return away


@compiled
def lower_to_mesh(points: np.ndarray, corners: np.ndarray, boxes: np.ndarray, side: float, field: np.ndarray) -> None:
    """`corners` and `boxes` are a `Surface`'s. With `side` 0 it is a thin wall. Fastest for points in a chain."""
    stack = np.empty(64, np.int64)
    last, reach, sign = (0.0, 0.0, 0.0), 0.0, 1.0
    rough = _ROUGH_SHARE if len(corners) > _MANY_CORNERS else 1.0
    for row in range(len(points)):
        point = _at(points, row)
        step = _less(point, last)
        if side and _dot(step, step) >= reach * reach:  # any nearer, and the surface cannot lie between them
            sign = -side if _encloses(corners, boxes, stack, point) else side
        cap, share = (min(max(field[row, 0], 0.0), 1e9), 1.0) if sign > 0 else (1e9, rough)
        away = _from_mesh(corners, boxes, stack, point, (cap * (1 + 1e-9), 0.0, 0.0), share)
        gap = sign * math.sqrt(_dot(away, away))
        last, reach = point, share * abs(gap)
        _lower(field, row, gap, away, sign)
