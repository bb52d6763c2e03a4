"""Text-CNNM without torch: a table of projected tokens, the compiled window maximum, and a head."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from mlclf.inference.quantization import Precision, quantize, rounded
from mlclf.inference.scorers.base import Arrays, Evidence, Scorer
from mlclf.kernels import windows
from mlclf.kernels.instructions import LANES
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

TABLE_BYTES = 512 << 20  # above this, tokens are projected batch by batch
_FEATURES_AT_ONCE = 1 << 22


class _Table:
    """Tokens times taps. A token is projected when it is first met, and then kept."""

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self.values = np.empty(shape, np.float32)  # pages that are never written cost no memory
        self._rows, self._filled = np.full(shape[1], -1, np.int32), 0
        self._filling = threading.Lock()

    def rows(
        self, ids: np.ndarray, project: Callable[[np.ndarray, np.ndarray], None]
    ) -> np.ndarray:
        if (rows := self._rows.take(ids)).min(initial=0) >= 0:
            return rows
        with self._filling:
            met = np.zeros(len(self._rows), bool)
            met[ids[rows < 0]] = True
            new = np.flatnonzero(met & (self._rows < 0))
            first, stop = self._filled, self._filled + len(new)
            project(new, self.values[:, first:stop])
            self._filled = stop
            self._rows[new] = np.arange(first, stop)
        return self._rows.take(ids)


class ConvolutionScorer(Scorer):
    """The mean logits of a population of networks, whose arrays are stacked on the first axis."""

    kind = "convolution"

    @classmethod
    def of(
        cls,
        kernel_sizes: Sequence[int],
        slope: float,
        vocabulary: Vocabulary,
        weights: Arrays,
        precision: Precision,
    ) -> Self:
        """From the `state_dict` of a `TextCNNM`."""
        networks, _, dim = weights["taps"].shape
        vectors, scales = quantize(
            weights["vectors.0.weight"].reshape(networks, -1, dim), precision
        )
        taps = _on_a_grid(weights["taps"]) if precision == 8 else weights["taps"]
        arrays = {
            "vectors": vectors,  # [networks, ids, dim]
            "scales": scales,
            "taps": rounded(taps, precision),  # [networks, columns, dim]
            "bias": weights["bias"],  # [networks, 1, features]
            "head": rounded(weights["head.weight"], precision),  # [networks, labels, features]
            "head_bias": weights["head.bias"],  # [networks, 1, labels]
        }
        return cls({"kernel_sizes": list(kernel_sizes), "slope": slope}, [vocabulary], arrays)

    @property
    def work(self) -> int:
        return math.prod(self.arrays["taps"].shape[:2])

    def logits(self, corpus: Corpus) -> np.ndarray:
        ids, offsets = self.vocabularies[0].encode(corpus)
        (table, rows), bias = self._project(ids), self.arrays["bias"]
        logits = np.empty((len(corpus), self._head.shape[1]), np.float32)
        step = 1 + _FEATURES_AT_ONCE // bias.size
        for first in range(0, len(corpus), step):
            features = self._pool(table, rows, offsets[first : first + step + 1])[0]
            features += bias
            np.maximum(features, self.config["slope"] * features, out=features)
            scored = features @ self._head.mT + self.arrays["head_bias"]
            logits[first : first + step] = scored.mean(axis=0)
        return logits

    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """A feature is its winning window's taps and bias, times the slope that they met.

        So each token of the window gets its own tap and an even share of the bias, and only the
        head's bias is left over.
        """
        ids, offsets = self.vocabularies[0].encode(corpus)
        table, rows = self._project(ids)
        maxima, winners = self._pool(table, rows, offsets, find_winners=True)
        slopes = np.where(maxima + self.arrays["bias"] >= 0, 1, self.config["slope"])
        pulls = (slopes * self._head[:, labels]).reshape(winners.shape)

        networks, _, kernels, filters = winners.shape
        biases = self.arrays["bias"].reshape(networks, kernels, filters)
        starts, lengths = offsets[:-1], np.diff(offsets)
        weights, column = np.zeros(len(ids)), 0
        for kernel, size in enumerate(self.config["kernel_sizes"]):
            for tap in range(size):
                # A text shorter than the kernel has no token under the later taps.
                texts = np.flatnonzero(lengths > tap)
                own, text, f = np.ix_(np.arange(networks), texts, np.arange(filters))
                places = starts[text] + winners[:, texts, kernel] + tap
                values = table[own, rows[places], column + f]
                values = values + biases[own, kernel, f] / np.minimum(lengths[text], size)
                values *= pulls[:, texts, kernel]
                weights += np.bincount(places.ravel(), values.ravel(), len(weights))
                column += filters
        return Evidence("contributions", {self.vocabularies[0].view: weights / networks})

    def _project(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A table [networks, rows, columns] of tokens times taps, and each token's row in it."""
        if (kept := self._table) is not None:
            return kept.values, kept.rows(ids, self._project_into)
        distinct, rows = np.unique(ids, return_inverse=True)
        table = np.empty((len(self._taps), len(distinct), self._taps.shape[1]), np.float32)
        self._project_into(distinct, table)
        return table, rows.astype(np.int32)

    def _project_into(self, ids: np.ndarray, table: np.ndarray) -> None:
        """No sum is rounded, so a token's row is the same whichever others are made with it."""
        np.matmul(self.arrays["vectors"][:, ids].astype(self._taps.dtype), self._taps.mT, out=table)
        table *= self.arrays["scales"][:, ids].astype(np.float32)

    def _pool(
        self, table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, find_winners: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        return windows.pool(table, rows, offsets, self.config["kernel_sizes"], find_winners)

    @cached_property
    def _table(self) -> _Table | None:
        networks, known, _ = self.arrays["vectors"].shape
        shape = networks, known, self._taps.shape[1]
        # The kernel has a table of few filters copied for each call, so that one is kept short.
        narrow = self._head.shape[2] < LANES * len(self.config["kernel_sizes"])
        return None if narrow or 4 * math.prod(shape) > TABLE_BYTES else _Table(shape)

    @cached_property
    def _taps(self) -> np.ndarray:
        taps, sizes = self.arrays["taps"], self.config["kernel_sizes"]
        if min(sizes) < 1 or taps.shape[1] * len(sizes) != sum(sizes) * self._head.shape[2]:
            raise ValueError(f"kernel_sizes {sizes} do not match the weights")  # the kernel trusts
        return taps.astype(np.float32 if self.arrays["vectors"].dtype == np.int8 else np.float64)

    @cached_property
    def _head(self) -> np.ndarray:
        return self.arrays["head"].astype(np.float32)


def _on_a_grid(taps: np.ndarray) -> np.ndarray:
    """Each as few enough steps of a power of two for float32 to hold any product with 8 bits."""
    sizes = np.abs(taps)
    finest = np.maximum(sizes.sum(axis=2) / 2**16, sizes.max(axis=2) / 2**11).clip(2**-24)
    steps = np.exp2(np.ceil(np.log2(finest)))[..., None]
    return np.round(taps / steps) * steps
