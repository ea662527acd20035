"""How the CTR's kernels are compiled."""

from typing import Any

from numba import njit

from shapepilot.models.compiling import kernel

# "nnan" and "ninf" stay off, so that a solve that blows up fails its comparisons.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp", "reassoc", "nsz"}}

# For kernels that only other kernels call. Wrappers for Python would take a third of the time to compile.
inlined = njit(inline="always")
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
internal = njit(**_OPTIONS, **_NO_WRAPPERS)

compiled = kernel(**_OPTIONS)
