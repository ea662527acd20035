"""A gamepad that SDL itself takes for a real one."""

import ctypes
import sys
from pathlib import Path

import pytest

LEFT_BUMPER, LEFT_X, LEFT_Y, RIGHT_X = 9, 0, 1, 2


class VirtualGamepad:
    """Plug it in after the product has started SDL."""

    def __init__(self):
        if sys.platform != "linux":
            pytest.skip("finds pygame's own copy of SDL through /proc")
        loaded = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
        self._sdl = ctypes.CDLL(next(path for path in loaded if Path(path).name.startswith("libSDL2-2")))
        self._sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self._index = self._sdl.SDL_JoystickAttachVirtual(1, 6, 15, 0)  # a game controller: axes, buttons, hats
        self._stick = ctypes.c_void_p(self._sdl.SDL_JoystickOpen(self._index))

    def tilt(self, axis, share):
        self._sdl.SDL_JoystickSetVirtualAxis(self._stick, axis, ctypes.c_int16(round(32767 * share)))

    def hold(self, held=True):
        self._sdl.SDL_JoystickSetVirtualButton(self._stick, LEFT_BUMPER, held)

    def unplug(self):
        self._sdl.SDL_JoystickDetachVirtual(self._index)
        self._sdl.SDL_JoystickClose(self._stick)
