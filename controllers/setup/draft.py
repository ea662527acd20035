"""A rig's settings while they are being chosen. They need not be whole until they are saved."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from shapepilot.hardware.errors import RigError
from shapepilot.hardware.lock import hold_rig
from shapepilot.hardware.rig import RIG_FILE, Rig, change_rig, create_rig, parse_settings, read_tables
from shapepilot.hardware.settings import RIG_FORMAT, Camera, Valves, View
from shapepilot.hardware.valves.port import identified

_PAPER_ACTUATORS = {"channels": 6, "minimum": 0.0, "maximum": 3.0, "unit": "V"}
_PER_CHANNEL = (("actuators", "minimum"), ("actuators", "maximum"), ("actuators", "rest"), ("valves", "full_scale_v"))


class Draft:
    """Starts from the rig in `folder` or, if there is none, from the paper's six channels of 0 to 3 V."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved = read_tables(folder) if (folder / RIG_FILE).exists() else {}
        if "simulator" in self._saved:
            raise RigError(f"{folder} holds a simulated rig: choose another folder for a real one.")
        self._changes: dict[tuple[str, str], Any] = {}
        if not self._saved:
            self._changes = {("actuators", key): value for key, value in _PAPER_ACTUATORS.items()}

    @property
    def is_new(self) -> bool:
        return not self._saved

    @property
    def changed(self) -> bool:
        return bool(self._changes)

    @property
    def channels(self) -> int:
        return int(self.get("actuators", "channels"))

    @property
    def uses_firmware(self) -> bool:
        return self.get("valves", "driver", "firmware") == "firmware"

    def reload(self) -> None:
        """Take in what has been changed in the file, keeping the choices not yet saved."""
        if not self.is_new:
            self._saved = read_tables(self.folder)

    def get(self, table: str, key: str, default: Any = None) -> Any:
        value = self._changes.get((table, key), self._saved.get(table, {}).get(key))
        return default if value is None else value

    def set(self, table: str, key: str, value: Any) -> None:
        """None removes the key."""
        self._changes[table, key] = value
        if value == self._saved.get(table, {}).get(key):
            del self._changes[table, key]

    def per_channel(self, key: str) -> list[float]:
        return np.full(self.channels, self.get("actuators", key, 0.0), float).tolist()

    def set_per_channel(self, key: str, values: list[float]) -> None:
        self.set("actuators", key, values[0] if len(set(values)) == 1 else values)

    def set_channels(self, count: int) -> None:
        """New channels copy the last one."""
        self.set("actuators", "channels", count)
        for table, key in _PER_CHANNEL:
            if isinstance(values := self.get(table, key), list):
                self.set(table, key, (values + values[-1:] * count)[:count])

    def set_camera(self, source: int | str, size: list[int] | None = None) -> None:
        """A crop and a scale belong to one picture, so they go with it."""
        if size != self.get("camera", "size") or self.get("camera", "source", source) != source:
            self.set("view", "crop", None)
            self.set("scales", "mm_per_px", None)
        self.set("camera", "source", source)
        self.set("camera", "size", size)

    def set_crop(self, crop: list[int] | None, frame_size: tuple[int, int]) -> None:
        before, after = (each[2:] if each else frame_size for each in (self.get("view", "crop"), crop))
        if mm_per_px := self.get("scales", "mm_per_px"):  # the view keeps its number of pixels, so each changes size
            self.set("scales", "mm_per_px", round(mm_per_px * math.sqrt(math.prod(after) / math.prod(before)), 6))
        self.set("view", "crop", crop)

    def set_valves(self, driver: str, port: str) -> None:
        if port != self.get("valves", "port"):
            known = identified(Valves(driver="line", port=port))
            self.set("valves", "port", port)
            self.set("valves", "serial_number", known.serial_number)
            self.set("valves", "usb_socket", known.usb_socket)
            self._forget_another_boards_voltage(known.serial_number)
        self.set("valves", "driver", driver)
        for key in ("template", "baud") if driver == "firmware" else ():
            self.set("valves", key, None)

    def camera(self) -> Camera | None:
        return Camera.model_validate(table) if "source" in (table := self._table("camera")) else None

    def view(self) -> View:
        return View.model_validate(self._table("view"))

    def valves(self) -> Valves:
        if not self.get("valves", "port"):
            raise RigError("There is no port yet: pick one under Valves.")
        return Valves.model_validate(self._table("valves"))

    def lacks(self) -> str:
        """What stands in the way of saving, or ""."""
        if self.camera() is None:
            return "Pick a camera first."
        if not self.get("valves", "port"):
            return "Pick the valves' port first."
        if self.uses_firmware and not self.get("valves", "full_scale_v"):
            return "Check the output voltage first."
        try:
            parse_settings({"format": RIG_FORMAT, **self._tables()}, Path(RIG_FILE))
        except RigError as error:
            return str(error)
        return ""

    def save(self) -> Rig:
        if lack := self.lacks():
            raise RigError(lack)
        if self._saved:
            with hold_rig(Rig(self.folder, parse_settings(self._saved, self.folder / RIG_FILE))):
                rig = change_rig(self.folder, self._changes)
        else:
            rig = create_rig(self.folder, self._tables())
        self._saved, self._changes = read_tables(self.folder), {}
        return rig

    def _forget_another_boards_voltage(self, serial_number: str | None) -> None:
        """The full scale is the board's own supply, so one that was measured on another board is no limit."""
        saved = self._saved.get("valves", {})
        if serial_number and saved.get("serial_number"):
            self.set(
                "valves", "full_scale_v", saved.get("full_scale_v") if serial_number == saved["serial_number"] else None
            )

    def _table(self, name: str) -> dict[str, Any]:
        changed = {key: value for (table, key), value in self._changes.items() if table == name}
        return {key: value for key, value in (self._saved.get(name, {}) | changed).items() if value is not None}

    def _tables(self) -> dict[str, Any]:
        names = dict.fromkeys([*self._saved, *(table for table, _ in self._changes)])
        return {name: self._table(name) for name in names if name != "format" and self._table(name)}
