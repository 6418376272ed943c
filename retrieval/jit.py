"""How every Numba kernel is compiled.

Kernels release the GIL and run under a thread pool. Numba's own `parallel=True` is not used: it aborts
the process when two threads enter it on the fallback threading layer.
"""

from collections.abc import Callable
from typing import Any

from numba import njit

type Kernel = Callable[..., Any]

_OPTIONS: dict[str, Any] = {"nogil": True, "cache": True, "error_model": "numpy"}


def kernel(function: Kernel) -> Kernel:
    """Compile with strict IEEE arithmetic."""
    return njit(**_OPTIONS)(function)


def fast_kernel(function: Kernel) -> Kernel:
    """Compile with freedom to reorder and fuse floating-point operations, which lets sums vectorise."""
    return njit(fastmath={"reassoc", "contract", "nsz", "arcp", "nnan"}, **_OPTIONS)(function)


def inline(function: Kernel) -> Kernel:
    """Compile a small helper into the kernels that call it."""
    return njit(inline="always", **_OPTIONS)(function)
