"""How the numerical kernels are compiled: cached, and free of the interpreter lock so that threads can share them."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# numba notices a change only in a kernel's own file, but kernels elsewhere contain those of torsion.py.
_TORSION_STAMP = zlib.crc32(Path(__file__).with_name("torsion.py").read_bytes())

inlined = njit(inline="always")


def compiled(function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{_TORSION_STAMP:x}"
    # "nnan" and "ninf" stay off, so that a solve that blows up fails its comparisons.
    return njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc", "nsz"})(function)
