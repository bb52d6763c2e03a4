"""Fitting a linear member's weights [terms + 1, labels] into a number of bytes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.inference.quantization import Precision

_TERM_BYTES = 4 + 2 + 2  # its key, its idf and the scale of its weights


class Budget(NamedTuple):
    size: float
    precision: Precision
    labels: int

    def holds(self, weights: sparse.csr_array) -> bool:
        return weights.nnz * self._each_weight + weights.shape[0] * self._each_term <= self.size

    def best_terms(self, weights: sparse.csr_array, x: sparse.csr_array, free: int) -> np.ndarray:
        """True for the terms of the most useful weights that fit. A term's first pays for it.

        Only the first `free` terms can go. The rest, of feature columns, are paid for beforehand.
        """
        entries, order = _by_use(weights, x)
        terms = entries.row[order]
        costs = np.full(len(order), self._each_weight)
        distinct, firsts = np.unique(terms, return_index=True)
        costs[firsts[distinct < free]] += self._each_term
        room = self.size - (entries.shape[0] - free) * self._each_term
        return np.bincount(terms[costs.cumsum() <= room], minlength=entries.shape[0]) > 0

    def best_weights(self, weights: sparse.csr_array, x: sparse.csr_array) -> sparse.csr_array:
        """The most useful that fit beside all of its terms, and the intercepts."""
        entries, order = _by_use(weights, x)
        room = max(self.size - entries.shape[0] * self._each_term, 0)
        kept = order[: int(room // self._each_weight)]
        cells = entries.data[kept], (entries.row[kept], entries.col[kept])
        return sparse.vstack([sparse.csr_array(cells, entries.shape), weights[-1:]], format="csr")

    @property
    def _each_weight(self) -> int:
        return self.precision // 8 + np.min_scalar_type(self.labels).itemsize

    @property
    def _each_term(self) -> int:
        idf = 2 if self.precision == 32 else 0
        return _TERM_BYTES + idf + np.min_scalar_type(self.labels).itemsize


def _by_use(weights: sparse.csr_array, x: sparse.csr_array) -> tuple[sparse.coo_array, np.ndarray]:
    """The terms' weights, and their order: by size, and by how much of the texts their term is."""
    entries, energy = weights[:-1].tocoo(), np.bincount(x.indices, x.data**2, x.shape[1])
    use = entries.data**2 * np.sqrt(energy[entries.row])
    return entries, np.argsort(-use, kind="stable")
