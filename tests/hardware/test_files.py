import subprocess
import sys

import pytest

from shapepilot.hardware.files import replacing, write_atomically


def test_a_write_that_fails_half_way_leaves_the_old_file_and_nothing_else(tmp_path):
    write_atomically(tmp_path / "a.csv", "old")
    with pytest.raises(OSError, match=r"a\.csv"), replacing(tmp_path / "a.csv") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    write_atomically(tmp_path / "a.csv", "new")
    assert (tmp_path / "a.csv").stat().st_mode & 0o777 == 0o600


def test_standard_output_that_is_appended_to_a_file_keeps_what_was_there(tmp_path):
    (tmp_path / "log").write_text("old\n")
    script = "from shapepilot.hardware.files import *; write_atomically(Path('/dev/stdout'), 'new')"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "old\nnew"
