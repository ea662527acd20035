"""The table of distinct solutions."""

import numpy as np
from PySide6.QtWidgets import QHeaderView

from shapepilot.app.ctr.fields import Part, Rows, signed
from shapepilot.app.window.widgets import Card, label, plain_tip
from shapepilot.controllers.ctr.choices import JOINT_ERROR
from shapepilot.controllers.ctr.session import Answer, Session

_FIGURES = {
    "Error": "The reached error in mm, and in degrees where an orientation is asked for.",
    "Limits": "The margin to the nearest joint limit: 0% on it, 100% in the middle of every range.",
    "Snap": "The margin to snapping: 0 at a snap, and 1 or more is very stable. * marks several equilibria.",
    "Clearance": "From the tubes' surface to the nearest obstacle, in mm.",
    "Scatter": f"The tip's RMS shift under joint errors of {np.degrees(JOINT_ERROR[0]):g}° and {JOINT_ERROR[1]:g} mm.",
}
_WIDTHS = (1.9, 1.0, 0.9, 1.35, 1.1)  # beside a joint's 0.95


class SolutionTable(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._shown: tuple[Answer | None, list] = (None, [])
        self._tubes = 0
        self.rows = Rows(self._pick, [""])
        self.rows.header().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.count = label(role="muted")
        self.lay_out(Card("Solutions", self.count).add(self.rows, grow=True))

    def show_state(self) -> None:
        answer, tubes = self.session.answer, self.session.equipment.limits.tubes
        if tubes != self._tubes:
            self._tubes = tubes
            names = [
                "",
                *(f"{joint}{tube + 1} {unit}" for tube in range(tubes) for joint, unit in (("α", "°"), ("β", "mm"))),
                *_FIGURES,
            ]
            self.rows.setColumnCount(len(names))
            self.rows.setHeaderLabels(names)
            for place, tip in enumerate(_FIGURES.values(), 1 + 2 * tubes):
                self.rows.headerItem().setToolTip(place, plain_tip(tip))
            self.resizeEvent(None)
        if answer is not self._shown[0]:
            self._shown = answer, _texts(answer, self.session.target.rotations > 0) if answer else []
            self.count.setText(_counted(answer) if answer else "")
        self.rows.show_rows(self._shown[1], self.session.picked)

    def resizeEvent(self, event: object) -> None:
        shares = np.array([1.5, *[0.95] * 2 * self._tubes, *_WIDTHS])
        for place, width in enumerate(shares * max((self.width() - 42) / shares.sum(), 67)):
            self.rows.setColumnWidth(place, int(width))

    def _pick(self, row: int) -> None:
        if self.session.answer is self._shown[0]:
            self.session.pick(row)


def _texts(answer: Answer, turned: bool) -> list[tuple[str, ...]]:
    choices, found, texts = answer.choices, answer.choices.solutions, []
    joints = found.joints * np.tile([180 / np.pi, 1], found.joints.shape[1] // 2)
    for row, (reached, room) in enumerate(zip(found.reached, choices.clearance_mm, strict=True)):
        verdict = "blocked" if not choices.clear[row] else "" if reached else "misses"
        texts.append(
            (
                f"{row + 1}  {verdict}",
                *map(signed, joints[row]),
                f"{found.error_mm[row]:.3f} mm" + f"  {found.error_deg[row]:.2f}°" * turned,
                f"{max(found.limit_margin[row], 0):.0%}",
                f"{found.shapes.snap_margin[row]:.2f}" + "*" * int(found.shapes.equilibria[row] > 1),
                f"{signed(room, 2)} mm" if np.isfinite(room) else "–",
                f"{answer.scatter_mm[row]:.2f} mm",
            )
        )
    return texts


def _counted(answer: Answer) -> str:
    good, reached = answer.choices.good.sum(), answer.choices.solutions.reached.sum()
    if answer.paper:
        return f"{len(answer.choices)} distinct samples, {reached} within 0.1 mm and 0.5°"
    return f"{good} distinct" + f", and {reached - good} that obstacles block" * int(reached > good)
