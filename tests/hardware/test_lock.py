import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.rig import create_rig

HOLDER = """
import multiprocessing, sys
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.rig import open_rig

def hold(who):
    with hold_rig(open_rig(sys.argv[1])):
        print(who, flush=True)

if __name__ == "__main__":
    with hold_rig(open_rig(sys.argv[1])):
        child = multiprocessing.get_context("spawn").Process(target=hold, args=["child"])
        child.start()
        child.join()
        print("parent", flush=True)
        input()
"""


@pytest.fixture
def rig(tmp_path):
    return create_rig(tmp_path / "rig", {"actuators": {"channels": 1, "minimum": 0, "maximum": 1}})


def hold(rig):
    with hold_rig(rig):
        return True


def test_a_held_rig_admits_the_holders_child_and_no_other_program_until_the_holder_dies(rig, tmp_path):
    (script := tmp_path / "holder.py").write_text(HOLDER)
    with subprocess.Popen([sys.executable, script, rig.folder], stdin=-1, stdout=-1, text=True) as holder:
        assert [holder.stdout.readline(), holder.stdout.readline()] == ["child\n", "parent\n"]
        with pytest.raises(RigError, match=rf"Another shapepilot \(process {holder.pid}\) is using the rig"):
            hold(rig)
        holder.kill()
    assert hold(rig)


def test_the_holders_threads_come_and_go_without_letting_go(rig, tmp_path):
    (script := tmp_path / "holder.py").write_text(HOLDER)
    with hold_rig(rig), ThreadPoolExecutor(4) as threads:
        assert all(threads.map(hold, [rig] * 50))
        other = subprocess.run([sys.executable, script, rig.folder], input="\n", capture_output=True, text=True)
    assert "Another shapepilot" in other.stderr
