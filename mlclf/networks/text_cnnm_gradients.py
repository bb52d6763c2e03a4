"""Text-CNNM's gradients on the CPU, worked out by hand.

A step is a millisecond or two of arithmetic, and autograd's bookkeeping would cost as much again.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlclf.kernels import training, windows
from mlclf.kernels.instructions import LANES
from mlclf.networks.text_cnnm import TextCNNM, count_kept

Slopes = Callable[[np.ndarray], np.ndarray]  # from logits to the loss's gradient in them


class Gradient(NamedTuple):
    values: np.ndarray
    rows: np.ndarray | None = None  # of the parameter, if it touches only some


class Gradients:
    """Gives those of a batch, by the parameters' names. They are good until its next call."""

    def __init__(self, network: TextCNNM, random: np.random.Generator) -> None:
        self._network, self._random = network, random
        self._weights = {name: own.detach().numpy() for name, own in network.named_parameters()}
        self._vectors = self._weights.pop("vectors.0.weight")
        self._dense = {name: np.empty_like(weights) for name, weights in self._weights.items()}
        self._sizes = np.array(network.settings.kernel_sizes)
        self._table = np.empty(0, np.float32)  # reused, since fresh memory costs page faults

    def __call__(
        self, distinct: np.ndarray, tokens: np.ndarray, offsets: np.ndarray, slopes: Slopes
    ) -> dict[str, Gradient]:
        shape = self._network.shape
        rows = distinct + shape.vocabularies[0] * np.arange(shape.population)[:, None]
        to_vectors = np.zeros((*rows.shape, shape.dim), np.float32)
        for network in range(shape.population):
            self._find(network, rows[network], tokens, offsets, slopes, to_vectors[network])
        sparse = Gradient(to_vectors.reshape(-1, shape.dim), rows.ravel())
        return {name: Gradient(own) for name, own in self._dense.items()} | {
            "vectors.0.weight": sparse
        }

    def _find(
        self,
        network: int,
        rows: np.ndarray,
        tokens: np.ndarray,
        offsets: np.ndarray,
        slopes: Slopes,
        to_vectors: np.ndarray,
    ) -> None:
        """Of one network. What dropout drops is never computed, as in its `forward`."""
        own, dim = self._network.settings, self._network.shape.dim
        weights, gradients = (
            {n: a[network] for n, a in d.items()} for d in (self._weights, self._dense)
        )
        filters = self._kept(own.filters, self._network.dropouts[network])
        columns = self._kept(dim, own.vector_dropout)
        tap_rows = (
            own.filters * np.arange(self._sizes.sum(), dtype=int)[:, None] + filters
        ).ravel()
        kept = (own.filters * np.arange(len(self._sizes))[:, None] + filters).ravel()

        vectors = training.take(self._vectors, rows, columns)  # [distinct, columns]
        taps = training.take(weights["taps"], tap_rows, columns)
        maxima, winners = windows.pool(
            self._project(vectors, taps), tokens, offsets, own.kernel_sizes, True
        )
        inputs = maxima[0] * (dim / len(columns)) + weights["bias"][:, kept]  # [texts, kept]
        gains = np.where(inputs > 0, np.float32(1), np.float32(own.slope))
        gains *= own.filters / len(filters)
        features = np.zeros((len(inputs), weights["bias"].size), np.float32)
        features[:, kept] = inputs * gains

        to_logits = slopes(features @ weights["head.weight"].T + weights["head.bias"])
        np.matmul(to_logits.T, features, out=gradients["head.weight"])
        gradients["head.bias"][:] = to_logits.sum(axis=0)
        to_inputs = (to_logits @ weights["head.weight"]).take(kept, axis=1) * gains
        gradients["bias"][:] = gradients["taps"][:] = 0
        gradients["bias"][:, kept] = to_inputs.sum(axis=0)
        if not len(tokens):
            return
        to_maxima = (to_inputs * (dim / len(columns))).reshape(winners.shape)
        values = np.empty((1, len(taps), len(inputs)), np.float32)
        places = np.empty(values.shape, np.int32)
        windows.table_gradient(to_maxima, winners, tokens, offsets, self._sizes, values, places)
        found = np.zeros_like(vectors), np.zeros_like(taps)
        in_runs = (array.reshape(len(array), -1, LANES) for array in (vectors, taps, *found))
        training.backpropagate(values[0], places[0], *in_runs)
        training.put(found[0], np.arange(len(rows)), columns, to_vectors)
        training.put(found[1], tap_rows, columns, gradients["taps"])

    def _kept(self, total: int, dropout: float) -> np.ndarray:
        return np.sort(self._random.permutation(total)[: count_kept(total, dropout)]).astype(
            np.uint32
        )

    def _project(self, vectors: np.ndarray, taps: np.ndarray) -> np.ndarray:
        if len(self._table) < (size := len(vectors) * len(taps)):
            self._table = np.empty(2 * size, np.float32)
        table = self._table[:size].reshape(1, len(vectors), len(taps))
        training.project(vectors, taps, table[0])
        return table
