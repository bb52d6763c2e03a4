"""The heavy parts of one Text-CNNM's training step. Rows are padded to whole runs of `LANES`."""

import numpy as np

from mlclf.kernels.compiler import parallel, serial
from mlclf.kernels.instructions import LANES, add_product, prange

_ROWS_AT_ONCE = 256


@serial
def take(weights: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns, then zeros."""
    taken = np.zeros((len(rows), -(-len(columns) // LANES) * LANES), np.float32)
    for index, row in enumerate(rows):
        source, target = weights[row], taken[index]
        for place in range(len(columns)):
            target[place] = source[columns[place]]
    return taken


@serial
def put(taken: np.ndarray, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> None:
    """The reverse of `take`."""
    for index, row in enumerate(rows):
        source, target = taken[index], weights[row]
        for place in range(len(columns)):
            target[columns[place]] = source[place]


@parallel
def project(vectors: np.ndarray, taps: np.ndarray, table: np.ndarray) -> None:
    """Fill `table` [tokens, columns] with each vector times each tap. BLAS must have one thread."""
    parts = -(-len(vectors) // _ROWS_AT_ONCE)
    for part in prange(parts):
        rows = slice(part * len(vectors) // parts, (part + 1) * len(vectors) // parts)
        np.dot(vectors[rows], taps.T, table[rows])


@parallel
def backpropagate(
    values: np.ndarray,
    rows: np.ndarray,
    vectors: np.ndarray,
    taps: np.ndarray,
    to_vectors: np.ndarray,
    to_taps: np.ndarray,
) -> None:
    """Add the gradients that follow from the table's, given as `values` at `rows` [columns, texts].

    The other four are [rows, runs, LANES]. Threads take whole runs, so no two write one place.
    """
    for run in prange(vectors.shape[1]):
        for column in range(len(values)):
            tap, to_tap = taps[column, run], to_taps[column, run]
            for text in range(values.shape[1]):
                value, row = values[column, text], np.uint32(rows[column, text])
                add_product(to_vectors[row, run], value, (tap,))
                add_product(to_tap, value, (vectors[row, run],))
