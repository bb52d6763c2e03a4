"""Processor instructions that numba does not choose by itself, as plain Python.

A compiled kernel calls the function of the same name in `intrinsics` instead.
"""

import numpy as np

LANES = 32  # floats in a value of `Lanes`
LINE = 16  # floats in a cache line

# Compiled, it stays in the widest registers that the processor has. It takes `+` and `*`.
Lanes = np.ndarray


def prange(stop: int) -> range:
    """A loop whose steps the threads share."""
    return range(stop)


def spread(value: float) -> Lanes:
    return np.full(LANES, value, np.float32)


def load(array: np.ndarray, place: int) -> Lanes:
    """From a flat place of a contiguous array of float32, int16 or int8."""
    return array.reshape(-1)[place : place + LANES].astype(np.float32)


def store(array: np.ndarray, place: int, lanes: Lanes) -> None:
    """At a flat place of a contiguous float32 or int32 array."""
    array.reshape(-1)[place : place + LANES] = lanes


def where_larger(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(left > right, then, otherwise)


def prefetch(array: np.ndarray, place: int) -> None:
    """Start loading the cache line at a flat place of a contiguous array. Any place is safe."""
