"""The one place that sets thread counts."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_requested: int | None = None
_this_thread = threading.local()
_BLAS, _blas_users = threading.Lock(), 0
_blas_limit: Any = None


def set_threads(count: int | None = None) -> None:
    """Give numba, torch and NumPy `count` threads each, whichever thread calls them.

    The default is the last count given, or else torch's, or else `OMP_NUM_THREADS`.
    """
    import numba

    global _requested
    if count:
        from threadpoolctl import threadpool_limits

        _requested = count
        threadpool_limits(max(1, count), user_api="blas")
    torch = sys.modules.get("torch")
    count = _requested or (torch.get_num_threads() if torch else _omp_num_threads())
    count = count or numba.get_num_threads()
    count = max(1, min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    numba.set_num_threads(count)  # first, since starting its pool resets torch's count
    if torch:
        torch.set_num_threads(count)
    _this_thread.applied = _requested


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that shares the cores out itself. BLAS's idle threads would spin against it."""
    global _blas_users, _blas_limit
    import scipy.linalg  # noqa: F401 - loads the BLAS that numba calls, so that it is limited too
    from threadpoolctl import threadpool_limits

    with _BLAS:  # the limit is the whole process's, so the last one out lifts it
        _blas_limit = _blas_limit if _blas_users else threadpool_limits(1, user_api="blas")
        _blas_users += 1
    try:
        yield
    finally:
        with _BLAS:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.restore_original_limits()


def share_threads(processes: int) -> None:
    """Keep to this process's share of the cores."""
    from joblib import cpu_count  # which knows a container's quota

    set_threads(max(1, (_requested or _omp_num_threads() or cpu_count()) // processes))


def thread_count() -> int:
    """The same count for work that needs neither numba nor torch."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, _requested or _omp_num_threads() or cores or 1)


def apply_to_this_thread() -> None:
    """numba keeps a count for each thread, so every parallel kernel calls this first."""
    if getattr(_this_thread, "applied", 0) != _requested:
        set_threads()


def _omp_num_threads() -> int | None:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else None
