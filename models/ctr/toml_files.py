"""What robot files and scenes share: strict sections, reading, and a fault put in words."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from shapepilot.models.errors import DataError

MAX_BYTES = 20_000_000
_CAUSES = {
    "extra_forbidden": "there is no such key",
    "missing": "this is missing",
    "union_tag_not_found": 'it needs a shape: "sphere", "capsule" or "mesh"',
    "union_tag_invalid": 'its shape must be "sphere", "capsule" or "mesh"',
}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def read_toml(path: Path, what: str) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path.name} is over {MAX_BYTES // 10**6} MB, so it is not a {what}: pick another file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{path.name} is not TOML in UTF-8 ({error}): correct it.") from None


def check_format(content: dict[str, Any], known: int, source: str) -> None:
    if str(content.get("format", known)) != str(known):
        raise DataError(f"{source} has format {content['format']!r}, and this version reads {known}: upgrade.")


def refusal(error: ValidationError, source: str, skip: int = 0) -> DataError:
    """Names the key, less the first `skip` parts of its path, and the cause."""
    # A misspelt key is also a missing one; the spelling is the cause.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = ", ".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"][skip:])
    cause = _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, ").replace("Input", "it"))
    return DataError(f"{source} cannot be used{' at ' * bool(place)}{place.replace('tubes, ', 'tube ')}: {cause}.")
