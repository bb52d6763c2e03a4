"""Text-CNNM's gradients on the CPU, worked out by hand.

A step is a millisecond or two of arithmetic, and autograd's bookkeeping would cost as much again.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mlclf.kernels import training, windows
from mlclf.networks.text_cnnm import TextCNNM, count_kept

Slopes = Callable[[np.ndarray], np.ndarray]  # from logits to the loss's gradient in them


class Gradient(NamedTuple):
    values: np.ndarray
    rows: np.ndarray | None = None  # of the parameter, if it touches only some


class Gradients:
    """Gives those of a batch, by the parameters' names. They are good until its next call."""

    def __init__(self, network: TextCNNM, random: np.random.Generator) -> None:
        own, shape = network.settings, network.shape
        self._settings, self._shape, self._random = own, shape, random
        self._weights = {name: own.detach().numpy() for name, own in network.named_parameters()}
        self._vectors = self._weights.pop("vectors.0.weight")
        self._taps = self._weights.pop("taps").reshape(-1, shape.dim)
        self._dense = {name: np.empty_like(weights) for name, weights in self._weights.items()}
        self._sizes = np.array(own.kernel_sizes)
        self._filters_kept = count_kept(own.filters, network.dropouts)
        self._columns_kept = int(count_kept(shape.dim, own.vector_dropout))
        # Where each block of filters starts among a network's taps, and among its features.
        self._tap_blocks = own.filters * np.arange(sum(own.kernel_sizes))[:, None]
        self._feature_blocks = self._tap_blocks[: len(self._sizes)]
        self._table = np.empty(0, np.float32)  # reused, since fresh memory costs page faults

    def __call__(
        self, distinct: np.ndarray, tokens: np.ndarray, offsets: np.ndarray, slopes: Slopes
    ) -> dict[str, Gradient]:
        by_network = [
            self._find(network, distinct, tokens, offsets, slopes)
            for network in range(self._shape.population)
        ]
        vectors, taps = map(_joined, zip(*by_network, strict=True))
        dense = {name: Gradient(own) for name, own in self._dense.items()}
        return dense | {"vectors.0.weight": vectors, "taps": taps}

    def _find(
        self,
        network: int,
        distinct: np.ndarray,
        tokens: np.ndarray,
        offsets: np.ndarray,
        slopes: Slopes,
    ) -> tuple[Gradient, Gradient]:
        """Of one network's vectors and taps. What dropout drops is never computed."""
        own, dim = self._settings, self._shape.dim
        filters = self._kept(own.filters, self._filters_kept[network])
        columns = self._kept(dim, self._columns_kept)
        rows = distinct + network * self._shape.vocabularies[0]
        tap_rows = (self._tap_blocks + filters).ravel()
        tap_rows += network * len(self._tap_blocks) * own.filters

        vectors = training.take(self._vectors, rows, columns)  # [distinct, columns]
        taps = training.take(self._taps, tap_rows, columns)
        table = self._project(vectors, taps)
        maxima, winners = windows.pool(table, tokens, offsets, own.kernel_sizes, True)
        to_maxima = self._through_head(network, maxima[0], filters, slopes)
        by_column = training.table_gradient(
            to_maxima.reshape(winners.shape[1:]), winners[0], tokens, offsets, self._sizes
        )
        to_taps = training.multiply(*by_column, vectors)
        to_vectors = training.multiply(*training.transpose(*by_column, len(rows)), taps)
        return (
            Gradient(training.put(to_vectors, columns, dim), rows),
            Gradient(training.put(to_taps, columns, dim), tap_rows),
        )

    def _through_head(
        self, network: int, maxima: np.ndarray, filters: np.ndarray, slopes: Slopes
    ) -> np.ndarray:
        """From the kept filters' maxima to the loss and back. It fills in the dense gradients."""
        weights, gradients = (
            {n: a[network] for n, a in d.items()} for d in (self._weights, self._dense)
        )
        own, kept = self._settings, (self._feature_blocks + filters).ravel()
        stretch, share = self._shape.dim / self._columns_kept, own.filters / len(filters)
        features, gains = training.activate(
            maxima, weights["bias"][0], kept, stretch, own.slope, share
        )
        to_logits = slopes(features @ weights["head.weight"].T + weights["head.bias"])
        np.matmul(to_logits.T, features, out=gradients["head.weight"])
        to_logits.sum(axis=0, out=gradients["head.bias"][0])
        to_inputs = to_logits @ weights["head.weight"] * gains
        to_inputs.sum(axis=0, out=gradients["bias"][0])
        return to_inputs.take(kept, axis=1) * np.float32(stretch)

    def _kept(self, total: int, count: int) -> np.ndarray:
        return np.sort(self._random.permutation(total)[:count]).astype(np.uint32)

    def _project(self, vectors: np.ndarray, taps: np.ndarray) -> np.ndarray:
        if len(self._table) < (size := len(vectors) * len(taps)):
            self._table = np.empty(2 * size, np.float32)
        table = self._table[:size].reshape(1, len(vectors), len(taps))
        training.project(vectors, taps, table[0])
        return table


def _joined(parts: Sequence[Gradient]) -> Gradient:
    return Gradient(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]
