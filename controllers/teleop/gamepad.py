"""A gamepad, through SDL, which gives every make one layout. It needs the `gamepad` extra."""

import os
import time
from importlib.util import find_spec
from typing import Any

from shapepilot.controllers.teleop.jogging import Jog

DEAD_ZONE = 0.15  # a worn stick rests this far from its centre
SEARCH_S = 1.0
_FULL = 32767


def is_installed() -> bool:
    return find_spec("pygame") is not None


class Gamepad:
    """The left stick moves the tip and the right one bends it, while the left bumper is held.

    Make it and poll it on the main thread, as SDL asks.
    """

    def __init__(self) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        # SDL is to have no window, and to leave Ctrl+C and SIGTERM to us: they must bring the arm to rest.
        os.environ.update(SDL_VIDEODRIVER="dummy", SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS="1", SDL_NO_SIGNAL_HANDLERS="1")
        import pygame
        from pygame._sdl2 import controller

        pygame.display.init()
        controller.init()
        self._pygame, self._controllers = pygame, controller
        self._pad: Any = None
        self._searched_s = -SEARCH_S
        self._let_go = False

    @property
    def connected(self) -> bool:
        return self._pad is not None

    def poll(self) -> Jog | None:
        """What the sticks ask for; None unless a gamepad is there with its bumper held."""
        pygame = self._pygame
        pygame.event.clear()  # which also reads the devices
        if self._pad is not None and not self._pad.attached():
            self._pad.quit()
            self._pad = None
        if self._pad is None:
            self._search()
            return None
        held = self._pad.get_button(pygame.CONTROLLER_BUTTON_LEFTSHOULDER)
        # One that comes back with its bumper down, or lies on it, moves nothing until it is pressed anew.
        self._let_go = self._let_go or not held
        if not (held and self._let_go):
            return None
        axes = pygame.CONTROLLER_AXIS_LEFTX, pygame.CONTROLLER_AXIS_LEFTY, pygame.CONTROLLER_AXIS_RIGHTX
        return Jog(*(_shaped(self._pad.get_axis(axis) / _FULL) for axis in axes))

    def _search(self) -> None:
        if time.monotonic() - self._searched_s < SEARCH_S:
            return
        self._searched_s, self._let_go = time.monotonic(), False
        for index in range(self._controllers.get_count()):
            if self._controllers.is_controller(index):
                try:
                    self._pad = self._controllers.Controller(index)
                except self._pygame.error:  # unplugged again, or not ours to open
                    continue
                return


def _shaped(tilt: float) -> float:
    """Squared, so that small tilts are fine moves."""
    past = min(1.0, max(0.0, abs(tilt) - DEAD_ZONE) / (1 - DEAD_ZONE))
    return past**2 if tilt > 0 else -(past**2)
