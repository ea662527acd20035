"""Training a rig's model from its recordings, within a budget of wall time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from shapepilot.controllers.jobs import Stop
from shapepilot.controllers.shape.footage import load_footage
from shapepilot.controllers.shape.store import TRAINED_METHODS, save_model
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.files import dated_path, write_atomically
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.rig import Rig
from shapepilot.models.errors import DataError
from shapepilot.models.shape.budget import Budget, TrainingProgress

__all__ = ["DEFAULT_MINUTES", "TrainingProgress", "TrainingReport", "train_rig"]

DEFAULT_MINUTES = {"local-ik": 2.0, "paper": 20.0}
MAX_FRAMES = {"local-ik": 4000, "paper": 12000}
REPORT_S = 8.0  # kept back from the budget for the report, saving and leaving


@dataclass(frozen=True)
class TrainingReport:
    verdict: str
    usable: bool
    figures: dict[str, float]  # on held-out frames
    picture: Path | None
    model: Path | None


def train_rig(
    rig: Rig,
    method: str = "local-ik",
    minutes: float | None = None,
    recordings: Sequence[Path] | None = None,
    progress: Callable[[TrainingProgress], None] | None = None,
    stop: Stop | None = None,
    device: str = "cpu",
    clock: Callable[[], float] = time.monotonic,
) -> TrainingReport:
    """Train, report on held-out frames, and make the result the current model. Stopping keeps what was learned.

    Data in which no arm can be found is a result too: a report with no model.
    """
    if method not in TRAINED_METHODS:
        raise RigError(f"There is no method called {method!r} to train: use {' or '.join(TRAINED_METHODS)}.")
    minutes = DEFAULT_MINUTES[method] if minutes is None else minutes
    if not 0 < minutes < float("inf"):
        raise RigError(f"Training cannot last {minutes:g} minutes: give more than 0.")
    seconds = max(30 * minutes, 60 * minutes - REPORT_S)
    budget = Budget(seconds, progress, stop.is_set if stop else None, clock)
    with hold_rig(rig):
        budget.tell("Reading the recordings", 0.0)
        footage = load_footage(rig, recordings, MAX_FRAMES[method])

        # These bring in torch and matplotlib, which take seconds.
        from shapepilot.models.shape.learning import check_device, learn_local_ik, poor_lesson
        from shapepilot.models.shape.paper_training import learn_paper
        from shapepilot.models.shape.report_figure import draw_report

        check_device(device)
        try:
            lesson = (learn_paper if method == "paper" else learn_local_ik)(footage, budget, device)
        except DataError as error:
            if budget.stopped:
                raise
            lesson = poor_lesson(footage, str(error))
        budget.tell("Writing the report", 1.0)
        model = save_model(rig, method, lesson.verdict, lesson.tensors) if lesson.tensors else None
        picture = model.with_suffix(".png") if model else dated_path(rig.models, "report", ".png")
        write_atomically(picture, draw_report(lesson))
    return TrainingReport(lesson.verdict, lesson.usable, lesson.figures, picture, model)
