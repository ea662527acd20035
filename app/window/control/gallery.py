"""The Gallery card: the rig's saved targets, and a sequence made of them."""

import logging
from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QCheckBox, QListWidget, QListWidgetItem

from shapepilot.app.window import theme
from shapepilot.app.window.control import marks
from shapepilot.app.window.control.files import Named
from shapepilot.app.window.control.sketch import Drawing, Sketch
from shapepilot.app.window.dialogs import choose_path, numbered_path
from shapepilot.app.window.inputs import Number
from shapepilot.app.window.picture import to_image
from shapepilot.app.window.widgets import STRETCH, Card, button, label, plain_tip, row, tool, wait_for
from shapepilot.app.window.workspace import Workspace
from shapepilot.controllers.aiming import DEFAULT_HOLD_S
from shapepilot.controllers.jobs import explain
from shapepilot.controllers.teleop.files import write_programme
from shapepilot.controllers.teleop.gallery import PICTURED, Entry, list_targets
from shapepilot.controllers.teleop.goals import MAX_STEPS, MAX_ZONES, Programme, Step, Zone
from shapepilot.hardware.errors import RigError

log = logging.getLogger(__name__)

THUMBNAIL = 88
THUMBNAILS_AT_A_TIME = 12  # so that a large gallery does not pause the window


