"""Collecting garbage in the window's thread alone."""

import gc

YOUNG_OBJECTS = 5000
YOUNG_ROUNDS_PER_FULL = 200


class Collector:
    """Left alone, Python collects in whichever thread allocates, and a Qt object that dies there crashes the program.

    Taking over also keeps full collections, which pause every thread, out of runs.
    """

    def __init__(self) -> None:
        gc.disable()

    def refresh(self, may_pause: bool) -> None:
        young, _, rounds = gc.get_count()
        if may_pause and rounds > YOUNG_ROUNDS_PER_FULL:
            gc.collect()
        elif young > YOUNG_OBJECTS:
            gc.collect(1)

    def close(self) -> None:
        gc.enable()
