"""The planner's state in a sentence, with its tone: plain, good, caution or bad."""

import numpy as np

from shapepilot.controllers.ctr.session import Session
from shapepilot.controllers.ctr.sweep import Hazard


def on_target(session: Session) -> tuple[str, str]:
    if not (answer := session.answer):
        return "Planning…", "plain"
    if session.clearance.at_the_exit:
        return f"The robot's exit {session.clearance.at_the_exit}.", "bad"
    if answer.objection:
        return f"The target {answer.objection}.", "bad"
    choices, row = answer.choices, session.picked
    if row is None:
        none = "None of the paper's samples" if answer.paper else "No pose that was found"
        return on_robot(session) if choices.clear[0] else (f"{none} clears the obstacles.", "bad")
    found = choices.solutions
    if not choices.clear[row]:
        return (
            f"This solution comes within the margin of {session.clearance.culprit(found.shapes.backbone[row])}.",
            "bad",
        )
    miss = f"{found.error_mm[row]:.2f} mm" + f" and {found.error_deg[row]:.1f}°" * bool(session.target.rotations)
    if not found.reached[row]:
        if answer.paper:
            return f"The paper's model misses by {miss}.", "caution"
        if found.reached.any():
            return f"Obstacles block every solution found. The nearest clear pose misses by {miss}.", "caution"
        return f"Out of reach. The nearest pose misses by {miss}.", "caution"
    if incident := session.incident:
        risk = "can snap" if incident.hazard == Hazard.SNAP else "is not clear of the obstacles"
        if incident.place > 0:
            return f"Reached, but the direct move here {risk}: plan a path.", "caution"
    if found.shapes.equilibria[row] > 1:
        return "Reached, but these joints have several equilibria: the robot can snap.", "caution"
    return "Reached" + _room(choices.clearance_mm[row]), "good"


def on_path(session: Session) -> tuple[str, str]:
    if not session.scene.path:
        return on_target(session)
    if not (found := session.trajectory):
        return ("Planning the path…" if session.busy("path") else "The path was not planned."), "plain"
    if found.fault:
        return found.complaint(), "bad"
    return f"Followed within {max(found.solutions.error_mm.max(), 0.001):.3f} mm" + _room(
        found.clearance_mm.min()
    ), "good"


def on_robot(session: Session) -> tuple[str, str]:
    clearance = session.clearance
    shapes = clearance.mechanics.solve(session.joints, points=clearance.points)
    room = clearance.of(session.joints[None], shapes.backbone)[0]
    tip = "Tip at " + ", ".join(f"{value:z.1f}" for value in shapes.tip[0, :3, 3]).replace("-", "−") + " mm"
    if room < clearance.margin_mm:
        return f"{tip}. The robot is within the margin of {clearance.culprit(shapes.backbone)}.", "bad"
    if shapes.equilibria[0] != 1:
        return f"{tip}. The robot can snap here.", "caution"
    return tip + _room(room), "plain"


def _room(clearance_mm: float) -> str:
    return f", {clearance_mm:.2f} mm from the nearest obstacle." if np.isfinite(clearance_mm) else "."
