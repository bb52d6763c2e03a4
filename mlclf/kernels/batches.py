"""Putting a batch together, and updating the vector rows that it used."""

import numpy as np

from mlclf.kernels.compiler import parallel, serial
from mlclf.kernels.instructions import LINE, prange, prefetch

_PREFETCHED = 512  # floats of a row; by then the processor follows by itself


@serial
def gather(
    ids: np.ndarray, offsets: np.ndarray, texts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ids and offsets of the given texts alone."""
    picked_offsets = np.zeros(len(texts) + 1, np.int64)
    for index, text in enumerate(texts):
        picked_offsets[index + 1] = picked_offsets[index] + offsets[text + 1] - offsets[text]
    picked = np.empty(picked_offsets[-1], np.int32)
    for index, text in enumerate(texts):
        for step in range(offsets[text + 1] - offsets[text]):
            picked[picked_offsets[index] + step] = ids[offsets[text] + step]
    return picked, picked_offsets


@serial
def factorize(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids, and each id's position among them."""
    position_of = np.zeros(ids.max() + 1 if len(ids) else 0, np.int32)
    distinct, positions = np.empty(len(ids), np.int64), np.empty(len(ids), np.int32)
    size = 0
    for index, token in enumerate(ids):
        if not position_of[token]:
            distinct[size] = token
            size += 1
            position_of[token] = size
        positions[index] = position_of[token] - 1
    return distinct[:size], positions


@parallel
def adam(
    weights: np.ndarray,
    moments: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    steps: np.ndarray,
    shrinks: np.ndarray,
    betas: np.ndarray,
    epsilon: np.float32,
) -> None:
    """One AdamW step on the given distinct rows. Each network owns an equal run of rows."""
    first, second = betas[0], betas[1]
    first_rest, second_rest = np.float32(1) - first, np.float32(1) - second
    for index in prange(len(rows)):
        row, soon = rows[index], rows[min(index + 2, len(rows) - 1)] * weights.shape[1]
        for place in range(soon, soon + min(weights.shape[1], _PREFETCHED), LINE):
            prefetch(weights, place)
            prefetch(moments, place)
            prefetch(moments, weights.size + place)
        network = row * len(steps) // len(weights)
        step, shrink = steps[network], shrinks[network]
        weight, gradient = weights[row], gradients[index]
        mean, square = moments[0, row], moments[1, row]
        for column in range(len(weight)):
            slope = gradient[column]
            new_mean = first * mean[column] + first_rest * slope
            new_square = second * square[column] + second_rest * slope * slope
            mean[column], square[column] = new_mean, new_square
            move = step * new_mean / (np.sqrt(new_square) + epsilon)
            weight[column] = weight[column] * shrink - move
