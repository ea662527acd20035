import numpy as np
import pytest

from shapepilot.controllers.export.data import export_data
from shapepilot.controllers.shape.importing import import_table
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.images import write_picture
from shapepilot.hardware.recording import Recording
from shapepilot.hardware.rig import create_rig


@pytest.fixture
def imported(tmp_path):
    def run(header, *rows):
        for number in range(len(rows)):
            write_picture(tmp_path / f"{number}.png", np.full((48, 64, 3), 2 * number, np.uint8))
        lines = [f"frame,{header}", *(f"{number}.png,{row}" for number, row in enumerate(rows))]
        (tmp_path / "lab.csv").write_text("\n".join(lines), encoding="utf-8")
        return Recording(import_table(tmp_path / "lab.csv", tmp_path / "rig")[0])

    return run


@pytest.mark.parametrize(
    ("name", "later"),
    [("time", 0.5), ("time_s", 0.5), ("Timestamp", 0.5), ("t [ms]", 500), ("time_ms", 500), ("time (ns)", 5e8)],
)
def test_times_and_counters_are_never_taken_for_channels(imported, name, later):
    run = imported(f"Index,{name},p1", "0,0,−1", f"1,{later},−2")
    assert (run.times_s.tolist(), run.commands.tolist()) == ([0, 0.5], [[-1], [-2]])


def test_a_time_in_an_unknown_unit_is_refused(imported):
    with pytest.raises(RigError, match='are in "frames"'):
        imported("time (frames),p1", "0,1", "1,2")


def test_kilopascals_are_not_taken_for_a_rigs_volts(imported, tmp_path):
    actuators = {"channels": 1, "minimum": 0.0, "maximum": 3.0}
    create_rig(tmp_path / "rig", {"actuators": actuators, "simulator": {"name": "tendon"}})
    assert len(imported("p1", "0", "3.5")) == 2
    with pytest.raises(RigError, match=r'Line 3 of lab\.csv has 150 in column "p1"'):
        imported("p1", "0", "150")


def test_frames_keep_their_order_and_an_export_makes_up_no_times(imported, tmp_path):
    run = imported("p1", *map(str, range(100)))
    assert [view.mean() for view in run.views(range(100))] == pytest.approx(2 * run.commands[:, 0], abs=1)
    export_data(run.path, tmp_path / "out")
    assert not Recording(import_table(tmp_path / "out" / "commands.csv", tmp_path / "again")[0]).details["timed"]
