"""The one place that sets thread counts."""

import sys

import numba


def set_threads(count: int | None = None) -> None:
    """Give numba and torch `count` threads each. By default torch keeps the count that it has."""
    torch = sys.modules.get("torch")
    if count is None:
        count = torch.get_num_threads() if torch else numba.get_num_threads()
    count = max(1, min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    numba.set_num_threads(count)  # first, since starting its pool resets torch's count
    if torch:
        torch.set_num_threads(count)
