"""The table in which the robot's tubes are edited."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from shapepilot.app.ctr.fields import Part
from shapepilot.app.window.widgets import Card, button, label, tool, wait_for
from shapepilot.controllers.ctr.session import Session
from shapepilot.models.ctr.robot import Robot, make_robot
from shapepilot.models.errors import DataError

# A key of the robot file, the place in it if it is a pair of limits, and the column's heading.
_COLUMNS: tuple[tuple[str, int | None, str], ...] = (
    ("length_mm", None, "Length\nmm"),
    ("curved_length_mm", None, "Curved\nmm"),
    ("curvature_per_m", None, "Curvature\n1/m"),
    ("outer_diameter_mm", None, "Outer Ø\nmm"),
    ("inner_diameter_mm", None, "Inner Ø\nmm"),
    ("youngs_modulus_gpa", None, "E\nGPa"),
    ("poisson_ratio", None, "Poisson\nratio"),
    ("rotation_limits_deg", 0, "α from\n°"),
    ("rotation_limits_deg", 1, "α to\n°"),
    ("gap_limits_mm", 0, "Gap from\nmm"),
    ("gap_limits_mm", 1, "Gap to\nmm"),
)


class TubeTable(Part):
    """Edits gather in the table until they are applied, since one at a time they may not make a robot."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._shown: Robot | None = None
        self._edited = False
        self.table = QTableWidget(0, len(_COLUMNS))
        self.table.setShowGrid(False)
        self.table.setMinimumHeight(60)
        self.table.setHorizontalHeaderLabels([heading for _, _, heading in _COLUMNS])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().setMinimumSectionSize(22)
        self.table.setStyleSheet(
            "QLineEdit { padding: 0 4px } QTableCornerButton::section { background: transparent; border: 0 }"
        )
        self.table.itemChanged.connect(self._touch)
        self.more = tool("plus", "Add an outer tube", lambda: self._resize(1))
        self.fewer = tool("minus", "Remove the outermost tube", lambda: self._resize(-1))
        self.revert = button("Revert", "", self._revert)
        self.apply = button("Apply", "check", self.edit(self._apply), "primary")
        note = label("Innermost first. Empty limits are free.  ", "muted")
        self.lay_out(Card("Tubes", note, self.more, self.fewer, self.revert, self.apply).add(self.table, grow=True))

    def show_state(self) -> None:
        if (robot := self.session.scene.robot) is not self._shown:
            self._shown, self._edited = robot, False
            self._fill([_texts(tube.model_dump()) for tube in robot.tubes])
        for control in (self.apply, self.revert):
            wait_for(control, "" if self._edited else "Edit a number first.")
        self.more.setEnabled(self.table.rowCount() < 4)
        self.fewer.setEnabled(self.table.rowCount() > 2)

    def _fill(self, rows: list[list[str]]) -> None:
        with QSignalBlocker(self.table):
            self.table.setRowCount(len(rows))
            self.table.setVerticalHeaderLabels([f"Tube {number + 1}" for number in range(len(rows))])
            for tube, texts in enumerate(rows):
                for place, text in enumerate(texts):
                    item = QTableWidgetItem(text)
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    self.table.setItem(tube, place, item)

    def _typed(self) -> list[list[str]]:
        cells = [
            [self.table.item(tube, place) for place in range(len(_COLUMNS))] for tube in range(self.table.rowCount())
        ]
        return [[item.text().strip() if item else "" for item in items] for items in cells]

    def _touch(self, *_: object) -> None:
        self._edited = True
        self.session.version += 1

    def _revert(self) -> None:
        self._shown = None
        self.session.version += 1

    def _resize(self, change: int) -> None:
        rows = self._typed()
        self._fill([*rows, ["", "", "", "", "", *rows[-1][5:9], "", ""]] if change > 0 else rows[:-1])
        self._touch()

    def _apply(self) -> None:
        """A learned residual belongs to the tubes that it was fitted with, so it goes."""
        content = self.session.scene.robot.model_dump(exclude={"residual"})
        known: list[dict[str, Any]] = [*content["tubes"], {}, {}]
        content["tubes"] = [_parsed(texts, known[tube], tube) for tube, texts in enumerate(self._typed())]
        self.session.refit(make_robot(content))


def _texts(tube: dict[str, Any]) -> list[str]:
    values = [tube.get(key) if end is None else (tube.get(key) or (None, None))[end] for key, end, _ in _COLUMNS]
    return ["" if value is None else f"{value:.5g}" for value in values]


def _parsed(texts: list[str], known: dict[str, Any], tube: int) -> dict[str, Any]:
    """What was not retyped keeps all its digits."""
    content = dict(known)
    for key in dict.fromkeys(key for key, _, _ in _COLUMNS):
        places = [place for place, column in enumerate(_COLUMNS) if column[0] == key]
        typed = [texts[place] for place in places]
        if key in known and typed == [_texts(known)[place] for place in places]:
            continue
        try:
            numbers = [
                float(text.replace(",", ".").replace("−", "-")) for text in typed if any(typed) or len(typed) == 1
            ]
        except ValueError:
            heading = _COLUMNS[places[0]][2].split("\n")[0].removesuffix(" from")
            wanted = "a number" if len(places) == 1 else "two numbers, or none"
            raise DataError(f'"{heading}" of tube {tube + 1} needs {wanted}: correct it.') from None
        content[key] = numbers[0] if len(places) == 1 else numbers or None
    return content
