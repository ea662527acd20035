"""The guided set-up page."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from shapepilot.hardware.rig import Rig


class SetupPanel(QWidget):
    rig_saved = Signal(object)  # the Rig, as it now stands on disk
    logged = Signal(str)

    def __init__(self, rig: Rig | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._rig = rig

    def set_rig(self, rig: Rig | None) -> None:
        self._rig = rig

    def activate(self) -> None:
        """Take the camera and the port."""

    def deactivate(self) -> None:
        """Bring the arm to rest and let go of the camera and the port."""

    def stop(self) -> None:
        """Bring the arm to rest and disarm."""
