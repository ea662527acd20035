"""Loading a rig's controller, by method."""

import numpy as np

from shapepilot.controllers.loop import Observation
from shapepilot.controllers.shape.broyden import Broyden
from shapepilot.controllers.shape.controller import Controller, Target
from shapepilot.controllers.shape.local_ik import LocalIk
from shapepilot.controllers.shape.paper import Paper
from shapepilot.controllers.shape.store import METHODS, current_model, damaged, load_model
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig
from shapepilot.models.shape.discs import silhouette

__all__ = ["Controller", "Target", "load_controller"]

_CONTROLLERS: dict[str, type[LocalIk | Paper]] = {"local-ik": LocalIk, "paper": Paper, "broyden": Broyden}


def load_controller(rig: Rig, method: str | None = None) -> Controller:
    """The rig's current model, or its current one for `method`, ready to run without a pause."""
    if method not in (None, *METHODS):
        raise RigError(f"There is no method called {method!r}: use one of {', '.join(METHODS)}.")
    info = current_model(rig, method)
    if info is None:
        option = " --method paper" if method == "paper" else ""
        raise RigError(
            f"The rig in {rig.folder} has no trained model: run `shapepilot babble`, then `shapepilot train{option}`."
        )
    tensors, scale = load_model(rig, info.path)
    try:
        controller = _CONTROLLERS[method or info.method](rig, info.path.stem, scale, tensors)
        _rehearse(controller)
    except (KeyError, TypeError, ValueError, IndexError):
        raise damaged(info.path) from None
    return controller


def _rehearse(controller: Controller) -> None:
    """Compile every kernel, and meet any damage, now: in the loop the pressure would be on."""
    view, state, goal = controller.template, controller.rest, None
    if isinstance(controller, LocalIk):
        state, goal = controller.model.habits.lowest, controller.model.habits.highest
        _check_channels(controller, state)  # before compiled code, which does not check its indices
        view = controller.painted(silhouette(controller.model.self_model.shapes(state[None])[0][0], view.shape))
    steering = controller.begin()
    for time_s in (0.0, 0.1):
        decision = steering.step(Observation(time_s, view, state), Target(view, state=goal))
    _check_channels(controller, decision.command)


def _check_channels(controller: Controller, command: np.ndarray) -> None:
    if command.shape != controller.rest.shape:
        raise ValueError("The model has other channels than its header says.")
