"""The experiments on a user's own rig, with the models that it has."""

import threading
from collections.abc import Callable
from pathlib import Path

from shapepilot.controllers.bench import experiments
from shapepilot.controllers.bench.shape_report import write_report
from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.shape.controller import Controller
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.store import METHODS, current_model
from shapepilot.hardware.plant import Plant
from shapepilot.hardware.rig import Rig


def trained_controllers(rig: Rig) -> list[Controller]:
    """One for each method that the rig has a model for."""
    return [load_controller(rig, method) for method in METHODS if current_model(rig, method)] or [load_controller(rig)]


def bench_rig(
    rig: Rig,
    plant: Plant,
    out_folder: Path,
    quick: bool = False,
    progress: Callable[[float, str], None] | None = None,
    stop: threading.Event | None = None,
) -> Path:
    """The report's path. A real plant must be armed; it rests between trials, and each trial is recorded."""
    controllers = trained_controllers(rig)
    if plant.simulated:
        size = experiments.QUICK if quick else experiments.FULL
        note = "A simulated arm. Centre lines, where given, are the simulator's own."
    else:
        size = experiments.QUICK_ON_HARDWARE if quick else experiments.ON_HARDWARE
        controllers = controllers[:1] if quick else controllers
        note = "A real arm, so every figure comes from the picture. Shifts, boxes and dimming are made in software."
    results = experiments.run_experiments(Stage(rig, plant, stop), controllers, size, progress or (lambda *_: None))
    if results.cut_short:
        note += " It was stopped early, so some experiments are missing."
    return write_report(
        out_folder, {rig.folder.resolve().name: results}, f"{note} Each trial: {size.seconds:g} s from rest."
    )
