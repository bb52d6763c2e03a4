"""How every kernel is compiled."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"contract", "reassoc", "arcp"},
    "error_model": "numpy",
}
_POOL = threading.Lock()


def _compile(function: Kernel, parallel: bool) -> Kernel:
    try:
        return cast(Kernel, numba.njit(function, cache=True, parallel=parallel, **_OPTIONS))
    except RuntimeError:  # no folder to cache in can be written
        return cast(Kernel, numba.njit(function, parallel=parallel, **_OPTIONS))


def serial(function: Kernel) -> Kernel:
    """Compile a kernel that runs on the calling thread. Other kernels may call it."""
    return _compile(function, parallel=False)


def parallel(function: Kernel) -> Kernel:
    """Compile a kernel whose `prange` loop uses every thread.

    Callers take turns: without OpenMP or TBB, numba aborts on concurrent parallel calls.
    """
    kernel = _compile(function, parallel=True)

    @functools.wraps(function)
    def in_turn(*arguments: Any) -> Any:
        with _POOL:
            return kernel(*arguments)

    return cast(Kernel, in_turn)
