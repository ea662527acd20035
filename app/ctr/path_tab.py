"""The Path tab: waypoints, taken from the target or from a table."""

from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QCheckBox

from shapepilot.app.ctr.fields import TABLES, Part, Rows, Triple, number, signed
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.widgets import button, label, row, tool, wait_for
from shapepilot.controllers.ctr.files import targets_in
from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.ctr.waypoints import check_length
from shapepilot.hardware.tables import read_table
from shapepilot.models.ctr.targets import Targets
from shapepilot.models.errors import DataError

_STEP_MM = 1.0
_LISTED = 500


class PathTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.selected = 0
        self._listed: tuple[Targets | None, list] = (None, [])
        self.add = button("Add the target", "map-marker-plus-outline", self.edit(self._add), "primary")
        self.load = button(
            "Load…", "", lambda: choose_path(self, "Load a path", self.beside_scene(), self.open, TABLES)
        )
        self.list = Rows(self.select, ["", "x", "y", "z"])
        self.position = Triple(self.edit(self._typed))
        self.remove = tool("trash-can-outline", "Remove this waypoint", self.edit(self._remove))
        self.clear = button("Clear the path", "", self.edit(lambda: session.change(path=None)))
        self.straight = QCheckBox("Go straight, in steps of")
        self.straight.clicked.connect(self.edit(self._set_step))
        self.step = number(self.edit(self._set_step), 0.05, 1000, " mm", 1)
        self.step.setMinimumWidth(70)
        self.step.show_value(_STEP_MM)
        self._hint = label(
            "Drag the target to each place in turn, and add it. Or load a table of x, y, z.", "muted", True
        )
        self.lay_out(
            row(self.add, self.load, gap=4),
            self._hint,
            self.list,
            row(self.position, self.remove),
            row(self.straight, self.step),
            self.clear,
        )

    def select(self, index: int) -> None:
        self.selected = index
        self.session.version += 1

    def open(self, path: Path) -> None:
        def read() -> Targets:
            table = read_table(path)
            check_length(len(table))
            return targets_in(table, mechanics)

        mechanics = self.session.equipment.mechanics
        self.session.in_background(read, lambda waypoints: self.session.change(path=waypoints, step_mm=None))

    def show_state(self) -> None:
        path, step_mm = self.session.scene.path, self.session.scene.step_mm
        if path is not self._listed[0]:
            tips = path.frames[:_LISTED, 0, :3, 3].tolist() if path else []
            self._listed = path, [(str(place), *map(signed, tip)) for place, tip in enumerate(tips, 1)]
        self.selected = max(min(self.selected, len(self._listed[1]) - 1), 0)
        self.list.show_rows(self._listed[1], self.selected if path else None)
        self._hint.setVisible(not path or len(path) < 2)
        for control in (self.position, self.remove, self.clear, self.straight, self.step):
            wait_for(control, "" if path else "Add a waypoint first.")
        if path:
            self.position.show_values(path.frames[self.selected, 0, :3, 3])
        self.straight.setChecked(bool(step_mm))
        if step_mm:
            self.step.show_value(step_mm)

    def _add(self) -> None:
        session, path, target = self.session, self.session.scene.path, self.session.target
        if path and path.kind != target.kind:
            raise DataError("The path has another kind of target: ask for that kind, or clear the path.")
        if path:
            session.change(path=Targets(path.kind, np.concatenate([path.frames, target.frames])))
        else:
            session.change(path=target, step_mm=self.step.value())
        self.selected = len(path) if path else 0

    def _typed(self, position: tuple[float, ...]) -> None:
        if path := self.session.scene.path:
            frames = path.frames.copy()
            frames[self.selected, 0, :3, 3] = position
            self.session.change(path=Targets(path.kind, frames))

    def _remove(self) -> None:
        if path := self.session.scene.path:
            self.session.change(path=path[np.arange(len(path)) != self.selected] or None)

    def _set_step(self, *_: object) -> None:
        self.session.change(step_mm=self.step.value() if self.straight.isChecked() else None)
