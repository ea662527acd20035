"""The Target card: the canvas, its tools, and targets from files, the clipboard and the camera."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QMimeData, QSize, Qt
from PySide6.QtGui import QGuiApplication, QImage, QKeySequence, QShortcut
from PySide6.QtWidgets import QButtonGroup, QMenu, QPushButton, QSlider

from shapepilot.app.window.control.canvas import Canvas
from shapepilot.app.window.control.gallery import GalleryCard
from shapepilot.app.window.control.sketch import Drawing, Sketch, Tool
from shapepilot.app.window.picture import to_array
from shapepilot.app.window.widgets import Card, button, choose_path, label, row, tool, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.teleop.files import SUFFIX, is_programme, write_programme
from shapepilot.controllers.teleop.gallery import read_fitted
from shapepilot.controllers.teleop.goals import Programme, as_step
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import dated_path
from shapepilot.hardware.images import MAX_PIXELS, flatten, read_picture, write_picture
from shapepilot.hardware.view import to_view

if TYPE_CHECKING:
    from shapepilot.controllers.shape.controller import Controller

log = logging.getLogger(__name__)

PICTURES = "Pictures (*.png *.jpg *.jpeg *.bmp *.tif *.tiff)"
TARGETS = "Targets (*.toml *.png *.jpg *.jpeg *.bmp *.tif *.tiff)"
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
        self, workspace: Workspace, sketch: Sketch, gallery: GalleryCard, show_gallery: Callable[[], None]
    ) -> None:
        self.undo = tool("undo", "Undo (Ctrl+Z)", lambda: sketch.step(-1))
        self.redo = tool("redo", "Redo", lambda: sketch.step(1))
        self.clear = tool("trash-can-outline", "Clear the target, and then the keep-out zones", self._clear)
        super().__init__("Target", self.undo, self.redo, self.clear)
        self._workspace, self._sketch = workspace, sketch
        self._gallery, self._show_gallery = gallery, show_gallery
        self._shown: object = self  # the controller whose template is shown
        self.canvas = Canvas(sketch)
        self.hint = label(role="muted", wrap=True)
        self.hint.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.tools = {name: button("", icon) for name, (icon, *_) in _TOOLS.items()}
        group = QButtonGroup(self)
        for name, each in self.tools.items():
            each.setCheckable(True)
            each.setAccessibleName(_TOOLS[name][1])
            each.setIconSize(QSize(20, 20))
            each.setStyleSheet("QPushButton { padding: 5px 2px; }")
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
        self.open_gallery = button("Gallery", "view-grid-outline", show_gallery)
        load = button("Load…", "folder-open-outline", self._ask_for_target)
        self.add(row(*self.tools.values(), gap=4)).add(self.canvas, grow=True).add(self.hint)
        self.add(row(label("Width", "muted"), self.pen_width, self._width_text, gap=10))
        self.add(row(load, self.save, self.open_gallery), row(self.use_frame, self._template_button()))
        for key, action in (("Undo", self.undo.click), ("Redo", self.redo.click), ("Paste", self.paste)):
            QShortcut(QKeySequence.StandardKey[key], self, action)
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

    def load(self, path: Path) -> None:
        controller, size = self._controller(), self._workspace.pilot.frame_size

        def take(programme: Programme) -> None:
            self._gallery.take(path.stem, programme)
            if len(programme.targets) > 1:
                self._show_gallery()

        self._workspace.background(lambda **_: read_fitted(path, controller, size), then=take)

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
        controller = self._workspace.aiming.controller
        goal, zones = self._sketch.goal(controller.template if controller else None), self._sketch.drawing.zones
        if goal is None and not zones:
            return
        if is_programme(path):
            write_programme(
                path, Programme(targets=(as_step(goal),) if goal else (), keep_out=zones), self._sketch.size
            )
        elif goal and (picture := goal.picture) is not None and self._is_a_picture():
            write_picture(path, picture if path.suffix.lower() in (".png", ".tif", ".tiff") else flatten(picture))
        else:
            raise RigError(f"A picture cannot hold points, zones or a choice of depth: save this as a {SUFFIX} file.")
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
            lambda **_: self._fitted(read()),
            then=lambda picture: self._sketch.commit(Drawing(picture=picture, zones=self._sketch.drawing.zones)),
        )

    def _controller(self) -> "Controller":
        if (controller := self._workspace.aiming.controller) is None:
            raise RigError("There is no model to read that target with yet: wait for it to load, or train one.")
        return controller

    def _fitted(self, picture: np.ndarray) -> np.ndarray:
        return self._controller().fit_to_view(picture, self._workspace.pilot.frame_size)

    def _is_a_picture(self) -> bool:
        drawing = self._sketch.drawing
        return not (drawing.marks or drawing.zones or drawing.depth)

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

    def _ask_for_target(self) -> None:
        rig = self._workspace.rig
        start = rig.targets if rig.targets.is_dir() else rig.folder
        choose_path(self, "Load a target", start, self.load, TARGETS)

    def _ask_where_to_save(self) -> None:
        folder = self._workspace.rig.targets
        folder.mkdir(exist_ok=True)
        start = dated_path(folder, "target", ".png" if self._is_a_picture() else SUFFIX)
        choose_path(self, "Save the target", start, self.save_to, TARGETS, save=True)
