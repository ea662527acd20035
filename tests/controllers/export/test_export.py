import csv
import threading

import av
import cv2
import numpy as np
import pytest

from shapepilot.app.cli.recordings import export
from shapepilot.controllers.export.data import export_data
from shapepilot.controllers.export.video import export_video
from shapepilot.controllers.jobs import Cancelled, Job, in_child_process
from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Recorder, Recording, Tick


def bar(column):
    picture = np.full((111, 147, 3), 220, np.uint8)
    picture[:70, column : column + 12] = 0
    return picture


def record(path, count):
    settings = {"actuators": {"unit": r"$\bad{$"}, "scales": {"kpa_per_unit": 50.0, "mm_per_px": 2.0}}
    recorder = Recorder(path, {"kind": "reach", "settings": settings})
    for row in range(count):
        measures = {"otsu_error": row / 100, "shape_error_px": 3.0} if row else {}
        status = "=HYPERLINK(1)" if row > 4 else ""
        recorder.add(Tick(row / 10, bar(20), np.array([row / 7, 1.0]), 0, 0, measures, status, bar(100)))
    recorder.close("finished")
    return path


@pytest.fixture
def run(tmp_path):
    return record(tmp_path / "rün.mcap", 20)


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_export_writes_tables_frames_video_and_plots(run, tmp_path):
    out = tmp_path / "out"
    export(run, out, video=True, plot=True)
    commands = rows(out / "commands.csv")
    assert commands[0] == ["frame", "time", "channel_1", "channel_2"]
    assert commands[2] == ["frames/000001.jpg", "0.1", "0.142857143", "1"]
    assert np.array_equal(cv2.imread(str(out / commands[20][0])), Recording(run).tick(19).view)
    assert rows(out / "errors.csv")[:3] == [
        ["time", "otsu_error", "shape_error_px", "shape_error_mm"],
        ["0", "", "", ""],
        ["0.1", "0.01", "3", "6"],
    ]
    assert rows(out / "pressures.csv")[1] == ["0", "0", "50"]
    assert rows(out / "events.csv")[1:] == [["0", "started"], ["0.5", "'=HYPERLINK(1)"], ["1.9", "finished"]]
    assert (out / "plot.pdf").read_bytes().startswith(b"%PDF")
    with av.open(out / "run.mp4") as video:
        frames = list(video.decode(video=0))
    assert [round(frame.time, 3) for frame in frames] == [row / 10 for row in range(20)]
    rgb = frames[-1].to_ndarray(format="rgb24").astype(int)
    assert rgb[100, 424, 0] - rgb[100, 424, 2] > 150, "the target is red"
    assert rgb[100, 104, 2] - rgb[100, 104, 0] > 150, "the arm is cyan"


def test_a_cut_file_exports(run, tmp_path):
    run.write_bytes(run.read_bytes()[: run.stat().st_size * 3 // 4])
    export_data(run, tmp_path / "out")
    assert 5 < len(rows(tmp_path / "out" / "commands.csv")) - 1 == len(list(tmp_path.glob("out/frames/*"))) < 20


def test_an_earlier_export_is_replaced_whole(run, tmp_path):
    export_data(run, tmp_path / "out")
    export_data(record(tmp_path / "short.mcap", 3), tmp_path / "out")
    assert len(list(tmp_path.glob("out/frames/*"))) == 3


def test_a_labs_own_table_is_never_overwritten(run, tmp_path):
    (tmp_path / "commands.csv").write_text("mine")
    with pytest.raises(RigError, match="choose another folder"):
        export_data(run, tmp_path)
    assert (tmp_path / "commands.csv").read_text() == "mine"


def test_a_labs_own_video_is_never_overwritten(run, tmp_path):
    (tmp_path / "run.mp4").write_text("mine")
    with pytest.raises(RigError, match="choose another folder"):
        export(run, tmp_path, video=True)
    assert (tmp_path / "run.mp4").read_text() == "mine"


def test_a_cancelled_video_leaves_no_file(run, tmp_path):
    stop = threading.Event()
    stop.set()
    with pytest.raises(Cancelled):
        export_video(run, tmp_path / "run.mp4", stop=stop)
    assert not (tmp_path / "run.mp4").exists()


def test_a_child_process_reports_progress_result_and_failure(run, tmp_path):
    function = "shapepilot.controllers.export.data:export_data"
    good, bad = (Job(in_child_process(function, path, tmp_path / "out")) for path in (run, tmp_path / "none.mcap"))
    good.run()
    bad.run()
    assert (good.result, good.reports, good.problem) == (tmp_path / "out", [(0.0,)], "")
    assert bad.problem.startswith("There is no recording at")
