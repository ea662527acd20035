"""Rigs as format 1 wrote them. Every later version must open them, with the same meaning."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from shapepilot.hardware.plant import open_plant
from shapepilot.hardware.rig import open_rig
from shapepilot.hardware.valves.board import limit_codes

FOLDER = Path(__file__).parent / "format1"


@pytest.mark.parametrize("name", ["firmware", "line", "simulated"])
def test_every_key_keeps_its_value(name):
    stored = tomllib.loads((FOLDER / name / "rig.toml").read_text(encoding="utf-8"))
    assert open_rig(FOLDER / name).settings.model_dump(mode="json", exclude_unset=True) == stored


def test_the_limits_keep_their_meaning():
    assert limit_codes(open_rig(FOLDER / "firmware")) == [1279, 1013]
    rig = open_rig(FOLDER / "line")
    assert rig.limits.apply(np.full(2, 999.0), rig.limits.rest, rig.period_s).tolist() == [30, 30]


def test_the_simulator_takes_its_options():
    assert open_plant(open_rig(FOLDER / "simulated")).observe().image.any()
