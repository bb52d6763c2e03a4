"""The one place that sets thread counts."""

import sys

import numba

_requested: int | None = None


def set_threads(count: int | None = None) -> None:
    """Give numba and torch `count` threads each: by default the last count given, or torch's."""
    global _requested
    _requested, torch = count or _requested, sys.modules.get("torch")
    count = _requested or (torch.get_num_threads() if torch else numba.get_num_threads())
    count = max(1, min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    numba.set_num_threads(count)  # first, since starting its pool resets torch's count
    if torch:
        torch.set_num_threads(count)
