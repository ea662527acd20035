"""Appending to a file on a disk that may be slow or full."""

import contextlib
import errno
import os
import queue
import shutil
import threading
from pathlib import Path

RESERVE_BYTES = 256_000  # stopping this early leaves room to end the file properly
_CHECK_EVERY_BYTES = RESERVE_BYTES // 4


class Appender:
    """Adds blocks to a file, each whole or not at all, from a thread of its own if `background` is set.

    Nothing is buffered in the process once written, so a block survives `kill -9`. Failures are kept in `problem`.
    """

    def __init__(self, path: Path, background: bool) -> None:
        self.problem: OSError | None = None
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._given = self._written = self._checked = self._file.tell()
        self._broken = False
        self._queue: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, name="recorder") if background else None
        if self._thread:
            self._thread.start()

    @property
    def backlog_bytes(self) -> int:
        return self._given - self._written

    def append(self, block: bytes) -> None:
        self._given += len(block)
        if self._thread:
            self._queue.put(block)
        else:
            self._write(block)

    def close(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join()
        try:
            with self._file:
                os.fsync(self._file.fileno())
        except OSError as error:
            self.problem = self.problem or error

    def _drain(self) -> None:
        while (block := self._queue.get()) is not None:
            self._write(block)

    def _write(self, block: bytes) -> None:
        if self._broken:
            return
        try:
            remaining = memoryview(block)
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
            self._written += len(block)
        except OSError as error:
            self.problem, self._broken = error, True
            with contextlib.suppress(OSError):
                self._file.truncate(self._written)
        if self._written - self._checked >= _CHECK_EVERY_BYTES:
            self._checked = self._written
            with contextlib.suppress(OSError):  # the folder may have been renamed; the open file is still good
                if shutil.disk_usage(self._path.parent).free < RESERVE_BYTES:
                    self.problem = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
