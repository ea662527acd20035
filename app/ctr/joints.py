"""The joints: sliders that drive the robot forwards, and a plot of what the planner sampled."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QSlider, QWidget

from shapepilot.app.ctr import fields
from shapepilot.app.ctr.brush import Brush, tube_colour
from shapepilot.app.ctr.fields import Choice, Part, signed
from shapepilot.app.window import theme
from shapepilot.app.window.painting import tinted
from shapepilot.app.window.widgets import Card, label, plain_tip
from shapepilot.controllers.ctr.session import Session
from shapepilot.models.ctr.limits import joint_difference

_NOTCHES = 1000
_MOST_JOINTS = 8
_ABOUT_SAMPLES = (
    "Each faint line is one sample of the joints, from each joint's lower limit to its upper. A wide band is "
    "redundancy, and separate bundles are separate solutions. The bold line is the robot."
)


def joint_name(joint: int) -> str:
    return f"{'αβ'[joint % 2]}{joint // 2 + 1}"


class JointSliders(Part):
    """A translation's slider sets the gap to the next tube, so that every position of every slider is feasible."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.sliders: list[QSlider] = []
        self._labels: list[tuple[QLabel, QLabel]] = []
        grid = QGridLayout()
        grid.setHorizontalSpacing(8)
        grid.setVerticalSpacing(4)
        for joint in range(_MOST_JOINTS):
            slider = fields.slider(-_NOTCHES, _NOTCHES, 10, partial(self._slid, joint))
            slider.setAccessibleName(joint_name(joint))
            name, value = label(joint_name(joint)), label(role="muted")
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            value.setFixedWidth(value.fontMetrics().horizontalAdvance("−100.0 mm"))
            for place, widget in enumerate((name, slider, value)):
                grid.addWidget(widget, joint, place)
            self.sliders.append(slider)
            self._labels.append((name, value))
        self.lay_out(Card("Joints").add(grid))
        self.restyle()

    def restyle(self) -> None:
        for joint, (name, _) in enumerate(self._labels):
            theme.tint(name, self.sliders[joint], tube_colour(joint // 2))

    def show_state(self) -> None:
        joints = self.session.joints
        unit = self.session.equipment.limits.to_unit(joints)
        for joint, (slider, (name, value)) in enumerate(zip(self.sliders, self._labels, strict=True)):
            for widget in (name, slider, value):
                widget.setVisible(joint < len(joints))
            if joint < len(joints):
                value.setText(f"{signed(joints[joint])} mm" if joint % 2 else f"{signed(np.degrees(joints[joint]))}°")
                if not slider.isSliderDown():
                    with QSignalBlocker(slider):
                        slider.setValue(round(_NOTCHES * unit[joint] * _sense(joint)))

    def _slid(self, joint: int, notch: int) -> None:
        limits, before = self.session.equipment.limits, self.session.joints
        unit = limits.to_unit(before)
        unit[joint] = _sense(joint) * notch / _NOTCHES
        joints = limits.to_joints(unit)
        self.session.drive(np.where(limits.free, before + joint_difference(joints, before), joints))


class Samples(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.planner = Choice({False: "Our planner", True: "Paper's DDPM"}, self.edit(session.use_paper))
        self.planner.setToolTip(
            plain_tip("The paper's SE(3)-DDPM takes a tip pose, refines nothing and avoids nothing.")
        )
        self.plot = _SamplePlot(session)
        self.lay_out(Card("Samples", self.planner).add(self.plot, grow=True))

    def show_state(self) -> None:
        self.planner.show_value(self.session.paper)
        self.plot.update()


class _SamplePlot(QWidget):
    """Parallel coordinates."""

    def __init__(self, session: Session) -> None:
        super().__init__(toolTip=plain_tip(_ABOUT_SAMPLES), minimumHeight=40)
        self._session = session

    def paintEvent(self, event: QPaintEvent) -> None:
        session, colours, limits = self._session, theme.colours, self._session.equipment.limits
        joints = np.arange(len(limits.lower))
        columns, top, bottom = np.linspace(38, self.width() - 10, len(joints)), 7, self.height() - 20

        def curve(row: np.ndarray) -> np.ndarray:
            return np.column_stack([columns, np.interp(limits.to_unit(row) * _sense(joints), (-1, 1), (bottom, top))])

        with Brush(self) as brush:
            for height, text in ((top, "max"), (bottom, "min")):
                brush.words(np.array([14, height]), text, colours.muted)
            for joint, place in enumerate(columns):
                brush.line(np.array([[place, top], [place, bottom]]), colours.line)
                brush.words(np.array([place, bottom + 11]), joint_name(joint), tube_colour(joint // 2))
            for sample in session.answer.choices.samples if session.answer else ():
                brush.line(curve(sample), tinted(colours.accent, 0.22))
            brush.line(own := curve(session.joints), colours.text, 1.6)
            for joint, point in enumerate(own):
                brush.dot(point, 3.5, tube_colour(joint // 2), colours.card)


def _sense(joint: Any) -> Any:
    """A wider gap draws a tube back, so translations run the other way."""
    return 1 - 2 * (joint % 2)
