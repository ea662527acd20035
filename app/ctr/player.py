"""The planned trajectory: its joints as curves, and the controls that play, scrub and export it."""

import logging
import time
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QHBoxLayout

from shapepilot.app.ctr.brush import tube_colour
from shapepilot.app.ctr.fields import TABLES, Part, slider
from shapepilot.app.window import theme
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.plot import Plot
from shapepilot.app.window.widgets import Card, button, label, relabel, row, wait_for
from shapepilot.controllers.ctr.answers import Answers
from shapepilot.controllers.ctr.outputs import write_columns
from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.ctr.sweep import between, step_sizes
from shapepilot.controllers.ctr.trajectory import Trajectory

log = logging.getLogger(__name__)

_NOTCHES = 10  # of the slider, for each row
_JOINT_STEPS_A_SECOND = 6.0
_PLAY_S = (2.0, 30.0)


class Player(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._shown: Trajectory | None = None
        self._playing: tuple[float, float] | None = None  # when the first row would have been, and rows a second
        self.play = button("Play", "play", self._toggle, "primary")
        self.export = button("Export…", "tray-arrow-down", self._choose_file)
        self.slider = slider(0, 0, _NOTCHES, self._scrubbed)
        self._where = label(role="muted")
        self._where.setMinimumWidth(90)
        self._plots = [
            Plot(tube_colour, f"Each tube's {what}, by row") for what in ("rotation α (°)", "translation β (mm)")
        ]
        self._cursors = [pg.InfiniteLine(0) for _ in self._plots]
        for plot, cursor in zip(self._plots, self._cursors, strict=True):
            plot.addItem(cursor)
        controls = row(self.play, self.slider, self._where, self.export, gap=10)
        card = Card("Trajectory", controls).add(row(*self._plots), grow=True)
        card.body.findChildren(QHBoxLayout)[0].setStretch(2, 9)  # the slider takes the title row's spare room
        self.lay_out(card)
        self.restyle()

    def restyle(self) -> None:
        for cursor in self._cursors:
            cursor.setPen(theme.colours.muted)

    def show_state(self) -> None:
        found = self.session.trajectory
        missing = "" if found else "Planning…" if self.session.scene.path else "Add waypoints first."
        for control in (self.play, self.slider, self.export):
            wait_for(control, missing)
        if found is not self._shown:
            self._shown, self._playing = found, None
            joints = found.joints if found else np.zeros((2, 0))
            for plot, values in zip(self._plots, (np.degrees(joints[:, ::2]), joints[:, 1::2]), strict=True):
                plot.show_curves(np.arange(1, len(joints) + 1), values, still=True)
                plot.show_range((1, max(len(joints), 2)), (values.min() - 1, values.max() + 1) if found else (0, 1))
            self.slider.setMaximum(0)
            self.slider.setMaximum(_NOTCHES * (len(joints) - 1))
            self._mark(0)
        relabel(self.play, *(("Pause", "pause") if self._playing else ("Play", "play")))

    def advance(self) -> bool:
        """True while it plays."""
        if self._playing and self.isVisible() and self.session.trajectory is self._shown:
            notch = round(_NOTCHES * (time.monotonic() - self._playing[0]) * self._playing[1])
            with QSignalBlocker(self.slider):
                self.slider.setValue(notch)
            self._drive(self.slider.value() / _NOTCHES)
            if notch < self.slider.maximum():
                return True
        self._playing = None
        return False

    def write(self, path: Path) -> None:
        if found := self.session.trajectory:
            columns = Answers.of_trajectory(found).columns()
            self.session.in_background(lambda: write_columns(path, columns), lambda _: log.info("Wrote %s.", path))

    def _toggle(self) -> None:
        if self._playing or not self._shown:
            self._playing = None
        else:
            seconds = np.clip(step_sizes(self._shown.joints).sum() / _JOINT_STEPS_A_SECOND, *_PLAY_S)
            pace = len(self._shown.joints) / seconds
            start = self.slider.value() % max(self.slider.maximum(), 1) / _NOTCHES
            self._playing = time.monotonic() - start / pace, pace
        self.session.version += 1

    def _scrubbed(self, notch: int) -> None:
        self._playing = None
        self._drive(notch / _NOTCHES)

    def _drive(self, place: float) -> None:
        if self._shown:
            self.session.drive(between(self._shown.joints, np.array([place]))[0])
            self._mark(place)

    def _mark(self, place: float) -> None:
        self._where.setText(f"Row {round(place) + 1} of {len(self._shown.joints)}" if self._shown else "")
        for cursor in self._cursors:
            cursor.setValue(place + 1)

    def _choose_file(self) -> None:
        choose_path(self, "Export the trajectory", self.beside_scene("trajectory.csv"), self.write, TABLES, save=True)
