"""One program at a time drives or writes a rig."""

import multiprocessing
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig

LOCK_FILE = ".lock"
HOLDER_FILE = ".holder"  # apart from the lock, which Windows would not let another process read

_counting = threading.Lock()
_holds: Counter[Path] = Counter()
_locks: dict[Path, ExitStack] = {}


@contextmanager
def hold_rig(rig: Rig) -> Iterator[None]:
    """Keep other programs out of the rig. The system lets go of it if this one is killed.

    Any thread of the holder, and any `multiprocessing` child of it, may hold the rig again.
    """
    folder = rig.folder.resolve()
    with _counting:
        if not _holds[folder]:
            _locks[folder] = _acquire(folder)
        _holds[folder] += 1
    try:
        yield
    finally:
        with _counting:
            _holds[folder] -= 1
            if not _holds[folder]:
                _locks.pop(folder).close()


def _acquire(folder: Path) -> ExitStack:
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder / LOCK_FILE, timeout=0, thread_local=False))
        except Timeout:
            holder, parent = _holder(folder), multiprocessing.parent_process()
            if parent is None or holder != str(parent.pid):
                raise RigError(
                    f"Another shapepilot (process {holder}) is using the rig in {folder}: close it or let it finish."
                ) from None
        else:
            (folder / HOLDER_FILE).write_text(str(os.getpid()), encoding="ascii")
        return held.pop_all()


def _holder(folder: Path) -> str:
    with suppress(OSError, ValueError):
        return str(int((folder / HOLDER_FILE).read_text(encoding="ascii")))
    return "unknown"
