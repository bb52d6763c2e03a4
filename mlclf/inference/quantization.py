"""Weights in fewer bits. They are rounded once, in training, so a saved model scores the same."""

from typing import Literal, NamedTuple

import numpy as np

Precision = Literal[8, 16, 32]


class Quantized(NamedTuple):
    """Weights as `values` times the scale of their row."""

    values: np.ndarray
    scales: np.ndarray


def rounded(weights: np.ndarray, precision: Precision) -> np.ndarray:
    """For small arrays, on which 8 bits would cost accuracy and save little."""
    return weights.astype(np.float32 if precision == 32 else np.float16)


def quantize(weights: np.ndarray, precision: Precision) -> Quantized:
    """A dense table. Its rows lie along the last axis."""
    return _scaled(weights, np.abs(weights).max(axis=-1, keepdims=True), 1, precision)


def quantize_ragged(weights: np.ndarray, lengths: np.ndarray, precision: Precision) -> Quantized:
    """The entries of a sparse table, whose rows have these lengths."""
    peaks, filled = np.zeros(len(lengths), np.float32), lengths > 0
    peaks[filled] = np.maximum.reduceat(np.abs(weights), (lengths.cumsum() - lengths)[filled])
    return _scaled(weights, peaks, lengths, precision)


def narrowest(counts: np.ndarray) -> np.ndarray:
    """Whole numbers from 0 up, in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _scaled(
    weights: np.ndarray, peaks: np.ndarray, repeats: np.ndarray | int, precision: Precision
) -> Quantized:
    if precision != 8:
        return Quantized(rounded(weights, precision), np.ones(peaks.shape, np.float16))
    scales = (peaks / 127).clip(1e-7).astype(np.float16)
    steps = weights / scales.astype(np.float32).repeat(repeats, axis=0)
    return Quantized(steps.round().clip(-127, 127).astype(np.int8), scales)
