"""Targets and sequences on disk, as TOML."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError

from shapepilot.controllers.teleop.goals import Programme, Step, complaint
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically
from shapepilot.hardware.images import read_picture

TARGET_FORMAT = 1
SUFFIX = ".toml"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
MAX_BYTES = 32_000_000


def is_programme(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def read_programme(path: Path, view_size: tuple[int, ...]) -> Programme:
    """A target file, or a picture as a programme of one. `view_size` is the rig's (width, height)."""
    if not is_programme(path):
        return Programme(targets=(Step(picture=read_picture(path)),))
    document = _read_document(path)
    version, view = document.pop("format", None), document.pop("view", list(view_size))
    if type(version) is int and version > TARGET_FORMAT:
        raise RigError(f"{path} has format {version}, from a newer shapepilot: upgrade to open it.")
    if type(version) is not int or version < 1:
        raise RigError(f"{path} does not say its format: begin it with `format = {TARGET_FORMAT}`.")
    try:
        programme = Programme.model_validate(document)
    except ValidationError as error:
        raise complaint(error, path) from None
    if view != list(view_size):
        raise RigError(
            f"{path} is for a view of {view} pixels, but this rig's is {list(view_size)}: draw it again here."
        )
    if not programme.targets and not programme.keep_out:
        raise RigError(f"{path} holds nothing: add a [[targets]] or a [[keep_out]] table.")
    return programme


def write_programme(path: Path, programme: Programme, view_size: tuple[int, ...]) -> None:
    if not is_programme(path):
        raise RigError(f"{path} would not be read back as a target file: end its name in {SUFFIX}.")
    content = _rounded(programme.model_dump(exclude_none=True))
    write_atomically(path, tomlkit.dumps({"format": TARGET_FORMAT, "view": list(view_size), **content}))


def _read_document(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise RigError(f"There is no target file at {path}: check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise RigError(f"{path} is larger than {MAX_BYTES // 10**6} MB: split it into several files.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text: save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise RigError(f"{path} is not valid TOML ({error}): correct that line.") from None


def _rounded(value: Any) -> Any:
    """To nine digits, and without empty lists."""
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items() if each != ()}
    if isinstance(value, tuple | list):
        return [_rounded(each) for each in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value
