"""The planner's parts, laid out: tabs at the left, the view in the middle, and what suits the tab below it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import numpy as np
from platformdirs import user_data_path
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QScrollArea, QSizePolicy, QStackedWidget, QTabBar

from shapepilot.app.ctr.camera import HOME
from shapepilot.app.ctr.fields import Part
from shapepilot.app.ctr.joints import JointSliders, Samples
from shapepilot.app.ctr.obstacle_tab import ObstacleTab
from shapepilot.app.ctr.path_tab import PathTab
from shapepilot.app.ctr.player import Player
from shapepilot.app.ctr.residuals import Residuals
from shapepilot.app.ctr.robot_tab import RobotTab
from shapepilot.app.ctr.solution_table import SolutionTable
from shapepilot.app.ctr.target_tab import TargetTab
from shapepilot.app.ctr.tubes import TubeTable
from shapepilot.app.ctr.view import View
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.widgets import GAP, Card, column, label, row, shared, tool
from shapepilot.controllers.ctr import verdicts
from shapepilot.controllers.ctr.session import Session

TABS = ("Target", "Obstacles", "Path", "Robot")
Wanted = TypeVar("Wanted", bound=Part)
_SCENES = "Scenes (*.toml)"
_LOOKS = {
    ("arrow-collapse-right", "Look along the robot"): (-np.pi / 2, 0.0),
    ("square-outline", "Look from the side"): (0.0, 0.0),
    ("arrow-collapse-down", "Look from above"): (0.0, np.pi / 2),
    ("fit-to-screen-outline", "Show the whole workspace"): HOME,
}
_NUMBERS_S = 0.08  # numbers cannot be read any faster, and the view needs the time


class Desk(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = View(session)
        self.view.handle_grabbed.connect(self._grabbed)
        self.tabs = QTabBar(expanding=True, drawBase=False, usesScrollButtons=False)
        self.tabs.setStyleSheet("QTabBar::tab { padding: 7px 6px }")
        self._parts: list[Part] = []
        self._seen = self._numbers_seen = -1
        self._numbers_at = 0.0

    def build(self) -> Iterator[None]:
        """Makes the parts, with a pause after each."""
        self._left, self._below, self._right = QStackedWidget(), QStackedWidget(), QStackedWidget()
        self._lay_out()
        for make, stack in (
            (TargetTab, self._left),
            (ObstacleTab, self._left),
            (PathTab, self._left),
            (RobotTab, self._left),
            (SolutionTable, self._below),
            (Player, self._below),
            (TubeTable, self._below),
            (Samples, self._right),
            (lambda _: Residuals(self.part(RobotTab)), self._right),
            (JointSliders, self._side),
        ):
            yield
            self._parts.append(part := make(self.session))
            if stack is self._side:
                self._side.insertWidget(0, part)
            else:
                stack.addWidget(_scrolling(part) if stack is self._left else part)
            yield
            part.show_state()
            part.ensurePolished()

    def part(self, kind: type[Wanted]) -> Wanted:
        return next(part for part in self._parts if isinstance(part, kind))

    def refresh(self) -> bool:
        """Show whatever has changed. True while more is expected soon."""
        session, now = self.session, time.monotonic()
        session.poll()
        self.part(RobotTab).follow_jobs()
        lively = self.part(Player).advance() | self.view.advance() | session.busy() | session.dragging
        if session.version != self._seen:
            self._seen = session.version
            self.view.update()
        if session.version != self._numbers_seen and (not lively or now - self._numbers_at > _NUMBERS_S):
            self._numbers_seen, self._numbers_at = session.version, now
            self._show_numbers()
        return lively

    def shut_down(self) -> None:
        self.part(RobotTab).shut_down()
        self.session.close()
        self.session.keep_unsaved(user_data_path("shapepilot") / "ctr")

    def _show_numbers(self) -> None:
        session = self.session
        for part in self._parts:
            if part.isVisible():
                part.show_state()
        verdict = (verdicts.on_path if self.view.path_mode else verdicts.on_target)(session)
        if session.busy("files"):
            verdict = "Working…", "plain"
        self.view.say(*((self.view.refusal, "bad") if self.view.refusal else verdict))
        self._scene.title.setText(session.file.stem[:40] if session.file else "Scene")
        self.undo.setEnabled(session.can_undo)

    def _lay_out(self) -> None:
        for name in TABS:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._show_tab)
        left = QFrame()
        left.setObjectName("card")
        left.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 36) + 10)
        left.setLayout(inside := column(self.tabs, self._left, gap=12))
        inside.setContentsMargins(13, 6, 13, 12)
        self.undo = tool("undo", "Undo (Ctrl+Z)", self.session.undo)
        self.undo.setShortcut(QKeySequence.StandardKey.Undo)
        files = (
            tool("folder-open-outline", "Open a scene", partial(self._choose_file, self.session.open, False)),
            tool("content-save-outline", "Save the scene", partial(self._choose_file, self.session.save, True)),
        )
        looks = [tool(*face, partial(self.view.look, *angles)) for face, angles in _LOOKS.items()]
        self._scene = Card("Scene", *looks, label("  "), self.undo, *files).add(self.view, grow=True)
        self._scene.body.setSpacing(2)
        self._side = column(self._right)
        self._right.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 32))
        top = shared(row(gap=GAP), (self._scene, 1), (self._side, 0))
        for stack in (self._below, self._right):
            stack.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self._below.setMinimumHeight(130)
        self._side.setStretch(0, 1)
        middle = shared(column(), (top, 70), (self._below, 30))
        self.setLayout(layout := row(left, middle, gap=GAP))
        layout.setContentsMargins(GAP, GAP, GAP, GAP)

    def _show_tab(self, place: int) -> None:
        self._left.setCurrentIndex(place)
        self._below.setCurrentIndex(max(place - 1, 0))
        self._right.setCurrentIndex(int(TABS[place] == "Robot"))
        self.view.path_mode = TABS[place] == "Path"
        self._show_numbers()
        self.view.update()

    def _grabbed(self, role: str, index: int) -> None:
        if role == "obstacle":
            self.tabs.setCurrentIndex(self.tabs.currentIndex() if self.view.path_mode else TABS.index("Obstacles"))
            self.part(ObstacleTab).select(index)
        elif role == "waypoint":
            self.part(PathTab).select(index)

    def _choose_file(self, then: Callable[..., None], save: bool) -> None:
        start = (self.session.file or self.beside_scene("scene.toml")) if save else self.beside_scene()
        choose_path(self, "Save the scene" if save else "Open a scene", start, then, _SCENES, save)


def _scrolling(part: Part) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(part)
    part.setAutoFillBackground(False)
    return area
