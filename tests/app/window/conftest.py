import gc

import pytest
from PySide6.QtCore import QEvent

from shapepilot.app.window.shell import MainWindow
from shapepilot.hardware.plant import actuators_of, simulator_class
from shapepilot.hardware.rig import create_rig


@pytest.fixture
def until(qtbot):
    """Waits with the window running. The limit allows for compiling kernels on a busy machine."""
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)


@pytest.fixture
def window(qapp):
    window = MainWindow()
    window.resize(1366, 720)
    window.show()
    yield window
    window.refresh()
    log = window.messages.panel.toPlainText()
    window.close()
    window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert not [line for line in log.splitlines() if "Something unexpected" in line and "planted" not in line], log


@pytest.fixture
def panel(window, until):
    """The Control page, on the demo rig."""
    window.open_folder(None)
    panel = window.pages["Control"]
    until(lambda: panel.sketch.base and window.workspace.pilot.armed and not panel.camera.view.image.isNull())
    return panel


@pytest.fixture
def new_rig(tmp_path):
    actuators = actuators_of(simulator_class("stiff-flop"))
    return create_rig(tmp_path / "<b>new & rig", {"actuators": actuators, "simulator": {"name": "stiff-flop"}})


@pytest.fixture
def untrained(window, new_rig, until):
    window.open_folder(new_rig.folder)
    until(lambda: window.workspace.pilot.armed and window.workspace.pilot.frame)
    return window
