from types import SimpleNamespace

from shapepilot.controllers.setup.draft import Draft
from shapepilot.hardware.valves import port


def test_another_board_needs_its_own_voltage_check(real_rig, monkeypatch):
    boards = [SimpleNamespace(device=name, description="", serial_number=name, location=None, vid=1) for name in "AB"]
    monkeypatch.setattr(port.list_ports, "comports", lambda: boards)
    draft = Draft(
        real_rig(SimpleNamespace(port="A"), {"driver": "firmware", "full_scale_v": 9.6, "serial_number": "A"}).folder
    )
    draft.set_valves("firmware", "B")
    assert draft.lacks() == "Check the output voltage first."
    draft.set_valves("firmware", "A")
    assert not draft.changed
