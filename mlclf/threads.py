"""The one place that sets thread counts."""

import os
import sys
import threading

_requested: int | None = None
_this_thread = threading.local()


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


def share_threads(processes: int) -> None:
    """Keep to this process's share of the cores."""
    from joblib import cpu_count  # which knows a container's quota

    set_threads(max(1, (_requested or _omp_num_threads() or cpu_count()) // processes))


def apply_to_this_thread() -> None:
    """numba keeps a count for each thread, so every parallel kernel calls this first."""
    if getattr(_this_thread, "applied", 0) != _requested:
        set_threads()


def _omp_num_threads() -> int | None:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else None
