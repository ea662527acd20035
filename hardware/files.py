"""Writing files so that a crash never leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import IO

_STANDARD_OUTPUT = Path("/dev/stdout")  # opening it afresh would empty a file that it is redirected to


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step, making its folder if needed. Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file to write bit by bit. It takes the place of `path` only if the block ends well."""
    if path == _STANDARD_OUTPUT or (path.exists() and not path.is_file()):  # a pipe or a device is not replaced
        with open(os.dup(1) if path == _STANDARD_OUTPUT else path, "wb") as file:  # noqa: PTH123
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there may be no old file, or no such thing as a mode on this disk
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def dated_path(folder: Path, label: str, suffix: str) -> Path:
    """A new name in `folder` that sorts by time."""
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S.%f")[:-3]
    return folder / f"{stamp}_{label}{suffix}"
