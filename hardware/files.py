"""Writing files so that a crash never leaves half of one."""

import os
import uuid
from datetime import datetime
from pathlib import Path


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, making its folder if needed. Text is written as UTF-8."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def dated_path(folder: Path, label: str, suffix: str) -> Path:
    """A new name in `folder` that sorts by time."""
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S.%f")[:-3]
    return folder / f"{stamp}_{label}{suffix}"
