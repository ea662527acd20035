"""A calibration's error at each measured pose, before and after."""

import numpy as np

from shapepilot.app.ctr.fields import Part
from shapepilot.app.ctr.robot_tab import RobotTab
from shapepilot.app.window import theme
from shapepilot.app.window.plot import Plot, ceiling
from shapepilot.app.window.widgets import Card, label


class Residuals(Part):
    def __init__(self, tab: RobotTab) -> None:
        super().__init__(tab.session)
        self._tab = tab
        self._shown: object = None
        self.plot = Plot(lambda curve: theme.colours.arm if curve else theme.colours.faint, "Measured pose")
        self.plot.show_range((0, 100), (0, 5))
        self.plot.setToolTip("Cross-validated. Grey: with the tubes as they were. Cyan: calibrated.")
        self.lay_out(Card("Residuals (mm)", label("before", "muted"), label("after", "arm")).add(self.plot, grow=True))

    def show_state(self) -> None:
        if (found := self._tab.calibration) and found is not self._shown:
            self._shown, errors = found, np.column_stack([found.nominal_errors_mm, found.errors_mm])
            self.plot.show_curves(found.rows + 1, errors)
            self.plot.show_range((1, found.rows[-1] + 1), (0, ceiling(errors, 0.1)))
