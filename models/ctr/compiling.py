"""How the numerical kernels are compiled: cached, and free of the interpreter lock so that threads can share them."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# numba notices a change only in a kernel's own file, but kernels elsewhere contain those of torsion.py.
_TORSION_STAMP = zlib.crc32(Path(__file__).with_name("torsion.py").read_bytes())

# "nnan" and "ninf" stay off, so that a solve that blows up fails its comparisons.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp", "reassoc", "nsz"}}

# For kernels that only other kernels call. Wrappers for Python would take a third of the time to compile.
inlined = njit(inline="always")
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
internal = njit(**_OPTIONS, **_NO_WRAPPERS)


def compiled(function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{_TORSION_STAMP:x}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)
