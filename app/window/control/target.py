"""The Target card: the canvas, its backdrop and its tools."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QButtonGroup, QSlider

from shapepilot.app.window.control.canvas import Canvas
from shapepilot.app.window.control.files import PICTURES, TargetFiles, model_of
from shapepilot.app.window.control.sketch import Drawing, Sketch, Tool
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.widgets import Card, button, label, menu_button, row, tool, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.hardware.images import flatten, read_picture, write_picture
from shapepilot.hardware.view import to_view

TEMPLATE_FILE = "template.png"
_TOOLS: dict[Tool, tuple[str, str, str]] = {
    "pen": ("draw", "Pen", "draw from the arm's base to its tip. A new stroke replaces the old; Shift adds."),
    "curve": ("vector-curve", "Curve", "click to add a handle, drag to move it, and right-click to remove it."),
    "eraser": ("eraser", "Eraser", "rub out part of the target, then carry on from it with the pen."),
    "drag": (
        "hand-back-right-outline",
        "Drag",
        "pull any point of the arm. Or the arrow keys move its tip, and A and D bend it.",
    ),
    "tip": ("target", "Tip", "click where the tip should go. Drag on from there to give it a direction."),
    "part": ("vector-line", "Part", "draw where some of the body should lie. Shift combines it with a tip."),
    "zone": ("cancel", "Keep out", "paint or circle where the arm must not go. Right-click removes a zone."),
}
_PICTURE_TOOLS = ("pen", "curve", "eraser")


class TargetCard(Card):
    def __init__(
        self, workspace: Workspace, sketch: Sketch, files: TargetFiles, show_gallery: Callable[[], None]
    ) -> None:
        self.undo = tool("undo", "Undo (Ctrl+Z)", lambda: sketch.step(-1))
        self.redo = tool("redo", "Redo", lambda: sketch.step(1))
        self.clear = tool("trash-can-outline", "Clear the target, and then the keep-out zones", self._clear)
        super().__init__("Target", self.undo, self.redo, self.clear)
        self._workspace, self._sketch = workspace, sketch
        self._own_template = workspace.rig.folder / TEMPLATE_FILE
        self._shown: object = self  # the controller whose template is shown
        self.canvas = Canvas(sketch)
        self.hint = label(role="muted", wrap=True)
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.tools = {name: button("", icon, role="tool") for name, (icon, *_) in _TOOLS.items()}
        group = QButtonGroup(self)
        for name, each in self.tools.items():
            each.setCheckable(True)
            each.setAccessibleName(_TOOLS[name][1])
            each.setIconSize(QSize(20, 20))
            each.clicked.connect(lambda _=False, name=name: self._take_up(name))
            group.addButton(each)
        self.tools["pen"].click()
        self.pen_width, self._width_text = QSlider(Qt.Orientation.Horizontal), label(role="muted")
        self._width_text.setFixedWidth(self.fontMetrics().horizontalAdvance("00 px") + 4)
        self.pen_width.setRange(2, 32)
        self.pen_width.valueChanged.connect(self._set_width)
        self.pen_width.sliderReleased.connect(lambda: self._set_width(self.pen_width.value()))
        self.pen_width.setValue(round(sketch.width))
        self.save = button("Save…", "content-save-outline", files.ask_to_save)
        self.use_frame = button("Use this frame", "camera-outline", self._take_frame)
        self.open_gallery = button("Gallery", "view-grid-outline", show_gallery)
        load = button("Load…", "folder-open-outline", files.ask_to_load)
        choices = {
            "Replace with a picture…": self._ask_for_template,
            "Use the automatic one": lambda: self.replace_template(None),
        }
        template = menu_button("Template", "image-outline", choices)
        self.add(row(*self.tools.values(), gap=4)).add(self.canvas, grow=True).add(self.hint)
        self.add(row(label("Width", "muted"), self.pen_width, self._width_text, gap=10))
        self.add(row(load, self.save, self.open_gallery), row(self.use_frame, template))
        self._show_tools()

    def refresh(self) -> None:
        sketch, aiming = self._sketch, self._workspace.aiming
        self.undo.setEnabled(sketch.can_step(-1))
        self.redo.setEnabled(sketch.can_step(1))
        self.clear.setEnabled(not sketch.blank or bool(sketch.drawing.zones))
        wait_for(self.save, "" if self.clear.isEnabled() else "Draw a target first.")
        wait_for(self.use_frame, "" if self._workspace.pilot.frame else "Waiting for the camera.")
        if aiming.controller is not self._shown and (aiming.controller or not aiming.loading):
            self._shown = aiming.controller
            self._show_tools()
            self._show_template()
        untrained = "The canvas appears once this rig has a model."
        self.canvas.say(placeholder="Loading the model…" if aiming.loading else untrained)

    def replace_template(self, path: Path | None) -> None:
        """Draw on this picture, or with None on the one that training made."""
        if path:
            self._read_template(path)
        else:
            self._own_template.unlink(missing_ok=True)
            self._show_template()

    def _read_template(self, path: Path) -> None:
        controller, size = model_of(self._workspace), self._workspace.pilot.frame_size

        def read(**_: Any) -> np.ndarray:
            picture = flatten(controller.fit_to_view(read_picture(path), size))
            if path != self._own_template:
                write_picture(self._own_template, picture)
            return picture

        self._workspace.background(read, then=self.canvas.show_picture)

    def _show_template(self) -> None:
        sketch, controller = self._sketch, self._workspace.aiming.controller
        self.canvas.show_picture(controller.template if controller else None)
        if controller:
            sketch.size = controller.template.shape[1::-1]
            sketch.base = (controller.base_px[0] + 0.5, controller.base_px[1] + 0.5)
            if sketch.blank:
                self.pen_width.setValue(round(controller.arm_width_px))
            sketch.changed.emit()
            if self._own_template.exists():
                self._read_template(self._own_template)

    def _ask_for_template(self) -> None:
        title = "A picture of the scene without the arm"
        choose_path(self, title, self._workspace.rig.folder, self.replace_template, PICTURES)

    def _take_up(self, name: Tool) -> None:
        self._sketch.tool = name
        self.hint.setText(f"{_TOOLS[name][1]}: {_TOOLS[name][2]}")
        self._sketch.changed.emit()

    def _set_width(self, width: int) -> None:
        self._sketch.width = width
        self._width_text.setText(f"{width} px")
        self._sketch.changed.emit()
        if self._sketch.drawing.strokes and not self.pen_width.isSliderDown():
            self._sketch.finished.emit(True)

    def _clear(self) -> None:
        self._sketch.commit(Drawing(zones=() if self._sketch.blank else self._sketch.drawing.zones))

    def _show_tools(self) -> None:
        resolver = self._workspace.aiming.resolver
        for name, each in self.tools.items():
            able = name in _PICTURE_TOOLS or (resolver is not None and resolver.takes_terms)
            each.setEnabled(able)
            each.setToolTip(_TOOLS[name][1] if able else f"{_TOOLS[name][1]} needs the local-ik method.")
        if not self.tools[self._sketch.tool].isEnabled():
            self.tools["pen"].click()
        if resolver and not resolver.takes_terms and self._sketch.drawing.depth:  # its buttons are gone too
            self._sketch.commit(replace(self._sketch.drawing, depth=None), start=False)

    def _take_frame(self) -> None:
        if frame := self._workspace.pilot.frame:
            view = to_view(frame.image, self._workspace.rig.settings.view)
            self._sketch.commit(Drawing(picture=view, zones=self._sketch.drawing.zones), start=False)  # it is there
