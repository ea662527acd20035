import io
import random
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from google.protobuf import descriptor_pb2, message_factory
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.recording import Recorder, Recording, Tick, read_details, read_summary, recorder


def read_ticks(path):
    run = Recording(path)
    return run.ticks(range(len(run)))


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 255, (4, 4, 3), np.uint8)
    return cv2.resize(coarse, (128, 128), interpolation=cv2.INTER_CUBIC)


def tick(row):
    target = picture(1000 + row // 25) if row >= 5 else None
    measures = {"otsu_error": 1 / row} if target is not None else {}
    return Tick(row / 10, picture(row), np.array([row / 3, -1.5]), 0.02, 0.001, measures, "é" * (row % 2), target)


def record(path, ticks, **options):
    writer = Recorder(path, {"kind": "reach", "model": "m"}, **options)
    for each in ticks:
        writer.add(each)
    writer.close("finished")
    return path


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return record(tmp_path_factory.mktemp("runs") / "run.mcap", map(tick, range(30)))


def test_every_part_of_a_tick_comes_back(whole):
    ticks = list(read_ticks(whole))
    assert len(ticks) == 30
    for row, read in enumerate(ticks):
        written = tick(row)
        for name in ("time_s", "command", "frame_age_s", "late_s", "measures", "status", "target"):
            assert np.array_equal(getattr(read, name), getattr(written, name)), name
        assert cv2.absdiff(read.view, written.view).mean() < 1.5
    assert read_details(whole)["model"] == "m"
    assert [each.time_s for each in Recording(whole).ticks([0, 10, 20])] == [0, 1, 2]
    assert [event.text for event in Recording(whole).events] == ["started", "finished"]


def test_another_tool_can_decode_it_from_its_own_schemas(whole):
    with whole.open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        counts, last = {}, {}
        for schema, channel, message in reader.iter_messages():
            files = descriptor_pb2.FileDescriptorSet.FromString(schema.data).file
            last[channel.topic] = message_factory.GetMessages(list(files))[schema.name].FromString(message.data)
            counts[channel.topic] = counts.get(channel.topic, 0) + 1
        assert reader.get_summary().statistics.message_count == sum(counts.values())
    assert counts == {"/events": 2, "/view": 30, "/tick": 30, "/target": 2}
    assert last["/view"].DESCRIPTOR.full_name == "foxglove.CompressedImage"
    assert last["/tick"].command[0] == 29 / 3


@given(share=st.floats(0.02, 0.999), zeros=st.sampled_from([0, 3]))
def test_a_file_cut_anywhere_gives_its_whole_ticks(whole, share, zeros):
    data, path = whole.read_bytes(), whole.with_name("cut.mcap")
    path.write_bytes(data[: int(share * len(data))] + bytes(zeros))
    run, summary = Recording(path), read_summary(path)
    assert len(run) == summary.ticks == pytest.approx(30 * share, abs=8)
    assert summary.outcome == run.outcome
    assert np.array_equal(run.commands, Recording(whole).commands[: len(run)]) or not len(run)
    assert all(each.view.shape == (128, 128, 3) for each in read_ticks(path))


KILLED = """
import os, sys, time, numpy as np
from pathlib import Path
from shapepilot.hardware.recording import Recorder, Tick
paced = sys.argv[2] == "True"
recorder = Recorder(Path(sys.argv[1]), {"kind": "babble"}, paced)
for row in range(10**6):
    recorder.add(Tick(row / 10, np.zeros((128, 128, 3), np.uint8), np.array([row])))
    os.write(1, b".")
    time.sleep(0.1 * paced)
"""


@pytest.mark.parametrize("paced", [False, True])
def test_kill_9_loses_two_ticks_at_most(tmp_path, paced):
    path = tmp_path / "run.mcap"
    with subprocess.Popen([sys.executable, "-c", KILLED, path, str(paced)], stdout=subprocess.PIPE) as child:
        added = len(child.stdout.read(5))
        time.sleep(random.Random(paced).uniform(0.05, 0.2))
        child.kill()
        added += len(child.stdout.read())
    run = Recording(path)
    assert run.outcome is None
    assert len(run) >= added - 2
    assert run.commands[:, 0].tolist() == list(range(len(run)))


@pytest.fixture
def disk(monkeypatch):
    """A disk that can be stalled, or filled."""
    state = SimpleNamespace(flowing=threading.Event(), room=10**9)
    state.flowing.set()

    class File(io.FileIO):
        def write(self, data):
            state.flowing.wait()
            if self.tell() >= state.room:
                raise OSError(28, "No space left on device")
            return super().write(data[: state.room - self.tell()])

    real = Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, mode="r", **rest: File(path, mode) if mode == "ab" else real(path, mode, **rest)
    )
    return state


