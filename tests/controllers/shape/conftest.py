import shutil
from importlib.resources import files

import numpy as np
import pytest

from shapepilot.controllers.bench.stage import Stage
from shapepilot.controllers.shape.methods import load_controller
from shapepilot.hardware.rig import open_rig


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return open_rig(shutil.copytree(str(files("shapepilot.assets") / "demo"), tmp_path_factory.mktemp("rig") / "demo"))


@pytest.fixture(scope="module")
def local_ik(demo):
    return load_controller(demo, "local-ik")


@pytest.fixture
def stage(demo):
    return Stage(demo)


@pytest.fixture(scope="module")
def poses(demo):
    """Shapes that the demo's model has never seen."""
    return [Stage(demo).pose(command) for command in np.random.default_rng(11).uniform(0, 3, (5, 6))]
