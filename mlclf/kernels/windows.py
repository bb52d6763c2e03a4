"""Max-pooled convolution over projected tokens, forward and backward.

`table[network, token]` holds the token's vector times every kernel tap: for each kernel in turn,
one block of `filters` columns per tap. A window's value is then a sum of table rows. A text
shorter than a kernel has one window, filled up with zeros.
"""

from collections.abc import Sequence

import numpy as np

from mlclf.kernels.compiler import exact, parallel, serial
from mlclf.kernels.instructions import LANES, load, prange, spread, store, where_larger

_STRIDE = 16  # a thread takes every 16th text, which evens out sorted or lopsided batches


def pool(
    table: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    sizes: Sequence[int],
    find_winners: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The maxima [networks, texts, features], and if asked where each best window starts.

    Those starts are [networks, texts, kernels, filters].
    """
    networks, texts, filters = len(table), len(offsets) - 1, table.shape[2] // sum(sizes)
    if filters < LANES:
        blocks = table.reshape(*table.shape[:2], sum(sizes), filters)
        padded = np.pad(blocks, [(0, 0)] * 3 + [(0, LANES - filters)])
        table = padded.reshape(*table.shape[:2], sum(sizes) * LANES)
    best = np.empty((networks, texts, len(sizes), max(filters, LANES)), np.float32)
    winners = np.empty((*best.shape[:3], best.shape[3] * find_winners), np.int32)
    window_max(np.ascontiguousarray(table), tokens, offsets, np.array(sizes), best, winners)
    maxima = best[..., :filters].reshape(networks, texts, len(sizes) * filters)
    return maxima, np.ascontiguousarray(winners[..., :filters])


@exact
@parallel
def window_max(
    table: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Fill `best` [networks, texts, kernels, filters], and `winners` unless it is empty."""
    networks, texts, kernels, filters = best.shape
    _, rows, width = table.shape
    for job in prange(networks * _STRIDE):
        network = job // _STRIDE
        for text in range(job % _STRIDE, texts, _STRIDE):
            own = tokens[offsets[text] : offsets[text + 1]]
            first = network * rows * width
            for kernel in range(kernels):
                at = ((network * texts + text) * kernels + kernel) * filters
                _pool_text(table, own, first, min(sizes[kernel], len(own)), best, winners, at)
                first += sizes[kernel] * filters


@exact
@serial
def _pool_text(
    table: np.ndarray,
    tokens: np.ndarray,
    first: int,
    taps: int,
    best: np.ndarray,
    winners: np.ndarray,
    at: int,
) -> None:
    """One kernel over one text. Its first column and its results are at these flat places."""
    width, filters = table.shape[2], best.shape[3]
    for run in range(0, filters, LANES):
        f = min(run, filters - LANES)  # the last run may overlap the one before
        most, winner = spread(-np.inf if taps else 0), spread(0)
        for start in range(len(tokens) - taps + 1 if taps else 0):
            value = load(table, first + f + np.int64(tokens[start]) * width)
            for tap in range(1, taps):
                row = np.int64(tokens[start + tap]) * width
                value = value + load(table, first + f + row + tap * filters)
            if winners.size:
                winner = where_larger(value, most, spread(start), winner)
            most = where_larger(value, most, value, most)
        store(best, at + f, most)
        if winners.size:
            store(winners, at + f, winner)
