"""The benchmark behind the docs: each simulated arm babbles, trains both methods and runs every experiment."""

from collections.abc import Callable, Sequence
from pathlib import Path

from shapepilot.controllers.babbling import Babble, BabblePlan
from shapepilot.controllers.bench.experiments import FULL, Results, run_experiments
from shapepilot.controllers.bench.own_rig import trained_controllers
from shapepilot.controllers.bench.shape_report import write_report
from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.loop import run_loop
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.controllers.shape.store import current_model
from shapepilot.controllers.shape.training import train_rig
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.plant import actuators_of, open_plant, simulator_class
from shapepilot.hardware.rig import RIG_FILE, Rig, create_rig, open_rig

ARMS = ("stiff-flop", "spring-mass", "tendon")
# For each method: its babbling, and the rate of that. The paper's is 12,000 frames, a second apart.
RECIPES = {"local-ik": (BabblePlan(5.0), 10.0), "paper": (BabblePlan(200.0, paper=True), 1.0)}
NOTE = (
    "Simulated arms; centre lines are the simulators' own. Local IK learned from 5 minutes of babbling, the paper's "
    f"network from 12,000 frames. Each trial: {FULL.seconds:g} s from rest."
)


def bench_arms(folder: Path, arms: Sequence[str], paper_minutes: float, progress: Callable[[float, str], None]) -> Path:
    """The report's path. Rigs and models that are already in `folder` are used again, so a cut run resumes."""
    results: dict[str, Results] = {}
    for number, arm in enumerate(arms):

        def tell(fraction: float, text: str, number: int = number, arm: str = arm) -> None:
            progress((number + fraction) / len(arms), f"{arm}: {text}")

        rig = _trained(folder / arm, arm, "local-ik", None, tell)
        controllers = trained_controllers(rig)
        if paper_minutes:
            controllers.insert(1, load_controller(_trained(folder / f"{arm}-paper", arm, "paper", paper_minutes, tell)))
        results[arm] = run_experiments(Stage(rig), controllers, FULL, tell)
        report = write_report(folder, results, NOTE)
    return report


def _trained(folder: Path, arm: str, method: str, minutes: float | None, tell: Callable[[float, str], None]) -> Rig:
    plan, rate_hz = RECIPES[method]
    if not (folder / RIG_FILE).exists():
        actuators = actuators_of(simulator_class(arm))
        if not actuators:
            raise RigError(f"The simulator {arm!r} does not give its channels: make and train a rig, and use --rig.")
        simulator = {"name": arm, "options": {"seed": 0}}
        create_rig(folder, {"actuators": actuators, "simulator": simulator, "control": {"rate_hz": rate_hz}})
    rig = open_rig(folder)
    if current_model(rig, method) is None:
        tell(0.0, f"Babbling for {method}")
        recording = run_loop(rig, open_plant(rig), Babble(rig.limits, plan)).recording
        assert recording
        train_rig(rig, method, minutes, [recording], lambda _: tell(0.0, f"Training {method}"))
    return rig
