"""Measuring the real panel while a simulated mouse drags its target."""

import gc
import time

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from shapepilot.app.ctr.panel import CtrPanel
from shapepilot.app.window import theme
from shapepilot.controllers.ctr.scene_experiments import lump
from shapepilot.models.ctr.obstacles import Capsule, Mesh, Sphere
from shapepilot.models.ctr.targets import Kind

_MOUSE_HZ = 125
_CIRCLE_PX = 45  # partly out of reach


class _Frames(QObject):
    count = 0

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        self.count += event.type() == QEvent.Type.Paint
        return False


def drag_figures(seconds: float) -> dict[str, dict[str, float]]:
    if not QApplication.instance():
        QApplication(["shapepilot", "-platform", "offscreen"])
    theme.apply(dark=False)
    panel = CtrPanel()
    theme.dress(panel)
    panel.resize(1274, 640)
    panel.show()
    while not panel.desk:
        QApplication.processEvents()
        time.sleep(0.005)
    gc.freeze()  # as the window does
    obstacles = (
        Sphere(centre_mm=(0, -2, 72), radius_mm=7),
        Capsule(from_mm=(-30, -42, 70), to_mm=(30, -34, 60), radius_mm=6),
        Mesh(file="lump.stl", surface=lump(), scale=24, position_mm=(35, -80, 60)),
    )
    session, figures = panel.desk.session, {}
    for name, kind, around in (
        ("tip position", Kind.POSITION, ()),
        ("tip pose", Kind.TIP, ()),
        ("tip position, three obstacles", Kind.POSITION, obstacles),
        ("all frames, three obstacles", Kind.FRAMES, obstacles),
    ):
        session.drive(session.equipment.limits.middle)
        session.aim_at_robot()
        session.ask_for(kind)
        session.change(obstacles=around)
        session.poll(wait=True)
        figures[name] = _drag(panel, seconds)
    panel.close()
    return figures


def _drag(panel: CtrPanel, seconds: float) -> dict[str, float]:
    assert panel.desk
    view, session, frames = panel.desk.view, panel.desk.session, _Frames()
    start = view.camera.project(session.target.frames[0, 0, :3, 3])[:2]
    view.installEventFilter(frames)
    QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=QPoint(*start.round().astype(int)))
    began, pauses, answer, answers = time.perf_counter(), [], session.answer, 0
    while (now := time.perf_counter()) < began + seconds:
        turn = np.pi * (now - began)
        QTest.mouseMove(view, QPoint(*(start + _CIRCLE_PX * np.array([np.sin(turn), np.cos(turn) - 1])).astype(int)))
        QApplication.processEvents()
        pauses.append(time.perf_counter() - now)
        answers += session.answer is not answer
        answer = session.answer
        time.sleep(max(1 / _MOUSE_HZ - pauses[-1], 0))
    QTest.mouseRelease(view, Qt.MouseButton.LeftButton)
    session.poll(wait=True)
    return {
        "frames a second": frames.count / seconds,
        "new plans a second": answers / seconds,
        "longest pause, ms": 1e3 * max(pauses),
    }
