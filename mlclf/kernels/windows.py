"""Max-pooled convolution over projected tokens, forward and backward.

`table[network, token]` holds the token's vector times every kernel tap: for each kernel in turn,
one block of `filters` columns per tap. A window's value is then a sum of table rows. A text
shorter than a kernel has one window, filled up with zeros.
"""

from collections.abc import Sequence

import numpy as np

from mlclf.kernels.compiler import exact, parallel, serial
from mlclf.kernels.instructions import larger, prange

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
    best = np.empty((networks, texts, len(sizes), filters), np.float32)
    winners = np.zeros((*best.shape[:3], filters if find_winners else 0), np.int32)
    window_max(table, tokens, offsets, np.array(sizes), best, winners)
    return best.reshape(networks, texts, len(sizes) * filters), winners


@exact
@serial
def _pool_text(
    table: np.ndarray,
    width: int,
    tokens: np.ndarray,
    column: int,
    size: int,
    rest: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
) -> None:
    """One kernel over one text. Unless `winners` is empty it gets each best window's start."""
    filters, taps = len(best), min(size, len(tokens))
    best[:] = -np.inf if taps else 0
    rest[:] = 0
    # One loop serves every size. It adds three taps, a missing one times zero, and `rest` holds
    # any others. Unsigned positions in a flat table spare it the test for negative indices.
    second, third = min(1, taps - 1), min(2, taps - 1)
    has_second, has_third = np.float32(taps > 1), np.float32(taps > 2)
    for start in range(len(tokens) - taps + 1 if taps else 0):
        a = np.uint64(tokens[start] * width + column)
        b = np.uint64(tokens[start + second] * width + column + second * filters)
        c = np.uint64(tokens[start + third] * width + column + third * filters)
        for tap in range(3, taps):
            d = np.uint64(tokens[start + tap] * width + column + tap * filters)
            for f in range(np.uint64(filters)):
                rest[f] = np.float32(tap > 3) * rest[f] + table[d + f]
        for f in range(np.uint64(filters)):
            value = rest[f] + table[a + f] + has_second * table[b + f] + has_third * table[c + f]
            known = best[f]
            best[f] = larger(known, value)
            if len(winners):
                winners[f] = max(winners[f], np.int32(np.int32(start) * np.int32(value > known)))


@parallel
def window_max(
    table: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Fill `best` [networks, texts, kernels, filters], and any room in the zeroed `winners`."""
    networks, texts, _, filters = best.shape
    for job in prange(networks * _STRIDE):
        network = job // _STRIDE
        flat, rest = table[network].ravel(), np.empty(filters, np.float32)
        for text in range(job % _STRIDE, texts, _STRIDE):
            own = tokens[offsets[text] : offsets[text + 1]]
            column = 0
            for kernel, size in enumerate(sizes):
                at = (network, text, kernel)
                _pool_text(flat, table.shape[2], own, column, size, rest, best[at], winners[at])
                column += size * filters


@parallel
def table_gradient(
    gradient: np.ndarray,
    winners: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `values` and `rows` [networks, columns, texts] with the table's gradient.

    Only winning windows get a gradient, so each text pulls on one row of each column.
    """
    networks, texts, _, filters = gradient.shape
    for job in prange(networks * filters):
        network, f = job // filters, job % filters
        column = f
        for kernel, size in enumerate(sizes):
            pulls, starts = gradient[network, :, kernel, f], winners[network, :, kernel, f]
            for tap in range(size):
                own_values, own_rows = values[network, column], rows[network, column]
                for text in range(texts):
                    position = np.uint64(offsets[text] + starts[text] + tap)
                    inside = position < np.uint64(offsets[text + 1])
                    own_values[text] = pulls[text] if inside else 0
                    own_rows[text] = tokens[position] if inside else 0
                column += filters
