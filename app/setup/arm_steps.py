"""The steps that concern the arm: its limits, and a first small move."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QGridLayout, QLabel, QLineEdit, QPushButton

from shapepilot.app.setup.pictures import CameraPicture
from shapepilot.app.setup.step import Step
from shapepilot.app.window.inputs import Number
from shapepilot.app.window.widgets import button, form, label, set_tone, wait_for
from shapepilot.controllers.setup.doctor import judge_nudges
from shapepilot.controllers.setup.draft import Draft
from shapepilot.controllers.setup.workbench import Workbench
from shapepilot.hardware.settings import Actuators

_BOUNDS = ("minimum", "maximum")


def _empty(grid: QGridLayout) -> None:
    while item := grid.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class LimitsStep(Step):
    name, icon = "Limits", "gauge"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture = CameraPicture()
        self.fields: dict[str, list[Number]] = {}
        self._grid = QGridLayout()
        self.together = QCheckBox("The same for every channel")
        self.unit = QLineEdit()
        self.unit.textEdited.connect(lambda text: draft.set("actuators", "unit", text.strip()))
        self.ramp = Number(0.5, 0.05, 60, " s", 2)
        self.ramp.valueChanged.connect(lambda value: draft.set("actuators", "full_range_s", value))
        self.store = button("Save, and store them in the board", "chip", self._store, "primary")
        self._stored: list[float] | None = None
        self.lay_out(
            self.picture,
            "Set the limits",
            "No command from any source passes these. A STIFF-FLOP chamber takes 150 kPa, which is 3 V on a "
            "regulator of 500 kPa at 10 V. Our firmware keeps its own copy, and allows nothing until it has one.",
            form({"Unit": self.unit, "Full range in no less than": self.ramp}),
            self.together,
            self._grid,
            self.store,
        )

    def is_done(self) -> bool:
        return self._stored == self.draft.per_channel("maximum") or not self.draft.changed

    def enter(self) -> None:
        super().enter()
        draft = self.draft
        self.unit.setText(draft.get("actuators", "unit", ""))
        self.store.setVisible(draft.uses_firmware)
        self.together.setChecked(all(len(set(draft.per_channel(bound))) == 1 for bound in _BOUNDS))
        self.ramp.show_value(draft.get("actuators", "full_range_s", Actuators.model_fields["full_range_s"].default))
        _empty(self._grid)
        for place, bound in enumerate(_BOUNDS, 1):
            self._grid.addWidget(label(bound.capitalize(), "muted"), 0, place)
            self.fields[bound] = [Number(value, -1e6, 1e6, decimals=3) for value in draft.per_channel(bound)]
            for channel, field in enumerate(self.fields[bound]):
                field.setMinimumWidth(100)
                field.valueChanged.connect(partial(self._edit, bound, channel))
                self._grid.addWidget(field, channel + 1, place)
        for channel in range(draft.channels):
            self._grid.addWidget(label(f"Channel {channel + 1}", "muted"), channel + 1, 0)

    def refresh(self) -> None:
        self.picture.show_frame(self.frame())
        wait_for(self.store, "Waiting for the board." if self.job else self.draft.lacks())

    def _edit(self, bound: str, channel: int, value: float) -> None:
        values = self.draft.per_channel(bound)
        for each in range(len(values)) if self.together.isChecked() else [channel]:
            values[each] = value
            if each != channel:
                self.fields[bound][each].show_value(value)
        self.draft.set_per_channel(bound, values)

    def _store(self) -> None:
        maxima = self.draft.per_channel("maximum")

        def stored(text: str) -> None:
            self._stored = maxima
            self.say(text)

        self.start(lambda: self.bench.store_limits(self.save()), "Opening the port…", stored)


class NudgeStep(Step):
    name, icon = "First move", "gesture-tap"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture = CameraPicture()
        self.armed = QCheckBox("Arm: the air is on, the dump valve is in reach")
        self.armed.toggled.connect(lambda armed: None if armed else bench.stop())
        self.every = button("Nudge each in turn", "play", lambda: self._nudge(range(draft.channels)), "primary")
        self.buttons: list[QPushButton] = []
        self.results: list[QLabel] = []
        self._grid = QGridLayout()
        self._delays_s: dict[int, float | None] = {}
        self.lay_out(
            self.picture,
            "See the arm move",
            "A nudge saves the rig, takes one channel 40% of the way to its limit for a second or so, and "
            "times how soon the picture changes.",
            self.armed,
            self._grid,
            self.every,
        )

    def is_done(self) -> bool:
        return all(self._delays_s.get(channel) is not None for channel in range(self.draft.channels))

    def disarm(self) -> None:
        self.armed.setChecked(False)

    def enter(self) -> None:
        super().enter()
        _empty(self._grid)
        channels = range(self.draft.channels)
        self.buttons = [button(f"Channel {each + 1}", "", partial(self._nudge, [each])) for each in channels]
        self.results = [label() for _ in channels]
        for channel in channels:
            self._grid.addWidget(self.buttons[channel], channel, 0)
            self._grid.addWidget(self.results[channel], channel, 1)
        self._grid.setColumnStretch(1, 1)

    def refresh(self) -> None:
        self.picture.show_frame(self.view())
        missing = self.draft.lacks() or ("" if self.armed.isChecked() else "Tick the box to arm the valves.")
        for each in (self.every, *self.buttons):
            wait_for(each, "A nudge is under way." if self.job else missing)
        for channel, result in enumerate(self.results):
            if channel not in self._delays_s:
                set_tone(result, "Not tried", "plain")
            elif (delay_s := self._delays_s[channel]) is None:
                set_tone(result, "Nothing moved", "bad")
            else:
                set_tone(result, f"Moves, after {1000 * delay_s:.0f} ms", "good")

    def follow_job(self) -> None:
        if self.job and self.job.ended.is_set() and self.job.problem:
            self.disarm()
        super().follow_job()

    def _nudge(self, channels: range | list[int]) -> None:
        self.start(lambda: self.bench.nudge(self.save(), list(channels)), "Nudging…", self._show)

    def _show(self, delays_s: dict[int, float | None]) -> None:
        self._delays_s |= delays_s
        findings = list(judge_nudges(self._delays_s))
        if not delays_s:
            self.say("The arm is at rest. Nothing was timed: the nudge was stopped, or the camera is a video.", "plain")
        elif findings[0].level == "problem":
            self.say(findings[0].text, "bad")
        else:
            self.say(findings[-1].text + (" The rig is ready: go on to Babble." if self.is_done() else ""))
