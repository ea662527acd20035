"""What the control loop drives: something that gives frames and takes commands."""

import math
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Protocol

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import Rig

SIMULATOR_GROUP = "shapepilot.simulators"


class Disarmed(RigError):
    def __init__(self, message: str = "The valves are not armed: arm them, then start again.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Frame:
    image: np.ndarray  # BGR, at the camera's size
    age_s: float = 0.0


class Plant(Protocol):
    simulated: bool  # if so, time passes only when a command is sent
    shows_arm: bool  # false where a video file stands in for the camera
    unprotected: str  # a sentence on what this rig's driver cannot guard against, or ""

    @property
    def armed(self) -> bool: ...

    @property
    def link(self) -> str:
        """The state of the link to the valves, in a few words."""

    @property
    def rested_s(self) -> float:
        """How long ago the last command was sent."""

    def arm(self) -> None:
        """Connect whatever is not connected, which may take seconds, and allow commands. Nothing moves."""

    def disarm(self) -> None:
        """Refuse commands until armed again. Safe from any thread."""

    def observe(self) -> Frame: ...

    def send(self, command: np.ndarray) -> None: ...

    def rest(self) -> None:
        """Send the rest command at once."""

    def idle(self) -> None:
        """Let one period pass at rest."""

    def close(self) -> None: ...


class Simulator(Protocol):
    def step(self, command: np.ndarray, dt: float) -> None: ...

    def frame(self) -> np.ndarray: ...


class SimulatedPlant:
    simulated = True
    shows_arm = True
    unprotected = ""
    link = "simulated"

    def __init__(self, simulator: Simulator, rig: Rig) -> None:
        self.simulator = simulator
        self.armed = True
        self.rested_s = math.inf
        self._rig = rig

    def arm(self) -> None:
        self.armed = True

    def disarm(self) -> None:
        self.armed = False

    def observe(self) -> Frame:
        image = self.simulator.frame()
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise RigError("The simulator's frame() did not give a BGR uint8 image: correct the simulator.")
        return Frame(image)

    def send(self, command: np.ndarray) -> None:
        if not self.armed:
            raise Disarmed
        self.simulator.step(command.copy(), self._rig.period_s)
        self.rested_s = 0.0

    def rest(self) -> None:
        self.idle()

    def idle(self) -> None:
        self.simulator.step(self._rig.limits.rest.copy(), self._rig.period_s)
        self.rested_s += self._rig.period_s

    def close(self) -> None:
        """A simulator holds nothing that needs releasing."""


def simulator_names() -> list[str]:
    return sorted(entry_points(group=SIMULATOR_GROUP).names)


def simulator_class(name: str) -> Any:
    for entry in entry_points(group=SIMULATOR_GROUP, name=name):
        return entry.load()
    raise RigError(
        f"No simulator is called {name!r}: install its package, or use one of {', '.join(simulator_names())}."
    )


def open_simulator(rig: Rig, **changed_options: Any) -> Simulator:
    """The rig's simulator, in its fresh state."""
    assert rig.settings.simulator is not None
    name, options = rig.settings.simulator.name, rig.settings.simulator.options | changed_options
    factory = simulator_class(name)
    if getattr(factory, "options_name_files", False):
        options["folder"] = rig.folder
    try:
        simulator = factory(**options)
    except (TypeError, ValueError) as error:
        raise RigError(f"The simulator {name!r} refused its options ({error}): correct them in rig.toml.") from None
    channels = actuators_of(simulator).get("channels", rig.settings.actuators.channels)
    if channels != rig.settings.actuators.channels:
        raise RigError(f"The simulator {name!r} has {channels} channels: set actuators.channels to that in rig.toml.")
    return simulator


def actuators_of(simulator: Any) -> dict[str, Any]:
    """The `[actuators]` table that a simulator or its class suggests, if any."""
    return dict(getattr(simulator, "suggested_actuators", {}))


def open_plant(rig: Rig) -> Plant:
    """A simulated rig opens armed. A real one opens its camera alone, and its valves when it is first armed."""
    if rig.settings.simulator is not None:
        return SimulatedPlant(open_simulator(rig), rig)
    if rig.settings.camera is None or rig.settings.valves is None:
        raise RigError(
            f"The rig in {rig.folder} has nothing to drive: give it [camera] and [valves], as the window's "
            "Set-up page does, or [simulator]."
        )
    from shapepilot.hardware.real_plant import RealPlant  # which is built on this module

    return RealPlant(rig)
