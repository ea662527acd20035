"""Timing the window on the demo rig: its pauses, the loop's ticks and its share of a core, task by task."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer

from shapepilot.app.stand_in import StandIn
from shapepilot.app.window.pages import CONTROL, PAGES, PLANNER, SET_UP
from shapepilot.controllers.shape.store import current_model, make_current

BEAT_MS = 5
RUNS = 1000
Figures = dict[str, float | str]


class Tour:
    """Except while idle or babbling, the arm is reaching throughout, so that there are ticks to miss."""

    def __init__(self, operator: StandIn, scratch: Path, seconds: float) -> None:
        self._operator, self._window, self._scratch, self._seconds = operator, operator.window, scratch, seconds

    def figures(self, progress: Callable[[float, str], None]) -> dict[str, Figures]:
        tasks = {
            "Idle, with the arm swaying": self._idle,
            "Drawing in live mode": self._draw,
            "First opening of each page": self._open_pages,
            "Switching the theme, every page open": self._switch_theme,
            "Babbling faster than real time": self._babble,
            "Training": self._train,
            "Exporting a video": self._export,
            f"Listing and going through {RUNS:,} runs": self._browse,
            "Planning for the CTR, on each tab": self._plan,
            "Idle on the CTR page": self._idle,
        }
        figures: dict[str, Figures] = {}
        for place, (name, task) in enumerate(tasks.items()):
            progress(place / len(tasks), name)
            steps = task()
            next(steps)  # what comes before the task's `yield` is not timed
            with self._watched(figures.setdefault(name, {}), pauses=task != self._idle):
                next(steps, None)
        return figures

    @contextmanager
    def _watched(self, figures: Figures, pauses: bool) -> Iterator[None]:
        """A pause is the time between two beats of a timer, which itself would keep an idle window busy."""
        pilot, beats = self._operator.pilot, [(time.perf_counter(), time.thread_time())]
        late_s: dict[tuple[int, float], float] = {}
        earlier = {id(tick): tick for tick in pilot.history.copy()}

        def note_ticks() -> None:
            runs, ticks = pilot.runs, pilot.history.copy() if self._operator.aiming.reaching else ()
            late_s.update({(runs, tick.time_s): tick.late_s for tick in ticks if id(tick) not in earlier})

        beat, noting = QTimer(interval=BEAT_MS, timerType=Qt.TimerType.PreciseTimer), QTimer(interval=500)
        beat.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
        noting.timeout.connect(note_ticks)
        for timer in (beat, noting) if pauses else ():
            timer.start()
        began = np.array([time.perf_counter(), time.process_time()])
        yield
        beat.timeout.emit()
        note_ticks()
        wall_s, busy_s = np.array([time.perf_counter(), time.process_time()]) - began
        figures |= {"seconds": f"{wall_s:.1f}", "share of a core": f"{busy_s / wall_s:.0%}"}
        if pauses:
            longest, own = 1000 * np.diff(beats, axis=0).max(axis=0)
            figures |= {"longest pause, ms": f"{longest:.0f}", "in processor time": f"{own:.0f}"}
        if late_s:
            missed = sum(each >= pilot.rig.period_s for each in late_s.values())
            figures["missed ticks"] = f"{missed} of {len(late_s)}"
            figures["latest tick, ms"] = f"{1000 * max(late_s.values()):.0f}"
        for timer in (beat, noting):
            timer.stop()

    def _open(self, name: str) -> Any:
        self._operator.click(self._window.rail.buttons[name])
        self._operator.wait(lambda: self._window.page_name == name)
        return self._window.pages[name]

    def _reach(self) -> None:
        operator = self._operator
        operator.wait_for_the_model()
        operator.wait(lambda: operator.pilot.armed and operator.aiming.target)
        if not operator.aiming.reaching:
            operator.aiming.start()

    def _idle(self) -> Iterator[None]:
        if self._operator.pilot.running:
            self._operator.pilot.finish()
        self._operator.linger(1)
        yield
        self._operator.linger(self._seconds)

    def _draw(self) -> Iterator[None]:
        control = self._open(CONTROL)
        control.camera.live.click()
        yield
        canvas, turns = control.camera.view, np.random.default_rng(0).uniform(-1.5, 1.5, (round(self._seconds) + 1, 2))
        for bends in turns:
            angles = np.cumsum(np.repeat(bends, 50)) / 50
            line = control.sketch.base + 0.74 * np.cumsum(np.column_stack([np.sin(angles), np.cos(angles)]), axis=0)
            self._operator.drag(canvas, [canvas.to_screen(tuple(point)).toPoint() for point in line])

    def _open_pages(self) -> Iterator[None]:
        yield
        for name in sorted(PAGES, key=lambda name: name == SET_UP):  # last, since it ends the run
            page = self._open(name)
            self._operator.wait(lambda page=page: getattr(page, "desk", True))  # type: ignore[misc]
            self._operator.linger(0.5)

    def _switch_theme(self) -> Iterator[None]:
        self._open(CONTROL)
        self._reach()
        yield
        for name in (CONTROL, CONTROL, PLANNER, PLANNER):
            self._open(name)
            self._operator.linger(0.2)
            self._operator.click(self._window.status.theme)
            self._operator.linger(0.5)

    def _babble(self) -> Iterator[None]:
        page = self._open("Babble")
        page.minutes.setValue(self._seconds / 4)
        yield
        self._finish(page.controls)

    def _train(self) -> Iterator[None]:
        page = self._open("Train")
        page.minutes.setValue(self._seconds / 20)
        self._reach()
        rig = self._operator.pilot.rig
        shipped = current_model(rig)
        assert shipped
        yield
        self._finish(page.controls)
        self._operator.wait_for_the_model()
        make_current(rig, shipped.path)  # so short a training makes a poor one
        self._operator.aiming.load()
        self._operator.wait_for_the_model()

    def _finish(self, controls: Any) -> None:
        self._operator.click(controls.button)
        self._operator.wait(lambda: not controls.job)

    def _export(self) -> Iterator[None]:
        page = self._open("Recordings")
        self._reach()
        yield
        page.export("video", max(self._operator.pilot.rig.recordings.glob("*_babble.mcap")), self._scratch / "run.mp4")
        self._operator.wait(lambda: not page.exporting)

    def _browse(self) -> Iterator[None]:
        self._open(CONTROL)
        library, run = self._operator.workspace.library, min(self._operator.pilot.rig.recordings.glob("*.mcap"))
        for number in range(RUNS):
            os.link(run, run.with_stem(f"0-{number}"))
        yield
        page = self._open("Recordings")
        self._operator.wait(lambda: len(library.runs or ()) > RUNS)
        for place in range(0, RUNS, RUNS // 20):
            page.runs.select(place)
            self._operator.linger(0.1)
        self._open("Train")
        self._operator.linger(0.5)

    def _plan(self) -> Iterator[None]:
        from shapepilot.app.ctr.desk import TABS
        from shapepilot.app.ctr.obstacle_tab import ObstacleTab
        from shapepilot.app.ctr.path_tab import PathTab
        from shapepilot.app.ctr.player import Player

        operator, desk = self._operator, self._open(PLANNER).desk

        def turn_to(tab: str) -> None:
            operator.click(desk.tabs, desk.tabs.tabRect(TABS.index(tab)).center())

        yield
        for tab in ("Obstacles", "Robot", "Path"):
            turn_to(tab)
            operator.linger(0.3)
            if tab == "Obstacles":
                operator.click(desk.part(ObstacleTab).sphere)
        for shift in ((30, 30), (-70, 10), (20, -50)):
            operator.click(desk.part(PathTab).add)
            start = desk.view.camera.project(desk.session.target.frames[0, 0, :3, 3])[:2]
            turn_to("Target")
            operator.drag(desk.view, [QPoint(*point) for point in np.linspace(start, start + shift, 100).astype(int)])
            turn_to("Path")
        operator.click(desk.part(Player).play)
        operator.linger(2)
        desk.session.save(self._scratch / "scene.toml")  # or closing would keep it among the user's own
        operator.wait(lambda: not desk.session.busy())
        turn_to("Target")


def peak_memory_mb() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
