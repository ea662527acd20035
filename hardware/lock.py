"""One program at a time drives or writes a rig."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig

LOCK_FILE = ".lock"
HOLDER_FILE = ".holder"  # apart from the lock, which Windows would not let another process read


@contextmanager
def hold_rig(rig: Rig) -> Iterator[None]:
    """Keep other programs out of the rig. The system lets go of it if this one is killed.

    Any thread of the holder, and any `multiprocessing` child of it, may hold the rig again.
    """
    folder = rig.folder.resolve()
    lock = FileLock(folder / LOCK_FILE, timeout=0, thread_local=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        holder, parent = _holder(folder), multiprocessing.parent_process()
        if parent is None or holder != str(parent.pid):
            raise RigError(
                f"Another shapepilot (process {holder}) is using the rig in {rig.folder}: close it or let it finish."
            ) from None
    if not lock.is_locked:
        yield
        return
    try:
        if _holder(folder) != str(os.getpid()):
            (folder / HOLDER_FILE).write_text(str(os.getpid()), encoding="ascii")
        yield
    finally:
        lock.release()


def _holder(folder: Path) -> str:
    with suppress(OSError, ValueError):
        return str(int((folder / HOLDER_FILE).read_text(encoding="ascii")))
    return "unknown"
