from importlib.resources import files
from pathlib import Path

import pytest

from shapepilot.controllers.teleop.experiments import Experiments
from shapepilot.hardware.rig import open_rig


@pytest.fixture(scope="session")
def trials():
    """On the demo rig as shipped, which they do not write to."""
    return Experiments(open_rig(Path(str(files("shapepilot.assets") / "demo"))), seed=77)
