"""Processor instructions that numba does not choose by itself, as plain Python.

A compiled kernel calls the function of the same name in `intrinsics` instead.
"""

import numpy as np

LANES = 32  # floats that `add_product` handles at once
LINE = 16  # floats in a cache line


def prange(stop: int) -> range:
    """A loop whose steps the threads share."""
    return range(stop)


def larger(left: np.float32, right: np.float32) -> np.float32:
    return max(left, right)


def prefetch(array: np.ndarray, place: int) -> None:
    """Start loading the cache line at a flat place of a contiguous array. Any place is safe."""


def add_product(target: np.ndarray, factor: np.float32, rows: tuple[np.ndarray, ...]) -> None:
    """Add `factor` times a tuple of rows to `target`. Each is `LANES` contiguous float32s."""
    target += factor * np.prod(rows, axis=0)
