"""Background work in named lanes, each with one thread, whose results are handed over in the caller's thread."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from shapepilot.controllers.jobs import Cancelled, explain

log = logging.getLogger(__name__)


class _Task(NamedTuple):
    lane: str
    future: Future[Any]
    then: Callable[[Any], None]


class Lanes:
    def __init__(self, *names: str) -> None:
        self._threads = {name: ThreadPoolExecutor(1, f"ctr {name}") for name in names}
        self._tasks: list[_Task] = []

    def submit(self, lane: str, work: Callable[[], Any], then: Callable[[Any], None]) -> None:
        self._tasks.append(_Task(lane, self._threads[lane].submit(work), then))

    def busy(self, lane: str = "") -> bool:
        return any(lane in ("", task.lane) for task in self._tasks)

    def drop(self, *lanes: str, running: bool = True) -> None:
        """Forget these lanes' work, or only that which has not begun."""
        self._tasks = [task for task in self._tasks if not (task.lane in lanes and (task.future.cancel() or running))]

    def poll(self, wait: bool = False) -> bool:
        """Hand over what has finished, or `wait` for it all. Failures are logged as errors. True if there was any."""
        found = False
        while task := next((task for task in self._tasks if wait or task.future.done()), None):
            self._tasks.remove(task)
            found = True
            try:
                task.then(task.future.result())
            except Cancelled:
                pass
            except Exception as error:
                log.error("%s", explain(error))
        return found

    def close(self) -> None:
        """Work that was not dropped still runs to its end."""
        self._tasks.clear()
        for thread in self._threads.values():
            thread.shutdown(wait=False)
