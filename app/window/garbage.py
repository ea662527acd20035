"""Collecting garbage in the window's thread alone."""

import gc
import sys

YOUNG_OBJECTS = 5000
YOUNG_ROUNDS_PER_FULL = 200


class Collector:
    """Left alone, Python collects in whichever thread allocates, and a Qt object that dies there crashes the program.

    Taking over also keeps full collections, which pause every thread, out of runs.
    """

    def __init__(self) -> None:
        gc.disable()
        self._modules = 0

    def refresh(self, may_pause: bool) -> None:
        young, _, rounds = gc.get_count()
        if (modules := len(sys.modules)) != self._modules:
            self._modules = modules
            gc.freeze()  # what a library makes as it loads is there for good, and walking it would be a pause
        elif may_pause and rounds > YOUNG_ROUNDS_PER_FULL:
            gc.collect()
        elif young > YOUNG_OBJECTS:
            gc.collect(1)

    def close(self) -> None:
        gc.enable()
