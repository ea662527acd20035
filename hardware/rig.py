"""A rig's folder: its settings, and where its recordings, models and targets go."""

import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit
from platformdirs import user_data_path
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import write_atomically
from shapepilot.hardware.limits import Limits
from shapepilot.hardware.settings import RIG_FORMAT, Settings

RIG_FILE = "rig.toml"


@dataclass(frozen=True)
class Rig:
    folder: Path
    settings: Settings

    @cached_property
    def limits(self) -> Limits:
        return Limits.of(self.settings.actuators)

    @property
    def period_s(self) -> float:
        return 1 / self.settings.control.rate_hz

    @property
    def recordings(self) -> Path:
        return self.folder / "recordings"

    @property
    def models(self) -> Path:
        return self.folder / "models"

    @property
    def targets(self) -> Path:
        return self.folder / "targets"


def open_rig(folder: Path | None = None) -> Rig:
    """The rig in `folder`, or the user's own copy of the demo rig."""
    folder = _demo_folder() if folder is None else Path(folder)
    path = folder / RIG_FILE
    if not path.is_file():
        raise RigError(f"There is no {RIG_FILE} in {folder}: check the path, or make a rig with `shapepilot init`.")
    try:
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text: save it again as UTF-8.") from None
    except TOMLKitError as error:
        raise RigError(f"{path} is not valid TOML ({error}): correct that line.") from None
    return Rig(folder, parse_settings(document.unwrap(), path))


def create_rig(folder: Path, sections: dict[str, Any]) -> Rig:
    """Make a rig from the tables of its `rig.toml`."""
    path = folder / RIG_FILE
    if path.exists():
        raise RigError(f"{folder} is already a rig: choose another folder.")
    document = {"format": RIG_FORMAT, **sections}
    settings = parse_settings(document, path)
    write_atomically(path, tomlkit.dumps(document))
    return Rig(folder, settings)


def parse_settings(document: dict[str, Any], path: Path) -> Settings:
    version = document.get("format")
    if isinstance(version, int) and version > RIG_FORMAT:
        raise RigError(f"{path} has format {version}, from a newer shapepilot: upgrade to open it.")
    try:
        return Settings.model_validate(document)
    except ValidationError as error:
        # A misspelt key is also a missing one; the spelling is the cause.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in problem["loc"][:2])
        if problem["type"] == "extra_forbidden":
            raise RigError(f"{path} has an unknown key, {key}: correct or remove it.") from None
        if problem["type"] == "missing":
            raise RigError(f"{path} lacks {key}: add it.") from None
        cause = problem["msg"].removeprefix("Value error, ")
        if not key:
            raise RigError(f"In {path}, {cause}: correct it.") from None
        raise RigError(f"{path} has a bad {key} ({cause[0].lower()}{cause[1:]}): correct it.") from None


def _demo_folder() -> Path:
    folder = user_data_path("shapepilot", ensure_exists=True) / "demo"
    if not folder.exists():
        # Copied aside first, so that a cut copy is never taken for the rig.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.copytree(str(files("shapepilot.assets") / "demo"), Path(scratch, "demo"))
            Path(scratch, "demo").rename(folder)
    return folder
