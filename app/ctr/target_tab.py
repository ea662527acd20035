"""The Target tab: what is asked for, as numbers, and how the answers are ranked."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QLabel
from scipy.spatial.transform import Rotation

from shapepilot.app.ctr.fields import Choice, Part, Triple
from shapepilot.app.window.widgets import STRETCH, button, column, form, label
from shapepilot.controllers.ctr.choices import Rank
from shapepilot.controllers.ctr.session import Session
from shapepilot.models.ctr.targets import Kind, Targets

KINDS = {
    Kind.POSITION: "Tip position",
    Kind.TIP: "Tip pose",
    Kind.POINTS: "Each tube's end point",
    Kind.SHAPE: "Shape: points, tip pose",
    Kind.FRAMES: "All frames",
}
_RANKS = {
    Rank.ACCURACY: "Accuracy",
    Rank.MOTION: "Least motion",
    Rank.CLEARANCE: "Clearance",
    Rank.STABILITY: "Stability",
}
_HELP = (
    "Drag the red ring to move the target, and its arms to aim and roll it. Click a ghost to go there.\n\n"
    "Drag elsewhere to orbit, right-drag to pan, and scroll to zoom. The haze is where the tip can reach.\n\n"
    "This is a research tool, not a medical device."
)


class TargetTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.kind = Choice(KINDS, self.edit(session.ask_for))
        self.rank = Choice(_RANKS, self.edit(lambda rank: session.change(rank=rank)))
        self.rows: dict[tuple[int, bool], tuple[QLabel, Triple]] = {}  # by tube, and whether it is the rotation
        self._fields = column(gap=4)
        self.take = button("Take from the robot", "target", self.edit(session.aim_at_robot))
        self.take.setToolTip("Make the robot's present shape the target")
        settings = form({"Ask for": self.kind, "Rank by": self.rank})
        self.lay_out(settings, self._fields, self.take, STRETCH, label(_HELP, "muted", wrap=True), gap=10)

    def show_state(self) -> None:
        target = self.session.target
        self.kind.show_value(target.kind)
        self.rank.show_value(self.session.scene.rank)
        wanted = [
            (tube, turn) for tube in range(target.positions) for turn in (False, True)[: 1 + (tube < target.rotations)]
        ]
        for key, widgets in self.rows.items():
            for widget in widgets:
                widget.setVisible(key in wanted)
        for tube, turn in wanted:
            frame = target.frames[0, tube]
            values = Rotation.from_matrix(frame[:3, :3]).as_euler("xyz", degrees=True) if turn else frame[:3, 3]
            self._row(tube, turn).show_values(values)

    def _row(self, tube: int, turn: bool) -> Triple:
        if (tube, turn) not in self.rows:
            name = f"End of tube {tube + 1}" if tube else "Tip"
            caption = label(f"{name}: turns about x, y, z (°)" if turn else f"{name}: x, y, z (mm)", "muted")
            self.rows[tube, turn] = caption, Triple(self.edit(partial(self._typed, tube, turn)))
            place = 2 * sorted(self.rows).index((tube, turn))
            for offset, widget in enumerate(self.rows[tube, turn]):
                self._fields.insertWidget(place + offset, widget)
        return self.rows[tube, turn][1]

    def _typed(self, tube: int, turn: bool, values: tuple[float, ...]) -> None:
        frames = np.array(self.session.target.frames)
        if turn:
            frames[0, tube, :3, :3] = Rotation.from_euler("xyz", values, degrees=True).as_matrix()
        else:
            frames[0, tube, :3, 3] = values
        self.session.change(target=Targets(self.session.target.kind, frames))
