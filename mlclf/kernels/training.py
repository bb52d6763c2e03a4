"""The heavy parts of one Text-CNNM's training step. Rows are padded to whole runs of `LANES`."""

import numpy as np

from mlclf.kernels.compiler import parallel, serial
from mlclf.kernels.instructions import LANES, LINE, load, prange, prefetch, spread, store

_ROWS_AT_ONCE = 256
_AHEAD = 4  # rows that are fetched before their turn
_PARTS = 8  # of a product's rows, for threads to share

Sparse = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # CSR: values, their places, and the rows' bounds


@parallel
def take(weights: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """These rows and columns, then zeros."""
    taken = np.empty((len(rows), -(-len(columns) // LANES) * LANES), np.float32)
    width = weights.shape[1]
    for index in prange(len(rows)):
        for column in range(0, width, LINE):
            prefetch(weights, rows[min(index + _AHEAD, len(rows) - 1)] * width + column)
        source, target = weights[rows[index]], taken[index]
        store(target, len(target) - LANES, spread(0))
        for place in range(len(columns)):
            target[place] = source[columns[place]]
    return taken


@parallel
def put(taken: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """Wider rows with the values of `taken` at these columns, and zeros between."""
    whole = np.empty((len(taken), width), np.float32)
    for row in prange(len(taken)):
        source, target = taken[row], whole[row]
        for column in range(len(target)):
            target[column] = 0
        for place in range(len(columns)):
            target[columns[place]] = source[place]
    return whole


@parallel
def project(vectors: np.ndarray, taps: np.ndarray, table: np.ndarray) -> None:
    """Fill `table` [tokens, columns] with each vector times each tap. BLAS must have one thread."""
    parts = -(-len(vectors) // _ROWS_AT_ONCE)
    for part in prange(parts):
        rows = slice(part * len(vectors) // parts, (part + 1) * len(vectors) // parts)
        np.dot(vectors[rows], taps.T, table[rows])


@serial
def activate(
    maxima: np.ndarray,
    bias: np.ndarray,
    kept: np.ndarray,
    stretch: float,
    slope: float,
    share: float,
) -> tuple[np.ndarray, np.ndarray]:
    """All the features, from the maxima of the kept ones; and each one's slope in its input.

    `stretch` makes up for the dropped columns, and `share` for the dropped filters.
    """
    features = np.zeros((len(maxima), len(bias)), np.float32)
    gains, above, below = np.zeros_like(features), np.float32(share), np.float32(share * slope)
    for text in range(len(maxima)):
        for index in range(len(kept)):
            feature = np.uint64(kept[index])
            value = maxima[text, index] * np.float32(stretch) + bias[feature]
            gain = below + np.float32(value > 0) * (above - below)
            features[text, feature], gains[text, feature] = value * gain, gain
    return features, gains


@serial
def table_gradient(
    gradient: np.ndarray,
    winners: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    sizes: np.ndarray,
) -> Sparse:
    """From that of the maxima [texts, kernels, filters], the table's gradient by column.

    Only winning windows get a gradient, so each text pulls on at most one row of each column.
    """
    texts, kernels, filters = gradient.shape
    values = np.empty(sizes.sum() * filters * texts, np.float32)
    rows, ends = np.empty(len(values), np.uint32), np.zeros(sizes.sum() * filters + 1, np.int64)
    column = 0
    for kernel in range(kernels):
        pulls, starts = gradient[:, kernel].T.copy(), winners[:, kernel].T.copy()
        for tap in range(sizes[kernel]):
            for f in range(filters):
                size = np.uint64(ends[column])
                for text in range(texts):
                    position = np.uint64(offsets[text] + starts[f, text] + tap)
                    if position < np.uint64(offsets[text + 1]):
                        values[size], rows[size] = pulls[f, text], tokens[position]
                        size += np.uint64(1)
                column += 1
                ends[column] = size
    return values[: ends[-1]], rows[: ends[-1]], ends


@serial
def transpose(values: np.ndarray, places: np.ndarray, ends: np.ndarray, width: int) -> Sparse:
    counts = np.zeros(width + 2, np.uint64)
    for place in places:
        counts[place + 2] += np.uint64(1)
    fronts = counts.cumsum()[:-1]  # each moves from where its row starts to where it ends
    moved, owners = np.empty_like(values), np.empty_like(places)
    for row in range(len(ends) - 1):
        for entry in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            after = np.uint64(places[entry] + 1)
            target = fronts[after]
            moved[target], owners[target] = values[entry], row
            fronts[after] = target + np.uint64(1)
    return moved, owners, fronts.astype(np.int64)


@parallel
def multiply(
    values: np.ndarray, places: np.ndarray, ends: np.ndarray, dense: np.ndarray
) -> np.ndarray:
    """A sparse matrix times a dense one, a run of columns at a time so that it stays in cache."""
    rows, width = len(ends) - 1, dense.shape[1]
    # Each run is copied out in whole cache lines, end to end.
    room = np.empty(dense.size + LINE, np.float32)
    runs = room[LINE - np.int64(room.ctypes.data) // 4 % LINE :]
    for run in prange(width // LANES):
        for row in range(len(dense)):
            store(runs, (run * len(dense) + row) * LANES, load(dense, row * width + run * LANES))
    product = np.empty((rows, width), np.float32)
    for job in prange(width // LANES * _PARTS):
        run, part = job // _PARTS, job % _PARTS
        first = run * len(dense) * LANES
        for row in range(part * rows // _PARTS, (part + 1) * rows // _PARTS):
            total = spread(0)
            for entry in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
                total = total + spread(values[entry]) * load(runs, first + places[entry] * LANES)
            store(product, row * width + run * LANES, total)
    return product
