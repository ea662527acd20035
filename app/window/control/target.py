"""The Target card: the canvas, its tools, and targets from files, the clipboard and the camera."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QGuiApplication, QImage, QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QMenu, QPushButton, QSlider

from shapepilot.app.window.control.canvas import Canvas
from shapepilot.app.window.control.sketch import Drawing, Sketch, Tool
from shapepilot.app.window.picture import to_array
from shapepilot.app.window.widgets import Card, button, choose_path, label, row, tool, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import dated_path
from shapepilot.hardware.images import MAX_PIXELS, flatten, read_picture, write_picture
from shapepilot.hardware.view import to_view

log = logging.getLogger(__name__)

PICTURES = "Pictures (*.png *.jpg *.jpeg *.bmp *.tif *.tiff)"
TEMPLATE_FILE = "template.png"
_TOOLS: dict[Tool, tuple[str, str]] = {
    "pen": ("draw", "Draw from the arm's base to its tip. A new stroke replaces the old; hold Shift to add."),
    "curve": ("vector-curve", "Click to add a handle, drag to move it, and right-click to remove it."),
    "eraser": ("eraser", "Rub out part of the target, then carry on from it with the pen."),
}


class TargetCard(Card):
    def __init__(self, workspace: Workspace, sketch: Sketch) -> None:
        self.undo = tool("undo", "Undo (Ctrl+Z)", lambda: sketch.step(-1))
        self.redo = tool("redo", "Redo", lambda: sketch.step(1))
        self.clear = tool("trash-can-outline", "Clear the target", lambda: sketch.commit(Drawing()))
        super().__init__("Target", self.undo, self.redo, self.clear)
        self._workspace, self._sketch = workspace, sketch
        self._shown: object = self  # the controller whose template is shown
        self._still = False
        self.canvas = Canvas(sketch)
        self.hint = label(role="muted", wrap=True)
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.tools = {name: button(name.title(), icon) for name, (icon, _) in _TOOLS.items()}
        group = QButtonGroup(self)
        for name, each in self.tools.items():
            each.setCheckable(True)
            each.clicked.connect(lambda _=False, name=name: self._take_up(name))
            group.addButton(each)
        self.tools["pen"].click()
        self.pen_width, self._width_text = QSlider(Qt.Orientation.Horizontal), label(role="muted")
        self._width_text.setFixedWidth(self.fontMetrics().horizontalAdvance("00 px") + 4)
        self.pen_width.setRange(2, 32)
        self.pen_width.valueChanged.connect(self._set_width)
        self.pen_width.sliderReleased.connect(lambda: self._set_width(self.pen_width.value()))
        self.pen_width.setValue(round(sketch.width))
        self.save = button("Save…", "content-save-outline", self._ask_where_to_save)
        self.use_frame = button("Use this frame", "camera-outline", self._take_frame)
        load = button("Load…", "folder-open-outline", self._ask_for_target)
        self.add(row(*self.tools.values())).add(self.canvas, grow=True).add(self.hint)
        self.add(row(label("Width", "muted"), self.pen_width, self._width_text, gap=10))
        self.add(row(load, self.save), row(self.use_frame, self._template_button()))
        for key, action in (("Undo", self.undo.click), ("Redo", self.redo.click), ("Paste", self.paste)):
            QShortcut(QKeySequence.StandardKey[key], self, action)
        sketch.finished.connect(self._aim)

    def refresh(self) -> None:
        sketch, aiming = self._sketch, self._workspace.aiming
        self.undo.setEnabled(sketch.can_step(-1))
        self.redo.setEnabled(sketch.can_step(1))
        self.clear.setEnabled(not sketch.blank)
        wait_for(self.save, "Draw a target first." if sketch.blank else "")
        wait_for(self.use_frame, "" if self._workspace.pilot.frame else "Waiting for the camera.")
        if aiming.controller is not self._shown and (aiming.controller or not aiming.loading):
            self._shown = aiming.controller
            self._show_template()
        untrained = "The canvas appears once this rig has a model."
        self.canvas.say(placeholder="Loading the model…" if aiming.loading else untrained)

    def load(self, path: Path) -> None:
        self._take(lambda: read_picture(path))

    def paste(self) -> None:
        self.receive(QGuiApplication.clipboard().mimeData())

    def receive(self, data: QMimeData | None) -> None:
        """Take the target from what was pasted or dropped: a file, or a picture."""
        if data and (files := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]):
            self.load(files[0])
            return
        image = QImage(data.imageData()) if data and data.hasImage() else QImage()
        if image.isNull():
            raise RigError("That is not a picture: copy or drag a picture, or a picture's file.")
        if image.width() * image.height() > MAX_PIXELS:
            raise RigError(f"That picture has more than {MAX_PIXELS // 10**6} million pixels: use a smaller one.")
        self._take(lambda: to_array(image, keep_alpha=False))

    def save_to(self, path: Path) -> None:
        if (picture := self._target()) is not None:
            write_picture(path, picture if path.suffix.lower() in (".png", ".tif", ".tiff") else flatten(picture))
            log.info("Saved the target as %s.", path)

    def replace_template(self, path: Path | None) -> None:
        """Draw on this picture, or with None on the one that training made."""
        own = self._workspace.rig.folder / TEMPLATE_FILE
        if path:
            write_picture(own, flatten(self._fitted(read_picture(path))))
        else:
            own.unlink(missing_ok=True)
        self._show_template()

    def _take(self, read: Callable[[], np.ndarray]) -> None:
        """A photograph from a phone takes a while to read, so the window goes on meanwhile."""
        self._workspace.background(
            lambda **_: self._fitted(read()), then=lambda picture: self._sketch.commit(Drawing(picture=picture))
        )

    def _fitted(self, picture: np.ndarray) -> np.ndarray:
        controller, frame = self._workspace.aiming.controller, self._workspace.pilot.frame
        if controller is None:
            raise RigError("There is no model to read that picture with yet: wait for it to load, or train one.")
        return controller.fit_to_view(picture, frame.image.shape[1::-1] if frame else None)

    def _target(self) -> np.ndarray | None:
        controller = self._workspace.aiming.controller
        return self._sketch.target(controller.template if controller else None)

    def _show_template(self) -> None:
        sketch, controller = self._sketch, self._workspace.aiming.controller
        self.canvas.show_picture(controller.template if controller else None)
        if controller:
            sketch.size = controller.template.shape[1::-1]
            sketch.base = (controller.base_px[0] + 0.5, controller.base_px[1] + 0.5)
            if sketch.blank:
                self.pen_width.setValue(round(controller.arm_width_px))
            sketch.changed.emit()
            if (own := self._workspace.rig.folder / TEMPLATE_FILE).exists():
                self.canvas.show_picture(flatten(self._fitted(read_picture(own))))

    def _template_button(self) -> QPushButton:
        folder, menu = self._workspace.rig.folder, QMenu(self)
        menu.addAction(
            "Replace with a picture…",
            lambda: choose_path(
                self, "A picture of the scene without the arm", folder, self.replace_template, PICTURES
            ),
        )
        menu.addAction("Use the automatic one", lambda: self.replace_template(None))
        widget = button("Template", "image-outline")
        widget.setProperty("menu", True)
        widget.setMenu(menu)
        return widget

    def _aim(self) -> None:
        self._workspace.aiming.aim(self._target(), start=not self._still)

    def _take_up(self, name: Tool) -> None:
        self._sketch.tool = name
        self.hint.setText(_TOOLS[name][1])
        self._sketch.changed.emit()

    def _set_width(self, width: int) -> None:
        self._sketch.width = width
        self._width_text.setText(f"{width} px")
        self._sketch.changed.emit()
        if self._sketch.drawing.strokes and not self.pen_width.isSliderDown():
            self._sketch.finished.emit()

    def _take_frame(self) -> None:
        if frame := self._workspace.pilot.frame:
            self._still = True  # the arm is in that shape already
            self._sketch.commit(Drawing(picture=to_view(frame.image, self._workspace.rig.settings.view)))
            self._still = False

    def _ask_for_target(self) -> None:
        rig = self._workspace.rig
        start = rig.targets if rig.targets.is_dir() else rig.folder
        choose_path(self, "Load a target", start, self.load, PICTURES)

    def _ask_where_to_save(self) -> None:
        folder = self._workspace.rig.targets
        folder.mkdir(exist_ok=True)
        choose_path(self, "Save the target", dated_path(folder, "target", ".png"), self.save_to, PICTURES, save=True)