def test_a_stalled_disk_neither_holds_the_loop_nor_fills_memory(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 100_000)
    writer = Recorder(tmp_path / "run.mcap", {"kind": "reach"}, paced=True)
    disk.flowing.clear()
    for row in range(60):
        writer.add(tick(row))
    disk.flowing.set()
    writer.close("finished")
    run = Recording(writer.path)
    assert 5 < len(run) < 30
    assert f"{60 - len(run)} ticks were left out" in run.events[1].text


def test_simulated_time_waits_for_a_slow_disk(tmp_path, disk, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_BACKLOG_BYTES", 1)
    disk.flowing.clear()
    threading.Timer(0.2, disk.flowing.set).start()
    assert len(Recording(record(tmp_path / "run.mcap", map(tick, range(20))))) == 20


@pytest.mark.parametrize("paced", [False, True])
def test_a_full_disk_is_named_and_keeps_what_was_stored(tmp_path, disk, paced):
    disk.room = 90_000
    writer = Recorder(tmp_path / "run.mcap", {"kind": "reach"}, paced)
    with pytest.raises(RigError, match="disk is full"):
        for row in range(1000):
            writer.add(tick(row))
    writer.close("The disk is full.")
    assert len(list(read_ticks(writer.path))) >= 5


def test_a_disk_that_is_nearly_full_still_gets_a_proper_ending(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000))
    writer = Recorder(tmp_path / "run.mcap", {"kind": "reach"})
    with pytest.raises(RigError, match="disk is full") as raised:
        for row in range(1000):
            writer.add(tick(row))
    writer.close(str(raised.value))
    assert "disk is full" in read_summary(writer.path).outcome


def test_a_busy_scene_with_a_dragged_target_stays_within_300_mb_an_hour(tmp_path):
    noise = np.random.default_rng(0).integers(0, 40, (128, 128, 3), np.uint8)
    ticks = (replace(tick(row), view=cv2.add(picture(row), noise), target=picture(row)) for row in range(900))
    size = record(tmp_path / "run.mcap", ticks).stat().st_size
    settling = (recorder.BEST_QUALITY - recorder.WORST_QUALITY) * recorder.BYTES_PER_QUALITY
    assert size < 900 * recorder.BYTES_PER_TICK + settling
    assert 36_000 * recorder.BYTES_PER_TICK + settling < 300e6


@pytest.mark.parametrize("content", [b"", b"time,x\n1,2\n", b"\x89MCAP0\r\n\x01\xff\xff\xff\xff\xff\xff\xff\x7f"])
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "other.mcap").write_bytes(content)
    with pytest.raises(RigError, match=r"other\.mcap is not a shapepilot recording"):
        Recording(tmp_path / "other.mcap")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    Recorder(tmp_path / "run.mcap", {"format": 2}).close("finished")
    with pytest.raises(RigError, match="upgrade"):
        read_details(tmp_path / "run.mcap")


def test_a_file_of_format_1_still_opens():
    """The file is kept as it was first written, and must never be made again."""
    run = Recording(Path(__file__).with_name("format_1.mcap"))
    last = run.tick(2)
    assert (len(run), run.outcome, run.details["model"]) == (3, "finished", "m")
    assert (last.time_s, last.command.tolist(), last.frame_age_s, last.late_s) == (0.6, [2.0, -1.5], 0.02, 0.001)
    assert (run.statuses, last.measures) == (["", "é", ""], {"otsu_error": 1 / 6})
    assert run.tick(0).target is None and last.target.shape == last.view.shape == (128, 128, 3)
