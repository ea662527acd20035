"""What a press and a drag mean under each tool. Each takes the pointer's trail so far, in pixels of the view."""

from typing import Any

import cv2
import numpy as np

from shapepilot.controllers.teleop.goals import MAX_POINTS, Goal, Pin, Zone

Trail = list[tuple[float, float]]
GRAB_PX = 10.0
AIMING_PX = 5.0  # a shorter drag from a tip is a click, and gives no direction
TIP_FROM = 0.9  # a hold this far along the arm is on its tip


def tip_at(trail: Trail, earlier: Goal | None) -> Goal:
    x, y = np.subtract(trail[-1], trail[0])
    direction_deg = round(float(np.degrees(np.arctan2(y, x))), 1) if np.hypot(x, y) >= AIMING_PX else None
    return _added(earlier, tip=trail[0], direction_deg=direction_deg)


def part_along(trail: Trail, earlier: Goal | None) -> Goal:
    return _added(earlier, part=_thinned(trail))


def hold_on(arm: np.ndarray, point: tuple[float, float]) -> Pin | None:
    """The point of the arm's discs that is under the pointer."""
    along = np.linspace(0.1, 1, 91)
    line = np.column_stack([np.interp(along, np.linspace(0, 1, len(arm)), arm[:, axis]) for axis in (0, 1)])
    gaps = np.linalg.norm(line - point, axis=1)
    if gaps.min() > GRAB_PX:
        return None
    nearest = -1 if along[np.argmin(gaps)] >= TIP_FROM else np.argmin(gaps)
    return Pin(along=round(along[nearest], 2), at=line[nearest])


def dragged(hold: Pin, trail: Trail, earlier: Goal | None) -> Goal:
    place = np.round(np.add(hold.at, trail[-1]) - trail[0], 2)
    if hold.along == 1:
        return _added(earlier, tip=place)
    others = [pin for pin in earlier.pins if abs(pin.along - hold.along) > 0.1] if earlier else []
    return _added(earlier, pins=(*others, hold.but(at=place)))


def zone_along(trail: Trail, radius: float) -> Zone:
    """A stroke that comes back to its start also takes in what it went round."""
    gaps = np.linalg.norm(np.subtract(trail, trail[0]), axis=1)
    return Zone(points=_thinned(trail), radius=radius, filled=bool(gaps[-1] < 2 * radius < gaps.max() / 1.5))


def covers(zone: Zone, point: tuple[float, float]) -> bool:
    outline = np.array(zone.points if zone.filled else [*zone.points, *zone.points[::-1]], np.float32)
    return cv2.pointPolygonTest(outline, point, True) >= -zone.radius


def _added(earlier: Goal | None, **parts: Any) -> Goal:
    return earlier.but(**parts) if earlier and not earlier.is_whole else Goal(**parts)


def _thinned(trail: Trail) -> Trail:
    return [*trail[: -1 : 1 + len(trail) // (MAX_POINTS // 4)], trail[-1]]
