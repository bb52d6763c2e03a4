"""The loss that networks minimise: softmax if labels exclude each other, else sigmoids."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse, special
from torch import Tensor
from torch.nn import functional

from mlclf.data.targets import Targets


class Loss(NamedTuple):
    """Of one batch. Each cell's weight is already divided by the number of texts."""

    values: np.ndarray  # [texts, labels]
    weights: np.ndarray  # [texts, labels or 1]
    exclusive: bool

    @classmethod
    def of(
        cls, targets: Targets, texts: np.ndarray, exclusive: bool, positive_weight: float = 1.0
    ) -> "Loss":
        values, weights = _dense_rows(targets.values, texts), targets.row_weights[texts, None]
        if targets.unjudged.nnz:
            weights = weights * ~_dense_rows(targets.unjudged, texts)
        if not exclusive:
            weights = weights * (1 + (positive_weight - 1) * values)
        return cls(values, weights / len(texts), exclusive)

    def take(self, rows: np.ndarray) -> "Loss":
        return Loss(self.values[rows], self.weights[rows], self.exclusive)

    def __call__(self, logits: Tensor) -> Tensor:
        """[networks, texts, labels] -> [networks]"""
        values, weights = (torch.from_numpy(own).to(logits.device) for own in self[:2])
        if self.exclusive:
            return -(logits.log_softmax(dim=-1) * (values * weights)).sum(dim=(1, 2))
        return functional.binary_cross_entropy_with_logits(
            logits, values.expand_as(logits), weights, reduction="none"
        ).sum(dim=(1, 2))

    def slopes(self, logits: np.ndarray) -> np.ndarray:
        """Its gradient in one network's logits, for a network that needs no autograd."""
        if self.exclusive:
            wanted = self.values * self.weights
            return special.softmax(logits, axis=1) * wanted.sum(axis=1, keepdims=True) - wanted
        # The floor keeps Adam's squares clear of subnormal numbers, which are slow.
        return (1 / (1 + np.exp(-logits.clip(-30))) - self.values) * self.weights


def _dense_rows(matrix: sparse.csr_array, texts: np.ndarray) -> np.ndarray:
    """It is several times faster than slicing the matrix."""
    starts, lengths = matrix.indptr[texts], matrix.indptr[texts + 1] - matrix.indptr[texts]
    entries = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
    rows = np.zeros((len(texts), matrix.shape[1]), matrix.dtype)
    rows[np.arange(len(texts)).repeat(lengths), matrix.indices[entries]] = matrix.data[entries]
    return rows
