"""The Obstacles tab: add, place and remove what the robot must clear."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QCheckBox, QLabel, QLineEdit, QSizePolicy

from shapepilot.app.ctr.fields import Part, Rows, Triple, number
from shapepilot.app.window.dialogs import choose_path
from shapepilot.app.window.inputs import Number
from shapepilot.app.window.widgets import button, column, form, label, row, tool
from shapepilot.controllers.ctr.handles import edited
from shapepilot.controllers.ctr.session import Session
from shapepilot.models.ctr.obstacles import Capsule, Sphere

_POINTS = {
    "centre_mm": "Centre: x, y, z (mm)",
    "from_mm": "From: x, y, z (mm)",
    "to_mm": "To: x, y, z (mm)",
    "position_mm": "Moved by x, y, z (mm)",
    "rotation_deg": "Turned about x, y, z (°)",
}


class ObstacleTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.selected, self._count = 0, 0
        self.sphere = button("Sphere", "", self.edit(lambda: self._add(False)))
        self.capsule = button("Capsule", "", self.edit(lambda: self._add(True)))
        self.mesh = button("Mesh…", "", self._choose_mesh)
        self.margin = number(self.edit(lambda value: session.change(margin_mm=value)), 0, 1000, " mm")
        self.list = Rows(self.select)
        self.name = QLineEdit(placeholderText="Name")
        self.name.editingFinished.connect(self.edit(lambda: self._set("name", self.name.text())))
        self.remove = tool("trash-can-outline", "Remove this obstacle", self.edit(self._remove))
        self.inside = QCheckBox("The robot stays inside it")
        self.inside.clicked.connect(self.edit(lambda *_: self._set("inside", self.inside.isChecked())))
        self.fields: dict[str, tuple[QLabel, Triple | Number]] = {
            key: (label(text, "muted"), Triple(self.edit(partial(self._set, key)))) for key, text in _POINTS.items()
        }
        self.fields["radius_mm"] = (
            label("Radius", "muted"),
            number(self.edit(partial(self._set, "radius_mm")), 0.01, suffix=" mm"),
        )
        self.fields["scale"] = label("Scale", "muted"), number(self.edit(partial(self._set, "scale")), 1e-4, decimals=4)
        self._editor = Part(session)
        self._editor.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        points = column(*(widget for key in _POINTS for widget in self.fields[key]), gap=4)
        self._editor.lay_out(
            row(self.name, self.remove), points, row(*self.fields["radius_mm"], *self.fields["scale"]), self.inside
        )
        self._hint = label(
            "The whole backbone keeps this margin from every obstacle, or stays that far inside it.", "muted", True
        )
        self.lay_out(
            row(label("Add", "muted"), self.sphere, self.capsule, self.mesh, gap=4),
            form({"Margin": self.margin}),
            self._hint,
            self.list,
            self._editor,
        )

    def select(self, index: int) -> None:
        if index != self.selected:
            self._finish_typing()
        self.selected = index
        self.session.version += 1

    def show_state(self) -> None:
        obstacles = self.session.scene.obstacles
        if len(obstacles) > self._count or self.selected >= len(obstacles):
            self.selected = len(obstacles) - 1
        self._count = len(obstacles)
        self.margin.show_value(self.session.scene.margin_mm)
        names = [each.name or f"{each.shape.capitalize()} {place}" for place, each in enumerate(obstacles, 1)]
        notes = ["  ·  stay inside" * each.inside for each in obstacles]
        self.list.show_rows([(name + note,) for name, note in zip(names, notes, strict=True)], self.selected)
        self._editor.setVisible(bool(obstacles))
        self._hint.setVisible(not obstacles)
        if not obstacles:
            return
        values = dict(obstacles[self.selected])
        if not (self.name.hasFocus() and self.name.isModified()):
            self.name.setText(values["name"])
        self.inside.setChecked(values["inside"])
        for key, (caption, field) in self.fields.items():
            caption.setVisible(key in values)
            field.setVisible(key in values)
            if key in values:
                (field.show_values if isinstance(field, Triple) else field.show_value)(values[key])

    def _finish_typing(self) -> None:
        """What is half typed belongs to the obstacle that is shown, and not to the next one."""
        if (field := self._editor.focusWidget()) and field.hasFocus():
            field.clearFocus()

    def _set(self, key: str, value: Any) -> None:
        scene = self.session.scene
        if 0 <= self.selected < len(scene.obstacles) and getattr(scene.obstacles[self.selected], key) != value:
            self.session.change(**edited(scene, self.selected, **{key: value}), insist=key == "inside")

    def _add(self, capsule: bool) -> None:
        """Beside the middle of the robot, where it is seen and soon matters."""
        self._finish_typing()
        session, mechanics = self.session, self.session.equipment.mechanics
        backbone = mechanics.solve(session.joints, points=3).backbone[0]
        radius = round(0.04 * mechanics.robot.tubes[0].length_mm, 1)
        across, beside = radius * mechanics.base[:3, :2].T
        centre = np.round(backbone[1] - (2 + 2.5 * (len(session.scene.obstacles) % 4)) * beside)
        rod = Capsule(from_mm=tuple(centre - 3 * across), to_mm=tuple(centre + 3 * across), radius_mm=radius / 2)
        new = rod if capsule else Sphere(centre_mm=tuple(centre), radius_mm=radius)
        session.change(obstacles=(*session.scene.obstacles, new), insist=True)

    def _choose_mesh(self) -> None:
        choose_path(self, "Add a mesh", self.beside_scene(), self.session.add_mesh, "STL meshes (*.stl *.STL)")

    def _remove(self) -> None:
        self._finish_typing()
        obstacles = self.session.scene.obstacles
        self.session.change(obstacles=obstacles[: self.selected] + obstacles[self.selected + 1 :])
