"""Long work that tells its progress, can be cancelled, and keeps out of the control loop's way."""

import logging
import multiprocessing
import os
import pkgutil
import signal
import textwrap
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Protocol

from shapepilot.hardware.errors import RigError
from shapepilot.models.errors import DataError

log = logging.getLogger(__name__)

Progress = Callable[..., None]
BACKGROUND_NICENESS = 5  # enough to put the loop first, but not to starve training, whose budget is wall time
EXPECTED = (RigError, DataError, OSError)
# Two threads that import one library at once may each get half of it, and numba imports more as it loads kernels.
LOADING_LIBRARIES = threading.Lock()


class Stop(Protocol):
    def is_set(self) -> bool: ...


class Cancelled(RigError):
    """The operator ended the work before it had a result."""


def reported(count: int, progress: Progress | None, stop: Stop | None) -> Iterator[int]:
    """`range(count)`, telling `progress` the share done and raising Cancelled once `stop` is set."""
    for index in range(count):
        if index % 50 == 0:
            if stop and stop.is_set():
                raise Cancelled("Cancelled.")
            if progress:
                progress(index / count)
        yield index


def explain(error: BaseException) -> str:
    """A sentence for the operator. What nobody expected is also logged in full."""
    if isinstance(error, RigError | DataError):
        return str(error)
    if isinstance(error, OSError):
        return f"Could not use {error.filename or 'a file'} ({error.strerror or error}): check the path and the disk."
    log.info("%s", "".join(traceback.format_exception(error)).rstrip())
    cause = textwrap.shorten(f"{type(error).__name__}: {error}", 200, placeholder="…")
    return f"Something unexpected went wrong ({cause}): the log has the details to report."


def in_words(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min {seconds:02d} s" if minutes else f"{seconds} s"


class Job:
    """Work that takes `progress` and `stop`, and its state for whoever watches. `run` does it in the calling thread."""

    def __init__(self, work: Callable[..., Any]) -> None:
        self.reports: list[tuple[Any, ...]] = []  # the arguments of each call of `progress`
        self.result: Any = None
        self.problem = ""
        self.stop = threading.Event()
        self.ended = threading.Event()
        self._work = work
        self._began_s = time.monotonic()

    def start(self) -> "Job":
        threading.Thread(target=self.run, name="job").start()
        return self

    def run(self) -> None:
        try:
            self.result = self._work(progress=lambda *report: self.reports.append(report), stop=self.stop)
        except Exception as error:
            self.problem = explain(error)
        finally:
            self.ended.set()

    def time_left(self, fraction: float, seconds_left: float | None = None) -> str:
        """Words to follow the stage's name. Unless the work knows better, its pace so far is taken to hold."""
        if seconds_left is None and fraction > 0.02:
            seconds_left = (time.monotonic() - self._began_s) * (1 - fraction) / fraction
        return "" if seconds_left is None else f" · {in_words(seconds_left)} left"


def in_child_process(function: str, *arguments: Any, **options: Any) -> Callable[..., Any]:
    """Work for a Job that calls "module:name" in a process of its own, so that this one never imports it."""

    def work(progress: Progress, stop: Stop) -> Any:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        child = context.Process(target=_serve, args=(theirs, function, arguments, options), name="shapepilot job")
        child.start()
        theirs.close()
        try:
            return _follow(ours, progress, stop)
        except (EOFError, ConnectionError):
            raise RigError("The background work was killed, perhaps for want of memory: start it again.") from None
        finally:
            ours.close()
            child.join()

    return work


def _follow(pipe: Any, progress: Progress, stop: Stop) -> Any:
    told = False
    while True:
        if stop.is_set() and not told:
            told = True
            with suppress(ConnectionError):
                pipe.send("stop")
        if pipe.poll(0.05):
            kind, value = pipe.recv()
            if kind == "result":
                return value
            if kind == "problem":
                raise RigError(value)
            if kind == "log":
                log.info("%s", value)
            else:
                progress(*value)


class _ParentSaysStop:
    """True once the parent has written to the pipe, or has died."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def is_set(self) -> bool:
        return self._pipe.poll()


def _serve(pipe: Connection, function: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches the whole group; the parent ends this properly
    if hasattr(os, "nice"):
        os.nice(BACKGROUND_NICENESS)

    def send(kind: str, value: Any) -> None:
        with suppress(ConnectionError):
            pipe.send((kind, value))

    try:
        work = pkgutil.resolve_name(function)
        stop = _ParentSaysStop(pipe)
        send("result", work(*arguments, **options, progress=lambda *report: send("progress", report), stop=stop))
    except Exception as error:
        if not isinstance(error, RigError | DataError):
            send("log", traceback.format_exc())
        send("problem", explain(error))
