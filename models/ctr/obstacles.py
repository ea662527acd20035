"""Spheres, capsules and meshes that the robot must keep out of, or stay inside. Lengths are in mm."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, InstanceOf, model_validator
from scipy.spatial.transform import Rotation

from shapepilot.models.ctr import distances
from shapepilot.models.ctr.surface import Surface
from shapepilot.models.ctr.toml_files import Section

FARTHEST_MM = 1e6
Coordinate = Annotated[float, Field(ge=-FARTHEST_MM, le=FARTHEST_MM)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Size = Annotated[float, Field(gt=0, le=FARTHEST_MM)]


class _Obstacle(Section):
    shape: str
    name: str = ""
    inside: bool = False  # the robot stays inside it

    @property
    def side(self) -> float:
        return -1.0 if self.inside else 1.0


class Sphere(_Obstacle):
    shape: Literal["sphere"] = "sphere"
    centre_mm: Point
    radius_mm: Size

    @property
    def ends(self) -> np.ndarray:
        return np.array([self.centre_mm, self.centre_mm])

    def lower(self, points: np.ndarray, field: np.ndarray) -> None:
        distances.lower_to_capsule(points, self.ends, self.radius_mm, self.side, field)


class Capsule(_Obstacle):
    shape: Literal["capsule"] = "capsule"
    from_mm: Point
    to_mm: Point
    radius_mm: Size

    @property
    def ends(self) -> np.ndarray:
        return np.array([self.from_mm, self.to_mm])

    def lower(self, points: np.ndarray, field: np.ndarray) -> None:
        distances.lower_to_capsule(points, self.ends, self.radius_mm, self.side, field)


class Mesh(_Obstacle):
    """The file's corners are scaled, turned about x, y and z in that order, and moved. An open mesh is a thin wall."""

    shape: Literal["mesh"] = "mesh"
    file: str
    scale: Annotated[Size, Field(ge=1e-6)] = 1.0
    rotation_deg: Point = (0.0, 0.0, 0.0)
    position_mm: Point = (0.0, 0.0, 0.0)
    surface: InstanceOf[Surface] = Field(exclude=True, repr=False)

    @model_validator(mode="after")
    def _has_an_inside(self) -> Self:
        if self.inside and self.surface.open_edges:
            raise ValueError(f"{self.file} has {self.surface.open_edges} open edges, so no inside: close its holes")
        return self

    @property
    def turn(self) -> np.ndarray:
        return Rotation.from_euler("xyz", self.rotation_deg, degrees=True).as_matrix()

    def placed(self, points: np.ndarray) -> np.ndarray:
        """From the file's coordinates to the scene's."""
        return points @ (self.scale * self.turn.T) + self.position_mm

    def lower(self, points: np.ndarray, field: np.ndarray) -> None:
        turn, surface = self.turn, self.surface
        own = empty_field(field[:, 0] / self.scale)
        side = 0.0 if surface.open_edges else self.side
        local = (points - self.position_mm) @ (turn / self.scale)
        distances.lower_to_mesh(local, surface.corners, surface.boxes, side, own)
        nearer = np.flatnonzero(own[:, 0] < field[:, 0] / self.scale)
        field[nearer, 0], field[nearer, 1:] = self.scale * own[nearer, 0], own[nearer, 1:] @ turn.T


Obstacle = Annotated[Sphere | Capsule | Mesh, Field(discriminator="shape")]


def carried(obstacle: Obstacle, frame: np.ndarray) -> Obstacle:
    """The obstacle moved rigidly by a 4×4 frame."""
    points = {key: value for key, value in obstacle if key in ("centre_mm", "from_mm", "to_mm", "position_mm")}
    changes = {key: frame[:3, :3] @ point + frame[:3, 3] for key, point in points.items()}
    if isinstance(obstacle, Mesh):
        changes["rotation_deg"] = Rotation.from_matrix(frame[:3, :3] @ obstacle.turn).as_euler("xyz", degrees=True)
    return obstacle.model_copy(update={key: tuple(value.tolist()) for key, value in changes.items()})


def looks_like_metres(surface: Surface) -> bool:
    return bool(np.ptp(surface.bounds, axis=0).max() < 1)


def empty_field(caps: np.ndarray) -> np.ndarray:
    field = np.zeros((caps.size, 4))
    field[:, 0] = caps.ravel()
    return field


def gaps(obstacles: Sequence[Obstacle], points: np.ndarray, cap: np.ndarray | float = np.inf) -> np.ndarray:
    """(…, 4): each point's gap to the nearest forbidden place (negative within one), and the way in which it grows.

    A gap over `cap` is given as `cap`, which saves searching a mesh.
    """
    field = empty_field(np.broadcast_to(cap, points.shape[:-1]))
    flat = np.array(points.reshape(-1, 3), dtype=float, order="C")
    for obstacle in sorted(obstacles, key=lambda each: each.shape == "mesh"):
        obstacle.lower(flat, field)
    return field.reshape(*points.shape[:-1], 4)


def title(obstacles: Sequence[Obstacle], index: int) -> str:
    """What messages call an obstacle."""
    obstacle = obstacles[index]
    return f'"{obstacle.name}"' if obstacle.name else f"{obstacle.shape} {index + 1}"
