"""Targets to and from files, the clipboard and whatever is dropped."""

import logging
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QMimeData
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

from shapepilot.app.window.control.sketch import Sketch
from shapepilot.app.window.dialogs import choose_path, numbered_path
from shapepilot.app.window.picture import to_array
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.teleop.files import PICTURE_SUFFIXES, SUFFIX, is_programme, write_programme
from shapepilot.controllers.teleop.gallery import read_fitted
from shapepilot.controllers.teleop.goals import Programme, Step, as_step
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import MAX_PIXELS, flatten, read_picture, write_picture

if TYPE_CHECKING:
    from shapepilot.controllers.shape.controller import Controller

log = logging.getLogger(__name__)

_PATTERNS = " ".join(f"*{suffix}" for suffix in PICTURE_SUFFIXES)
PICTURES, TARGETS = f"Pictures ({_PATTERNS})", f"Targets (*{SUFFIX} {_PATTERNS})"
_ENCODINGS = ("image/png", "image/tiff", "image/bmp", "image/jpeg")  # those that lose least come first

Named = list[tuple[str, Programme]]


def offers_a_target(data: QMimeData) -> bool:
    return data.hasUrls() or data.hasImage() or any(map(data.hasFormat, _ENCODINGS))


class TargetFiles:
    """A photograph from a phone takes a while to read, so the window goes on meanwhile, and `take` is called later."""

    def __init__(self, page: QWidget, workspace: Workspace, sketch: Sketch, take: Callable[[Named], None]) -> None:
        self._page, self._workspace, self._sketch, self._take = page, workspace, sketch, take

    def load(self, *paths: Path) -> None:
        controller, size = model_of(self._workspace), self._workspace.pilot.frame_size
        self._workspace.background(
            lambda **_: [(path.stem, read_fitted(path, controller, size)) for path in paths], then=self._take
        )

    def paste(self) -> None:
        self.receive(QGuiApplication.clipboard().mimeData() or QMimeData())

    def receive(self, data: QMimeData) -> None:
        """Take what was pasted or dropped: files, or a picture."""
        if files := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]:
            self.load(*files)
        elif encoding := next(filter(data.hasFormat, _ENCODINGS), None):
            self._load_picture(partial(_decoded, data.data(encoding).data()))
        elif data.hasImage() and not (image := QImage(data.imageData())).isNull():
            if image.width() * image.height() > MAX_PIXELS:
                raise RigError(f"That picture has more than {MAX_PIXELS // 10**6} million pixels: use a smaller one.")
            self._load_picture(lambda: to_array(image, keep_alpha=False))
        else:
            raise RigError("That is not a picture: copy or drag a picture, or a picture's file.")

    def save_to(self, path: Path) -> None:
        sketch, controller = self._sketch, self._workspace.aiming.controller
        goal, zones = sketch.goal(controller.template if controller else None), sketch.drawing.zones
        if goal is None and not zones:
            raise RigError("There is nothing to save: draw a target first.")
        if is_programme(path):
            write_programme(path, Programme(targets=(as_step(goal),) if goal else (), keep_out=zones), sketch.size)
        elif goal and (picture := goal.picture) is not None and sketch.drawing.is_a_picture:
            write_picture(path, picture if path.suffix.lower() in (".png", ".tif", ".tiff") else flatten(picture))
        else:
            raise RigError(f"A picture cannot hold points, zones or a choice of depth: save this as a {SUFFIX} file.")
        log.info("Saved the target as %s.", path)

    def ask_to_load(self) -> None:
        rig = self._workspace.rig
        choose_path(
            self._page, "Load a target", rig.targets if rig.targets.is_dir() else rig.folder, self.load, TARGETS
        )

    def ask_to_save(self) -> None:
        suffix = ".png" if self._sketch.drawing.is_a_picture else SUFFIX
        start = numbered_path(self._workspace.rig.targets, "target", suffix)
        choose_path(self._page, "Save the target", start, self.save_to, TARGETS, save=True)

    def _load_picture(self, read: Callable[[], np.ndarray]) -> None:
        controller, size = model_of(self._workspace), self._workspace.pilot.frame_size
        self._workspace.background(
            lambda **_: [("", Programme(targets=(Step(picture=controller.fit_to_view(read(), size)),)))],
            then=self._take,
        )


def model_of(workspace: Workspace) -> "Controller":
    if (controller := workspace.aiming.controller) is None:
        raise RigError("There is no model to read that picture with yet: wait for it to load, or train one.")
    return controller


def _decoded(encoded: bytes | bytearray | memoryview) -> np.ndarray:
    """By the reader of files, since Qt's would not turn a photograph upright."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "picture")).write_bytes(encoded)
        try:
            return read_picture(path)
        except RigError as error:
            raise RigError(str(error).replace(str(path), "What was pasted or dropped")) from None
