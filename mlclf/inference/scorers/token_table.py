"""Text-CNNM's token vectors times its kernel taps. A row is made when first needed, and then kept.

No sum in a row is rounded, so it is the same whichever others are made with it. Reading the rows
is most of the work of prediction, so those of an 8-bit network are kept in 16 bits.
"""

import math
import threading

import numpy as np

from mlclf.inference.quantization import Quantized

TABLE_BYTES = 512 << 20  # above this, tokens are projected batch by batch
_WARM_BYTES = 128 << 20
_ROWS_AT_ONCE = 256  # their floats then stay in the processor's cache
_CACHE_LINE = 64


class TokenTable:
    def __init__(self, vectors: Quantized, taps: np.ndarray, keeps_rows: bool) -> None:
        """From [networks, ids, dim] and [networks, columns, dim]."""
        self._vectors, small = vectors.values, vectors.values.dtype == np.int8
        self._taps = taps.astype(np.float32 if small else np.float64)
        self._scales = vectors.scales.astype(np.float32)
        self._type = np.dtype(np.int16 if small else np.float32)
        self.step = np.float32(self._largest() / 32_000 if small else 1)  # of the table's values
        self._scales /= self.step
        networks, known, _ = self._vectors.shape
        self._row_bytes = networks * taps.shape[1] * self._type.itemsize
        # Pages that are never written cost no memory.
        fits = keeps_rows and known * self._row_bytes <= TABLE_BYTES
        self._kept = self._empty(known) if fits else None
        self._rows, self._filled = np.full(known, -1, np.int32), 0
        self._filling = threading.Lock()

    def of(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A table [networks, rows, columns] that has these tokens, and each one's row in it."""
        if self._kept is None:
            distinct, places = np.unique(ids, return_inverse=True)
            return self._project(distinct, self._empty(len(distinct))), places.astype(np.int32)
        if (rows := self._rows.take(ids)).min(initial=0) < 0:
            self._add(self._kept, ids[rows < 0])
            rows = self._rows.take(ids)
        return self._kept, rows

    def warm_up(self) -> None:
        """Make the rows of the commonest tokens."""
        if self._kept is not None:
            self._add(self._kept, np.arange(min(len(self._rows), _WARM_BYTES // self._row_bytes)))

    def _add(self, table: np.ndarray, ids: np.ndarray) -> None:
        met = np.zeros(len(self._rows), bool)
        met[ids] = True
        with self._filling:
            new = np.flatnonzero(met & (self._rows < 0))
            first, stop = self._filled, self._filled + len(new)
            self._project(new, table[:, first:stop])
            self._filled = stop
            self._rows[new] = np.arange(first, stop)

    def _project(self, ids: np.ndarray, table: np.ndarray) -> np.ndarray:
        for first in range(0, len(ids), _ROWS_AT_ONCE):
            some = ids[(rows := slice(first, first + _ROWS_AT_ONCE))]
            values = self._vectors[:, some].astype(self._taps.dtype) @ self._taps.mT
            values *= self._scales[:, some]
            table[:, rows] = np.rint(values, out=values) if self._type == np.int16 else values
        return table

    def _largest(self) -> float:
        """No value is larger than the longest vector times the longest tap."""
        squares = np.einsum("nid,nid->ni", self._vectors, self._vectors, dtype=np.int32)
        longest = (np.sqrt(squares) * self._scales[..., 0]).max()
        return max(longest * np.linalg.norm(self._taps, axis=2).max(), 1e-9)

    def _empty(self, rows: int) -> np.ndarray:
        """It starts on a cache line, as NumPy's own arrays do not."""
        shape = len(self._taps), rows, self._taps.shape[1]
        room = np.empty(math.prod(shape) * self._type.itemsize + _CACHE_LINE, np.uint8)
        skipped = -room.ctypes.data % _CACHE_LINE
        return room[skipped : skipped - _CACHE_LINE].view(self._type).reshape(shape)


def on_a_grid(taps: np.ndarray) -> np.ndarray:
    """Each as few enough steps of a power of two for float32 to hold any product with 8 bits."""
    sizes = np.abs(taps)
    finest = np.maximum(sizes.sum(axis=2) / 2**16, sizes.max(axis=2) / 2**11).clip(2**-24)
    steps = np.exp2(np.ceil(np.log2(finest)))[..., None]
    return np.round(taps / steps) * steps
