"""Text-CNNM without torch: a table of projected tokens, the compiled window maximum, and a head."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from mlclf.inference.quantization import Precision, Quantized, quantize, rounded
from mlclf.inference.scorers.base import Arrays, Evidence, Scorer
from mlclf.inference.scorers.token_table import TokenTable, on_a_grid
from mlclf.kernels import windows
from mlclf.kernels.instructions import LANES
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

_FEATURES_AT_ONCE = 1 << 18  # they then stay in the processor's cache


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
        taps = on_a_grid(weights["taps"]) if precision == 8 else weights["taps"]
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
        (table, rows), bias = self._table.of(ids), self.arrays["bias"]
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
        table, rows = self._table.of(ids)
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
                values = table[own, rows[places], column + f] * self._table.step
                values = values + biases[own, kernel, f] / np.minimum(lengths[text], size)
                values *= pulls[:, texts, kernel]
                weights += np.bincount(places.ravel(), values.ravel(), len(weights))
                column += filters
        return Evidence("contributions", {self.vocabularies[0].view: weights / networks})

    def warm_up(self) -> None:
        self._table.warm_up()

    def _pool(
        self, table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, find_winners: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        sizes = self.config["kernel_sizes"]
        maxima, winners = windows.pool(table, rows, offsets, sizes, find_winners)
        maxima *= self._table.step
        return maxima, winners

    @cached_property
    def _table(self) -> TokenTable:
        taps, sizes = self.arrays["taps"], self.config["kernel_sizes"]
        features = self._head.shape[2]
        if min(sizes) < 1 or taps.shape[1] * len(sizes) != sum(sizes) * features:
            raise ValueError(f"kernel_sizes {sizes} do not match the weights")  # the kernel trusts
        vectors = Quantized(self.arrays["vectors"], self.arrays["scales"])
        # The kernel copies a table of few filters for each call, so that one is kept short.
        return TokenTable(vectors, taps, keeps_rows=features >= LANES * len(sizes))

    @cached_property
    def _head(self) -> np.ndarray:
        return self.arrays["head"].astype(np.float32)
