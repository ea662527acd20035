"""The steps that connect the valves: the port, and the check of their voltage."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QLineEdit

from shapepilot.app.setup.pictures import CameraPicture
from shapepilot.app.setup.step import Step
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.inputs import Number, Picker
from shapepilot.app.window.widgets import button, form, group, label, row, set_tone, wait_for
from shapepilot.controllers.jobs import Job
from shapepilot.controllers.setup.draft import Draft
from shapepilot.controllers.setup.voltage import LOW_CODE, full_scale_v, high_code
from shapepilot.controllers.setup.workbench import Workbench
from shapepilot.hardware.firmware import can_flash, copy_sketch
from shapepilot.hardware.settings import MAX_CHANNELS
from shapepilot.hardware.valves.line import UNPROTECTED, default_template
from shapepilot.hardware.valves.port import usb_ports


class ValvesStep(Step):
    name, icon = "Valves", "usb-port"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture = CameraPicture()
        self.driver, self.port = Picker(), Picker()
        self.driver.addItem("shapepilot's firmware", "firmware")
        self.driver.addItem("A sketch of your own", "line")
        self.port.setEditable(True)
        self.channels, self.baud = Number(6, 1, MAX_CHANNELS), Number(115200, 300, 4_000_000)
        self.template = QLineEdit()
        self.check = button("Check the connection", "connection", self._check, "primary")
        self._flash = button("Flash", "flash", self._start_flash)
        self._can_flash = False
        self._ours = group(row(button("Save the sketch…", "download", self._ask_for_folder), self._flash))
        set_tone(warning := label(wrap=True), UNPROTECTED, "caution")
        self._theirs = group(theirs := form({"Each line": self.template, "Baud": self.baud}), warning)
        theirs.setColumnMinimumWidth(0, self.fontMetrics().horizontalAdvance("The board runs"))
        self.driver.activated.connect(self._choose)
        self.port.editTextChanged.connect(self._choose)
        self.channels.valueChanged.connect(self._set_channels)
        self.baud.valueChanged.connect(lambda value: draft.set("valves", "baud", int(value)))
        self.template.textEdited.connect(self._set_template)
        self.lay_out(
            self.picture,
            "Pick the port",
            "Keep the air shut off: a new DAC powers up at half scale until the firmware has zeroed it. "
            "The board is remembered by its serial number, or by its USB socket if it has none.",
            form({"The board runs": self.driver, "Port": self.port, "Channels": self.channels}),
            self._ours,
            self._theirs,
            row(button("Look again", "refresh", self.enter), self.check),
        )

    def is_done(self) -> bool:
        return bool(self.draft.get("valves", "port"))

    def enter(self) -> None:
        super().enter()
        ports, draft = usb_ports(), self.draft
        self._can_flash = can_flash()
        with QSignalBlocker(self.port):
            self.port.clear()
            self.port.addItems([each.name for each in ports])
            self.port.setCurrentIndex(-1)
            self.port.setEditText(draft.get("valves", "port", ""))
        self.driver.setCurrentIndex(0 if draft.uses_firmware else 1)
        self.channels.show_value(draft.channels)
        self._show_driver()
        found = "\n".join(f"{each.name}: {each.description}" for each in ports)
        self.say(found or "No USB serial port is connected.", "plain")

    def refresh(self) -> None:
        self.picture.show_frame(self.frame())
        missing = "Waiting for the board." if self.job else "" if self.is_done() else "Pick a port first."
        wait_for(self.check, missing)
        wait_for(self._flash, missing if self._can_flash else "Install arduino-cli, or upload the sketch by hand.")

    def _show_driver(self) -> None:
        ours = self.driver.currentData() == "firmware"
        self._ours.setVisible(ours)
        self._theirs.setVisible(not ours)
        self.template.setPlaceholderText(_typed(default_template(self.draft.channels)))
        self.template.setText(_typed(self.draft.get("valves", "template", "")))
        self.baud.show_value(self.draft.get("valves", "baud", 115200))

    def _choose(self) -> None:
        self.draft.set_valves(self.driver.currentData(), self.port.currentText().strip())
        self._show_driver()

    def _set_channels(self, count: float) -> None:
        self.draft.set_channels(int(count))
        self._show_driver()

    def _set_template(self, text: str) -> None:
        self.draft.set("valves", "template", text.replace("\\n", "\n").replace("\\r", "\r") or None)

    def _check(self) -> None:
        self.start(lambda: self.bench.check_port(self.draft.valves(), self.draft.channels), "Opening the port…")

    def _start_flash(self) -> None:
        self.start(lambda: self.bench.flash(self.draft.valves()), "Compiling and uploading…")

    def _ask_for_folder(self) -> None:
        def write(folder: Path) -> None:
            self.attempt(lambda: self.say(f"Open {copy_sketch(folder)} in the Arduino IDE, and upload it."))

        choose_path(self, "Where to save the sketch", Path.home(), write)


def _typed(template: str) -> str:
    return template.replace("\n", "\\n").replace("\r", "\\r")


class VoltageStep(Step):
    name, icon = "Voltage", "meter-electric-outline"

    def __init__(self, draft: Draft, bench: Workbench) -> None:
        super().__init__(draft, bench)
        self.picture = CameraPicture()
        self.air_off = QCheckBox("The air is shut off and the lines are vented")
        self.air_off.toggled.connect(lambda off: None if off else bench.stop())
        self.low, self.high = (Number(0, 0, 50, " V", 3) for _ in range(2))
        self.hold_low = button("Output point 1", "play", lambda: self.start(self._hold_low, "Opening the port…"))
        self.hold_high = button("Output point 2", "play", lambda: self.start(self._hold_high, "Opening the port…"))
        self.accept = button("Use these readings", "check", lambda: self.attempt(self._accept), "primary")
        self._code = 0  # of the second point, once it has been output
        self._known = label(role="muted", wrap=True)
        self.lay_out(
            self.picture,
            "Check the output voltage",
            "What a DAC's code means in volts depends on its supply and your amplifier, so it is measured. At each "
            "point, put a meter on every regulator's input in turn, and type the highest reading.",
            self.air_off,
            row(self.hold_low, self.low),
            row(self.hold_high, self.high),
            self.accept,
            self._known,
        )

    def is_done(self) -> bool:
        return bool(self.draft.get("valves", "full_scale_v")) or not self.draft.uses_firmware

    def disarm(self) -> None:
        self.air_off.setChecked(False)

    def refresh(self) -> None:
        self.picture.show_frame(self.frame())
        missing = "" if self.air_off.isChecked() else "Shut the air off, and tick the box."
        known = self.draft.get("valves", "full_scale_v")
        text = f"Full scale: {', '.join(f'{each:g}' for each in np.ravel(known))} V." if known else ""
        if not self.draft.uses_firmware:
            missing = text = "Your own sketch decides what its numbers mean, so there is nothing to measure here."
        self._known.setText(text)
        wait_for(self.hold_low, missing)
        wait_for(self.hold_high, missing or ("" if self.low.value() else "Type the reading of point 1 first."))
        wait_for(self.accept, "" if self._code and self.high.value() else "Measure both points first.")
        if self.job and self.job.reports and self.message.property("tone") == "plain":
            self.say("The outputs are on: measure them now.", "caution")

    def _hold_low(self) -> Job:
        return self.bench.hold(self.draft.valves(), self.draft.channels, LOW_CODE)

    def _hold_high(self) -> Job:
        self._code = high_code(self.low.value(), max(self.draft.per_channel("maximum")))
        return self.bench.hold(self.draft.valves(), self.draft.channels, self._code)

    def _accept(self) -> None:
        self.draft.set("valves", "full_scale_v", full_scale_v(self.low.value(), self._code, self.high.value()))
        self.bench.stop()
