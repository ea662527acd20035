"""A rig's recordings as a list that is cheap to keep up to date."""

import logging
import threading
from pathlib import Path

from shapepilot.controllers.jobs import explain
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Summary, read_summary
from shapepilot.hardware.rig import Rig

log = logging.getLogger(__name__)


class Library:
    """`runs` is newest first, and is replaced, never changed, so a watcher can tell a new list by its identity."""

    def __init__(self, rig: Rig) -> None:
        self.runs: list[Summary] | None = None
        self.size_bytes = 0
        self._folder = rig.recordings
        self._known: dict[tuple[Path, int], Summary | None] = {}
        self._scanning = threading.Lock()

    def rescan_soon(self) -> None:
        threading.Thread(target=self.rescan, name="library", daemon=True).start()

    def rescan(self) -> None:
        with self._scanning:
            known: dict[tuple[Path, int], Summary | None] = {}
            for path in self._folder.glob("[!.]*.mcap"):
                try:
                    key = path, path.stat().st_size
                    known[key] = self._known.get(key)
                    if key not in self._known:
                        known[key] = read_summary(path)
                except (RigError, OSError) as error:
                    log.info("%s", explain(error))
            if self.runs is None or known.keys() != self._known.keys():
                self._known, self.size_bytes = known, sum(size for _, size in known)
                self.runs = sorted(filter(None, known.values()), key=lambda run: run.path.name, reverse=True)

    def delete(self, paths: list[Path]) -> None:
        try:
            for path in paths:
                path.unlink(missing_ok=True)
        finally:
            self.rescan_soon()
