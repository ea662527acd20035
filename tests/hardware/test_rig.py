import pytest

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.rig import change_rig, create_rig, open_rig

TEXT = """\
# Arm 3, cast in March
format = 1

[actuators]
channels = 2
minimum = 0.0
maximum = 3.0   # 150 kPa
unit = "V"

[camera]
source = 0

[valves]
driver = "line"
port = "/dev/ttyACM0"
template = "{0:.2f},{1:.2f}\\n"
"""
FIRMWARE = TEXT.replace('"line"', '"firmware"').partition("template")[0]


def rig_from(folder, text):
    (folder / "rig.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return open_rig(folder)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    windows = ("\ufeff" + TEXT).replace("\n", "\r\n")
    assert rig_from(tmp_path, windows).settings == rig_from(tmp_path, TEXT).settings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("maximum", "maximun"), "unknown key, actuators.maximun"),
        (TEXT.replace("maximum = 3.0", ""), "lacks actuators.maximum"),
        (TEXT.replace("3.0", "3,0"), "not valid TOML"),
        (TEXT.replace("3.0", "nan"), "bad actuators.maximum"),
        (TEXT.replace("3.0", "true"), "bad actuators.maximum"),
        (TEXT.replace("3.0", "[1, 2, 3]"), "3 numbers for 2 channels"),
        (TEXT.replace("3.0", "-1"), "minimum is above maximum"),
        (TEXT.replace("format = 1", "format = 2"), "newer shapepilot"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT + '[simulator]\nname = "tendon"', "either simulated or real"),
        (TEXT.replace("{1:", "{2:"), "numbered 0 to 1"),
        (TEXT.replace("{1:", "{0:"), r"no field \{1\}"),
        (TEXT.replace("{1:.2f}", "{1.real}"), "must hold fields"),
        (TEXT.replace("{1:.2f}", "{1!s:.3}"), "must hold fields"),
        (TEXT.replace("{1:.2f}", "{1:0<3.0f}"), "must hold fields"),
        (TEXT.replace("{1:.2f}", "{1:,.1f}"), "must hold fields"),
        (TEXT.replace("{1:.2f}", "{1:d}"), "must hold fields"),
        (TEXT.replace('"{0', "'{0").replace('\\n"', "\\n'"), "single quotes"),
        (TEXT.replace("{1:.2f}", "{1:.0f}").replace("3.0", "2.6"), "past its limits"),
        (FIRMWARE, "needs valves.full_scale_v"),
        (FIRMWARE + "full_scale_v = 2.5", "between 0 and valves.full_scale_v"),
        (FIRMWARE.replace('"V"', '"kPa"') + "full_scale_v = 10", "works in volts"),
        (FIRMWARE + "full_scale_v = 10\n[control]\nrate_hz = 1", "would time out"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(RigError, match=cause):
        rig_from(tmp_path, text)


def test_a_change_keeps_comments_and_everything_else(tmp_path):
    rig_from(tmp_path, TEXT)
    changes = {("actuators", "maximum"): 2.5, ("valves", "template"): None, ("view", "crop"): [1, 2, 30, 40]}
    rig = change_rig(tmp_path, changes)
    assert (tmp_path / "rig.toml").read_text().startswith(TEXT.replace("3.0", "2.5").partition("template")[0])
    assert rig == open_rig(tmp_path)
    assert (rig.settings.view.crop, rig.settings.valves.template) == ((1, 2, 30, 40), None)


def test_a_bad_change_leaves_the_file_alone(tmp_path):
    rig_from(tmp_path, TEXT)
    with pytest.raises(RigError, match="minimum is above maximum"):
        change_rig(tmp_path, {("actuators", "minimum"): 4})
    assert (tmp_path / "rig.toml").read_text() == TEXT


def test_a_rig_is_never_made_over_another(tmp_path):
    rig_from(tmp_path, TEXT)
    with pytest.raises(RigError, match="already a rig"):
        create_rig(tmp_path, {"actuators": {"channels": 1, "minimum": 0, "maximum": 1}})
