"""Scenes as TOML files. Meshes and a trained planner lie in the scene's folder, so that it can be moved whole."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

import numpy as np
import tomlkit
from pydantic import Field, ValidationError

from shapepilot.controllers.ctr.choices import Rank
from shapepilot.controllers.ctr.scene import MARGIN_MM, MAX_OBSTACLES, Scene, make_obstacle
from shapepilot.controllers.ctr.shipped import benchmark_robot
from shapepilot.controllers.ctr.waypoints import MAX_WAYPOINTS
from shapepilot.hardware.files import write_atomically
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import load_model
from shapepilot.models.ctr.obstacles import Coordinate, Mesh, Obstacle, Size, looks_like_metres
from shapepilot.models.ctr.robot import make_robot
from shapepilot.models.ctr.surface import Surface, read_surface
from shapepilot.models.ctr.targets import Kind, Targets
from shapepilot.models.ctr.toml_files import Section, check_format, read_toml, refusal
from shapepilot.models.errors import DataError

FORMAT = 1


class _Target(Section):
    kind: Kind = Kind.POSITION
    values: list[Coordinate]


class _Path(Section):
    kind: Kind = Kind.POSITION
    step_mm: Size | None = None
    waypoints: list[list[Coordinate]] = Field(min_length=1, max_length=MAX_WAYPOINTS)


class _File(Section):
    format: int = FORMAT
    margin_mm: Annotated[float, Field(ge=0, le=1000)] = MARGIN_MM
    rank: Rank = Rank.ACCURACY
    joints: list[Coordinate] | None = None
    model: str | None = None
    target: _Target | None = None
    obstacles: list[dict[str, Any]] = Field(default=[], max_length=MAX_OBSTACLES)
    path: _Path | None = None
    robot: dict[str, Any] | None = None


def load_scene(path: Path | str, read_mesh: Callable[[Path], Surface] = read_surface) -> Scene:
    path = Path(path)
    file, read_mesh = _parsed(path), cache(read_mesh)
    robot = make_robot(file.robot, f"The robot in {path.name}") if file.robot is not None else benchmark_robot()
    tubes, target, route = len(robot.tubes), file.target, file.path
    try:
        joints = None if file.joints is None else Mechanics(robot).checked(np.array(file.joints))[0]
    except DataError as error:
        raise DataError(f"The joints in {path.name} cannot be used. {error}") from None
    return Scene(
        robot,
        load_model(_beside(path, file.model)) if file.model else None,
        tuple(_obstacle(entry, number, path, read_mesh) for number, entry in enumerate(file.obstacles, 1)),
        file.margin_mm,
        file.rank,
        joints,
        _targets(target.kind, [target.values], tubes, lambda _: f"The target in {path.name}") if target else None,
        _targets(route.kind, route.waypoints, tubes, lambda row: f"Waypoint {row + 1} of {path.name}")
        if route
        else None,
        route.step_mm if route else None,
    )


def save_scene(scene: Scene, path: Path | str) -> None:
    """The robot goes into the file. A mesh or a model that is not in the folder yet is copied to NAME.files."""
    path = Path(path)
    content: dict[str, Any] = {"format": FORMAT, "margin_mm": scene.margin_mm, "rank": str(scene.rank)}
    if scene.joints is not None:
        content["joints"] = scene.joints.tolist()
    if scene.model:
        content["model"] = _kept(path, "planner.safetensors", scene.model.to_bytes())
    if scene.target:
        content["target"] = {"kind": str(scene.target.kind), "values": _rows(scene.target)[0]}
    for obstacle in scene.obstacles:
        entry = obstacle.model_dump(mode="json")
        if isinstance(obstacle, Mesh):
            entry["file"] = _kept(path, obstacle.file, obstacle.surface.content)
        content.setdefault("obstacles", []).append(entry)
    text = tomlkit.dumps(content)
    if scene.path:  # tomlkit takes minutes over a long array
        step = f"step_mm = {scene.step_mm}\n" if scene.step_mm else ""
        rows = "".join(f"    {row},\n" for row in _rows(scene.path))
        text += f'\n[path]\nkind = "{scene.path.kind}"\n{step}waypoints = [\n{rows}]\n'
    write_atomically(
        path, f"{text}\n{tomlkit.dumps({'robot': scene.robot.model_dump(mode='json', exclude_none=True)})}"
    )


def _parsed(path: Path) -> _File:
    content = read_toml(path, "scene")
    check_format(content, FORMAT, path.name)
    if "tubes" in content:
        raise DataError(f"{path.name} is a robot file, not a scene: open it as a robot.")
    try:
        return _File.model_validate(content)
    except ValidationError as error:
        raise refusal(error, path.name) from None


def _obstacle(entry: dict[str, Any], number: int, path: Path, read_mesh: Callable[[Path], Surface]) -> Obstacle:
    source = f"Obstacle {number} of {path.name}"
    if entry.get("shape") == "mesh" and isinstance(entry.get("file"), str):
        surface = read_mesh(_beside(path, entry["file"]))
        if "scale" not in entry and looks_like_metres(surface):
            raise DataError(f"{source} is under 1 mm across: give it scale = 1000 if it is in metres, or scale = 1.")
        entry = {"surface": surface} | entry
    return make_obstacle(entry, source)


def _beside(scene: Path, name: str) -> Path:
    path = scene.parent / PureWindowsPath(name).as_posix()
    if not path.is_file():
        raise DataError(f"{scene.name} needs the file {name}, which is not there: copy the scene's whole folder.")
    return path


def _kept(scene: Path, name: str, content: bytes) -> str:
    """Where these bytes are, from the scene's folder. A copy is named by its content, so it replaces no other."""
    known = PureWindowsPath(name)
    there = scene.parent / known.as_posix()
    if not known.anchor and ".." not in known.parts and there.is_file() and there.read_bytes() == content:
        return known.as_posix()
    stem = re.sub(r"-[0-9a-f]{12}$", "", known.stem)
    name = f"{scene.stem}.files/{stem}-{hashlib.sha256(content).hexdigest()[:12]}{known.suffix}"
    write_atomically(scene.parent / name, content)
    return name


def _set_by(kind: Kind, tubes: int) -> np.ndarray:
    """(tubes, 7): which numbers of each tube's pose a target of this kind sets."""
    return np.arange(tubes)[:, None] < np.repeat([kind.positions(tubes), kind.rotations(tubes)], [3, 4])


def _rows(targets: Targets) -> list[list[float]]:
    return (poses.to_poses(targets.frames)[:, _set_by(targets.kind, targets.frames.shape[1])].round(10) + 0.0).tolist()


def _targets(kind: Kind, rows: list[list[float]], tubes: int, where: Callable[[int], str]) -> Targets:
    given = _set_by(kind, tubes)
    for row, numbers in enumerate(rows):
        if len(numbers) != given.sum():
            raise DataError(f'{where(row)} has {len(numbers)} numbers, and the kind "{kind}" takes {given.sum()}.')
    values = np.tile([0.0, 0, 0, 1, 0, 0, 0], (len(rows), tubes, 1))
    values[:, given] = rows
    try:
        return Targets(kind, poses.to_frames(values))
    except poses.RowError as error:
        raise DataError(f"{where(error.row)} {error.cause}") from None