class GalleryCard(Card):
    def __init__(self, workspace: Workspace, sketch: Sketch, close: Callable[[], None]) -> None:
        super().__init__("Gallery", tool("close", "Back to the target", close))
        self._workspace, self._sketch = workspace, sketch
        self._entries: list[Entry] = []
        self._unshown: deque[Entry] = deque()
        self._steps: list[tuple[str, Step]] = []
        self._repeat = 1  # a loaded sequence's
        self._edited = False  # since it was loaded or saved
        self.pictures, self.sequence = QListWidget(), QListWidget()
        self.pictures.setViewMode(QListWidget.ViewMode.IconMode)
        self.pictures.setMovement(QListWidget.Movement.Static)
        self.pictures.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.pictures.setIconSize(QSize(THUMBNAIL, THUMBNAIL))
        self.pictures.setGridSize(QSize(THUMBNAIL + 14, THUMBNAIL + 32))
        self.pictures.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.pictures.itemDoubleClicked.connect(lambda _: self._with_chosen(self.take))
        self.sequence.setFixedHeight(120)
        self._hint = label("Select a target above and add it, or drop several files here.", "muted", wrap=True)
        self._hint.setFixedHeight(120)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.sequence.currentRowChanged.connect(self._show_hold)
        self._empty = label("Targets that you save in the rig's folder appear here.", "muted", wrap=True)
        self.use = button("Use", "target", lambda: self._with_chosen(self.take))
        self.append = button("Add to sequence", "playlist-plus", lambda: self._with_chosen(self._append))
        self.hold = Number(DEFAULT_HOLD_S, 0, 86400, " s", 1)
        self.hold.setToolTip("How long the arm stays at the selected target, once it is there")
        self.hold.valueChanged.connect(self._set_hold)
        self.loop = QCheckBox("Loop")
        self.earlier = tool("arrow-up", "Move earlier", lambda: self._move(-1))
        self.later = tool("arrow-down", "Move later", lambda: self._move(1))
        self.remove = tool("playlist-remove", "Take out of the sequence", lambda: self._move(None))
        self.play = button("Play", "play", self._play, "primary")
        self.save = button("Save…", "content-save-outline", self._ask_where_to_save)
        self.add(self._empty).add(self.pictures, grow=True).add(row(self.use, self.append))
        self.add(row(label("Sequence", "title"), STRETCH, self.earlier, self.later, self.remove, gap=4))
        self.add(self.sequence, self._hint)
        self.add(row(label("Hold", "muted"), self.hold, STRETCH, self.loop, gap=10), row(self.play, self.save))

    def refresh(self) -> None:
        aiming, unchosen = self._workspace.aiming, "" if self.pictures.currentItem() else "Select a target first."
        empty = "" if self._steps else "Add a target to the sequence first."
        wait_for(self.use, unchosen)
        wait_for(self.append, unchosen)
        wait_for(self.save, empty)
        wait_for(self.play, empty or aiming.untrained or aiming.zone_problem or self._workspace.unready())
        for each in (self.earlier, self.later, self.remove):
            each.setEnabled(self.sequence.currentRow() >= 0)
        self.sequence.setVisible(not empty)
        self._hint.setVisible(bool(empty))
        for _ in range(min(len(self._unshown), THUMBNAILS_AT_A_TIME)):
            entry = self._unshown.popleft()
            item = QListWidgetItem(_thumbnail(entry), entry.path.stem, self.pictures)
            item.setToolTip(plain_tip(entry.problem or entry.path.name))

    def rescan(self) -> None:
        if resolver := self._workspace.aiming.resolver:
            rig, size = self._workspace.rig, self._workspace.pilot.frame_size
            self._workspace.background(lambda **_: list_targets(rig, resolver, size), then=self._list)

    def take(self, programmes: Named) -> None:
        """One target goes to the canvas, and several to the sequence. Zones are added, and never dropped."""
        zones, steps = self._with_zones_of(programmes), [step for _, each in programmes for step in each.targets]
        if len(steps) == 1:
            self._sketch.commit(Drawing.of(steps[0], zones))
        elif steps:
            self.keep_unsaved()
            self._append(programmes, keep=False)
            repeat = programmes[0][1].repeat if len(programmes) == 1 else 1
            self._repeat = repeat if isinstance(repeat, int) else 1
            self.loop.setChecked(repeat == "forever")
        else:
            self._sketch.commit(self._sketch.drawing.fenced(zones))

    def save_to(self, path: Path) -> None:
        self._write(path)
        self.rescan()

    def keep_unsaved(self) -> None:
        """Put a sequence that would be lost into the gallery."""
        if self._edited and self._steps:
            try:
                self._write(numbered_path(self._workspace.rig.targets, "unsaved sequence", ".toml"))
            except OSError as error:  # a full disk must not keep the rig from closing
                log.error("%s", explain(error))

    def _write(self, path: Path) -> None:
        write_programme(path, self._programme(), self._sketch.size)
        self._edited = False
        log.info("Saved the sequence as %s.", path)

    def _programme(self) -> Programme:
        steps, zones = tuple(step for _, step in self._steps), self._sketch.drawing.zones
        return Programme(targets=steps, keep_out=zones, repeat="forever" if self.loop.isChecked() else self._repeat)

    def _with_zones_of(self, programmes: Named) -> tuple[Zone, ...]:
        added = (zone for _, programme in programmes for zone in programme.keep_out)
        zones = tuple(dict.fromkeys((*self._sketch.drawing.zones, *added)))
        if len(zones) > MAX_ZONES:
            raise RigError(f"That would make more than {MAX_ZONES} keep-out zones: remove some first.")
        return zones

    def _with_chosen(self, act: Callable[[Named], None]) -> None:
        entry = self._entries[self.pictures.currentRow()]
        if entry.programme is None:
            raise RigError(entry.problem)
        act([(entry.path.stem, entry.programme)])

    def _append(self, programmes: Named, keep: bool = True) -> None:
        steps = self._steps.copy() if keep else []
        for name, programme in programmes:
            for place, step in enumerate(programme.targets, 1):
                held = step.but(hold_s=self.hold.value()) if step.hold_s is None else step
                steps.append((name if len(programme.targets) == 1 else f"{name}, {place}", held))
        if len(steps) > MAX_STEPS:
            raise RigError(f"A sequence holds at most {MAX_STEPS} targets: take some out first.")
        if (zones := self._with_zones_of(programmes)) != self._sketch.drawing.zones:
            self._sketch.commit(self._sketch.drawing.fenced(zones))
        self._steps, self._edited = steps, keep
        self._show_steps(len(steps) - 1)

    def _move(self, by: int | None) -> None:
        place = self.sequence.currentRow()
        step, self._edited = self._steps.pop(place), True
        if by is not None:
            self._steps.insert(place := max(0, place + by), step)
        self._show_steps(min(place, len(self._steps) - 1))

    def _set_hold(self, hold_s: float) -> None:
        if (place := self.sequence.currentRow()) >= 0:
            name, step = self._steps[place]
            self._steps[place], self._edited = (name, step.but(hold_s=hold_s)), True
            self.sequence.item(place).setText(self._title(place))

    def _show_hold(self, place: int) -> None:
        if 0 <= place < len(self._steps):
            with QSignalBlocker(self.hold):
                self.hold.setValue(self._steps[place][1].hold_s or 0)

    def _show_steps(self, current: int) -> None:
        self.sequence.clear()
        self.sequence.addItems([self._title(place) for place in range(len(self._steps))])
        self.sequence.setCurrentRow(current)

    def _title(self, place: int) -> str:
        name, step = self._steps[place]
        return f"{place + 1}.  {name}  ·  {step.hold_s:g} s"

    def _list(self, entries: list[Entry]) -> None:
        self._entries, self._unshown = entries, deque(entries)
        self._empty.setVisible(not entries)
        self.pictures.clear()

    def _play(self) -> None:
        self._workspace.aiming.play(self._programme())

    def _ask_where_to_save(self) -> None:
        start = numbered_path(self._workspace.rig.targets, "sequence", ".toml")
        choose_path(self, "Save the sequence", start, self.save_to, "Target files (*.toml)", save=True)


def _thumbnail(entry: Entry) -> QIcon:
    image: QImage = to_image(entry.picture).scaledToWidth(2 * THUMBNAIL, Qt.TransformationMode.SmoothTransformation)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if entry.programme is None:
            painter.fillRect(image.rect(), QColor(255, 255, 255, 190))
            theme.icon("alert-circle-outline", marks.INK.name()).paint(painter, image.rect().adjusted(50, 50, -50, -50))
        else:
            painter.scale(*[image.width() / entry.picture.shape[1]] * 2)
            marks.paint_zones(painter, entry.programme.keep_out)
            for step in entry.programme.targets[:PICTURED]:
                if not step.is_whole:
                    marks.paint_goal(painter, step, 5.0)
    icon = QIcon(pixmap := QPixmap.fromImage(image))
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt would tint it
    return icon
