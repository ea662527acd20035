"""How numerical kernels are compiled: cached, and free of the interpreter lock so that threads can share them."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# numba notices a change only in a kernel's own file, but kernels in other files contain those of these.
_SHARED = ("ctr/torsion.py", "shape/discs.py", "shape/snapping.py")
_STAMP = zlib.crc32(b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED))


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Takes the options of `numba.njit`."""

    def compiled(function: Function) -> Any:
        function.__qualname__ += f"_{_STAMP:x}"
        return njit(cache=True, nogil=True, **options)(function)

    return compiled
