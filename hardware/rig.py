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
    return Rig(folder, parse_settings(_read_document(folder).unwrap(), folder / RIG_FILE))


def create_rig(folder: Path, sections: dict[str, Any]) -> Rig:
    """Make a rig from the tables of its `rig.toml`."""
    path = folder / RIG_FILE
    if path.exists():
        raise RigError(f"{folder} is already a rig: choose another folder.")
    document = {"format": RIG_FORMAT, **sections}
    settings = parse_settings(document, path)
    write_atomically(path, tomlkit.dumps(document))
    return Rig(folder, settings)


def read_tables(folder: Path) -> dict[str, Any]:
    """What `rig.toml` says, unchecked and without defaults."""
    return _read_document(folder).unwrap()


def change_rig(folder: Path, changes: dict[tuple[str, str], Any]) -> Rig:
    """Set each (table, key) in `rig.toml`, or remove it for None. Comments and all other keys stay as they are."""
    path = folder / RIG_FILE
    document: Any = _read_document(folder)
    for (table, key), value in changes.items():
        if value is not None:
            document.setdefault(table, tomlkit.table())[key] = value
        elif key in document.get(table, {}):
            del document[table][key]
    text = tomlkit.dumps(document)
    settings = parse_settings(tomlkit.parse(text).unwrap(), path)
    write_atomically(path, text)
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


def _read_document(folder: Path) -> tomlkit.TOMLDocument:
    path = folder / RIG_FILE
    if not path.is_file():
        raise RigError(f"There is no {RIG_FILE} in {folder}: check the path, or make a rig with `shapepilot init`.")
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise RigError(f"{path} is not UTF-8 text: save it again as UTF-8.") from None
    except TOMLKitError as error:
        raise RigError(f"{path} is not valid TOML ({error}): correct that line.") from None


def _demo_folder() -> Path:
    folder = user_data_path("shapepilot", ensure_exists=True) / "demo"
    if not folder.exists():
        # Copied aside first, so that a cut copy is never taken for the rig.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            shutil.copytree(str(files("shapepilot.assets") / "demo"), Path(scratch, "demo"))
            Path(scratch, "demo").rename(folder)
    return folder
