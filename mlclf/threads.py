"""The one place that sets thread counts, and shares the cores among jobs."""

import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")

_requested: int | None = None
_forked = False
_this_thread = threading.local()
_BLAS, _blas_users = threading.Lock(), 0
_blas_limit: Any = None


@dataclass
class _Team:
    """Jobs that run side by side."""

    cores: int
    unfinished: set[int]
    cancelled: bool = False

    @property
    def share(self) -> int:
        """Of the cores, for each job. The last ones get those that the others leave."""
        return max(1, self.cores // len(self.unfinished))


def set_threads(count: int | None = None) -> None:
    """Give numba, torch and NumPy `count` threads each, whichever thread calls them.

    The default is the last count given, or else torch's, or else `OMP_NUM_THREADS`.
    """
    import numba

    global _requested
    if count:
        _requested = count
        _blas().limit(limits=max(1, count))
    torch, team = sys.modules.get("torch"), _team()
    count = team.share if team else _chosen_count() or numba.get_num_threads()
    count = max(1, min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    numba.set_num_threads(count)  # first, since starting its pool resets torch's count
    if torch:
        torch.set_num_threads(count)
    _this_thread.applied = team.share if team else _requested


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Their results. They start in order, so the longest should come first.

    One small job cannot keep two cores busy, and two jobs can. If one fails or the user
    interrupts, the others end at their next parallel kernel.
    """
    if (cores := thread_count()) == 1 or len(jobs) < 2:
        return [job() for job in jobs]
    team = _Team(cores, set(range(len(jobs))))

    def run(index: int) -> Result:
        _this_thread.team = team
        try:
            return jobs[index]()
        finally:
            team.unfinished.discard(index)

    try:
        with one_blas_thread(), ThreadPoolExecutor(cores) as pool:
            try:
                futures = [pool.submit(run, index) for index in range(len(jobs))]
                for future in as_completed(futures):
                    future.result()
                return [future.result() for future in futures]
            finally:
                team.cancelled = True
                pool.shutdown(cancel_futures=True)
    finally:
        set_threads()  # torch hands its last count on to every new thread


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that shares the cores out itself. BLAS's idle threads would spin against it."""
    global _blas_users, _blas_limit
    with _BLAS:  # the limit is the whole process's, so the last one out lifts it
        _blas_limit = _blas_limit if _blas_users else _blas().limit(limits=1)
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
    """The cores that this thread's work may use."""
    if team := _team():
        return team.share
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, _chosen_count() or cores or 1)


def apply_to_this_thread() -> None:
    """numba keeps a count for each thread, so every parallel kernel calls this first."""
    team = _team()
    if team and team.cancelled:
        raise CancelledError
    if getattr(_this_thread, "applied", 0) != (team.share if team else _requested):
        set_threads()


def has_company() -> bool:
    """Whether other jobs run side by side with this thread's."""
    return (team := _team()) is not None and len(team.unfinished) > 1


def is_forked() -> bool:
    """Whether this is a fork of a process that may have started OpenMP, which it must not use."""
    return _forked


def _after_fork() -> None:
    global _forked, _requested
    if hasattr(_this_thread, "applied"):
        _forked, _requested = True, 1
        set_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _team() -> _Team | None:
    return getattr(_this_thread, "team", None)


def _chosen_count() -> int | None:
    torch = sys.modules.get("torch")
    return _requested or (torch.get_num_threads() if torch else _omp_num_threads())


@functools.cache  # finding the libraries takes milliseconds
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 - loads the BLAS that numba calls, so that it is limited too
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _omp_num_threads() -> int | None:
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else None
