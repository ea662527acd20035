"""Scoring a trained model on a data set's test rows, by the paper's metrics and by where the robot really goes.

*Self-reported* errors compare the target with the shape that the model believes in, and the paper's models may
pick their best candidate by the true shape. *Reached* errors compare it with the mechanics at the joints that the
model picks from the target alone.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapepilot.controllers.ctr import paper_planner
from shapepilot.controllers.ctr.paper_planner import PaperPlanner
from shapepilot.controllers.ctr.planner import CANDIDATES, Planner
from shapepilot.controllers.ctr.terms import motion
from shapepilot.models.ctr import poses
from shapepilot.models.ctr.dataset import Dataset
from shapepilot.models.ctr.kinematics import Kinematics
from shapepilot.models.ctr.limits import joint_difference
from shapepilot.models.ctr.mechanics import Mechanics
from shapepilot.models.ctr.model_file import FLOW, TrainedModel
from shapepilot.models.ctr.robot import Robot
from shapepilot.models.ctr.targets import Kind, Targets

FULL_ACCURACY_RAD = 0.1  # the step of the mechanics that judge
_SAME_ROBOT_MM = 3.0
_TIMING_S = 1.0

Truth = Callable[[np.ndarray], np.ndarray]  # joints → frames


@dataclass(frozen=True)
class Score:
    """`errors` holds one value a target under each name; names that start with "reached" need a `Truth`."""

    title: str
    errors: dict[str, np.ndarray]
    joints: np.ndarray  # the best of K, for the marginal plots
    feasible: float  # the share of all candidates that were within the limits as drawn
    diversity: float  # the mean distance between two candidates for one target, in steps of 10° or 3 mm
    query_ms: float  # CPU time for one target alone

    def summary(self) -> dict[str, object]:
        errors = {name: {"mean": values.mean(), "std": values.std()} for name, values in self.errors.items()}
        figures = {"feasible": self.feasible, "diversity": self.diversity, "query_ms": self.query_ms}
        return {"title": self.title, **figures, **errors}


def truth_for(robot: Robot, data: Dataset) -> Truth | None:
    """The robot's mechanics in the frame of the data, or None if the data is of another robot."""
    mechanics = Mechanics(robot, FULL_ACCURACY_RAD)
    if mechanics.limits.tubes != data.frames.shape[1]:
        return None
    placement = data_frame(mechanics, data)
    if np.median(poses.distance_mm(placement @ mechanics.frames(data.joints), data.frames)[:, 0]) > _SAME_ROBOT_MM:
        return None
    # A model's limits are the data's range, which need not be exactly the robot's.
    return lambda joints: placement @ mechanics.solve(mechanics.limits.clipped(joints)).frames


def data_frame(mechanics: Mechanics, data: Dataset) -> np.ndarray:
    """From the robot's frame to the data's: a calibrated robot stands in its tracker's, and data in its base's."""
    if not mechanics.robot.base:
        return np.eye(4)
    return poses.rigid_fit(mechanics.frames(data.joints)[:, 0, :3, 3], data.frames[:, 0, :3, 3])


def score(
    model: TrainedModel,
    test: Dataset,
    truth: Truth | None,
    kind: Kind = Kind.TIP,
    candidates: int = CANDIDATES,
    ranker: Kinematics | None = None,
) -> Score:
    """`kind` is for our planner; each of the paper's has its own. A `ranker` adds what it would pick among them."""
    placement = data_frame(Mechanics(model.robot), test) if model.robot else np.eye(4)
    frames, rows = poses.inverse(placement) @ test.frames, np.arange(len(test))
    planner = paper_planner.planner_for(None, model)
    picks = {}
    if isinstance(planner, Planner):
        targets = Targets(kind, frames)
        found, raw = planner.solve(targets, candidates=candidates), planner.draw(targets, candidates)
        best, believed = found.joints, found.shapes.frames
        single = planner.kinematics.frames(raw[:, 0])
        picks["reached"] = best
    else:
        targets = Targets(planner.kind, frames)
        drawn, tubes = planner.candidates(targets, candidates), frames.shape[1]
        chosen = paper_planner.scores(drawn.believed, frames, tubes, tubes if planner.decodes_shape else 1).argmin(1)
        raw, single = drawn.raw, drawn.believed[:, 0]
        best, believed = raw[rows, chosen], drawn.believed[rows, chosen]
        beliefs = {"reached": drawn.believed} | ({"reached_ranked": ranker.frames(drawn.joints)} if ranker else {})
        for name, belief in beliefs.items():
            order = paper_planner.scores(belief, frames, targets.positions, targets.rotations)
            picks[name] = drawn.joints[rows, order.argmin(axis=1)]

    mm, degrees = poses.distance_mm(believed, frames), poses.angle_deg(believed, frames)
    apart = joint_difference(best, test.joints)
    errors = {
        "tip_mm": mm[:, 0],
        "tip_deg": degrees[:, 0],
        "shape_mm": mm.mean(axis=1),
        "shape_deg": degrees.mean(axis=1),
        "alpha_deg": np.degrees(np.linalg.norm(apart[:, ::2], axis=1)),
        "beta_mm": np.linalg.norm(apart[:, 1::2], axis=1),
        "single_tip_mm": poses.distance_mm(single, frames)[:, 0],
        "single_tip_deg": poses.angle_deg(single, frames)[:, 0],
    }
    if truth:
        for name, joints in picks.items():
            tip = truth(joints)[:, 0]
            errors[f"{name}_mm"] = poses.distance_mm(tip, test.frames[:, 0])
            errors[f"{name}_deg"] = poses.angle_deg(tip, test.frames[:, 0])
    title = f"{model.title}, {kind}" if model.method == FLOW else model.title
    feasible, diversity = model.limits.contains(raw).mean(), motion(raw, np.roll(raw, 1, axis=1)).mean()
    return Score(title, errors, best, float(feasible), float(diversity), _query_ms(planner, targets, candidates))


def _query_ms(planner: Planner | PaperPlanner, targets: Targets, candidates: int) -> float:
    start, asked = time.process_time(), 0
    while asked < len(targets) and time.process_time() - start < _TIMING_S:
        planner.solve(targets[asked], candidates=candidates)
        asked += 1
    return 1000 * (time.process_time() - start) / asked
