"""Texts and labels as Python callers give them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.dataset import Dataset
from mlclf.data.options import Layout
from mlclf.data.targets import Targets, read_targets
from mlclf.data.taxonomy import Taxonomy
from mlclf.errors import InputError

Texts = Iterable[str] | Dataset


class Examples(NamedTuple):
    texts: list[str]
    labels: Any  # in any form that `read_targets` takes
    row_weights: Any = None
    unlabelled: Sequence[str] = ()
    layout: Layout | None = None

    @classmethod
    def of(cls, texts: Any, labels: Any = None, row_weights: Any = None) -> "Examples":
        """From texts and their labels, or from a `Dataset` alone."""
        if isinstance(texts, Dataset):
            given = texts if labels is None else labels
            return cls(as_texts(texts), given, row_weights, texts.unlabelled, texts.layout)
        return cls(as_texts(texts), labels, row_weights)

    def targets(self, taxonomy: Taxonomy, keep_unseen: bool = False) -> Targets:
        """Under a known taxonomy. Other labels are dropped, or if told are kept after its own."""
        names, aliases = taxonomy.names, taxonomy.aliases
        rows, weights = len(self.texts), self.row_weights
        return taxonomy.complete(
            read_targets(self.labels, rows, names, keep_unseen, weights, aliases)
        )


def as_dataset(texts: Sequence[str], targets: Targets) -> Dataset:
    def names(matrix: sparse.csr_array) -> list[tuple[Any, ...]]:
        return [tuple(targets.classes[column] for column in row) for row in matrix.tolil().rows]

    weights = None if (targets.row_weights == 1).all() else targets.row_weights.tolist()
    return Dataset(list(texts), names(targets.truth), [], names(targets.unjudged), weights)


def as_texts(texts: Any) -> list[str]:
    """A list of strings, from any sequence of them, a table of one column, or a `Dataset`."""
    if isinstance(texts, Dataset):
        return texts.texts
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"Give a list of texts; got one {type(texts).__name__}.")
    if len(shape := list(getattr(texts, "shape", ()))) > 1:
        if shape[1] != 1:
            raise InputError(f"Give one column of texts; got {shape[1]}.")
        texts = np.asarray(texts)[:, 0]
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {row} is {text!r}, and not a string.")
    return texts
