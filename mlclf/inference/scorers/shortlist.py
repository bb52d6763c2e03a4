"""Tf-idf weights for very many labels. An index shortlists a few, and only those are scored."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mlclf.inference.quantization import Precision
from mlclf.inference.scorers.base import Shortlists
from mlclf.inference.scorers.tfidf import Tfidf, TfidfScorer
from mlclf.inference.shortlists import UNLISTED, spread
from mlclf.kernels import shortlists
from mlclf.text.corpus import Corpus

_INDEX = "index/"


class ShortlistScorer(TfidfScorer):
    """Its evidence is that of the weights, also for a label that the index passed over."""

    kind = "shortlist"

    @classmethod
    def behind(
        cls, index: sparse.csr_array, tfidf: Tfidf, weights: sparse.csr_array, precision: Precision
    ) -> Self:
        """Both are [terms + 1, labels]. The index's last row has the labels that fill a list up."""
        stored = TfidfScorer.of(tfidf, index, precision).arrays
        own = ("weights", "scales", "labels", "lengths", "intercepts")
        return cls.of(tfidf, weights, precision, **{_INDEX + name: stored[name] for name in own})

    @cached_property
    def index(self) -> sparse.csr_array:
        own = {n.removeprefix(_INDEX): a for n, a in self.arrays.items() if n.startswith(_INDEX)}
        stored = TfidfScorer(self.config, self.vocabularies, self.arrays | own)
        index = sparse.vstack([stored.weights, sparse.csr_array(own["intercepts"][None])], "csr")
        if index.shape[1] != self.weights.shape[1] or not list_length(index):
            raise ValueError("its index does not match its weights")
        return index

    @property
    def listed(self) -> int:
        return list_length(self.index)

    def shortlists(self, corpus: Corpus) -> Shortlists:
        x = self.tfidf.transform(corpus)
        columns = np.sort(best_products(x, self.index, self.listed)[0], axis=1)
        return Shortlists(columns, self._margins(x, columns))

    def warm_up(self) -> None:
        """Its weights stay sparse."""

    def logits_at(self, corpus: Corpus, columns: np.ndarray) -> np.ndarray:
        return self._margins(self.tfidf.transform(corpus), columns.astype(np.int32))

    def logits(self, corpus: Corpus) -> np.ndarray:
        columns, logits = self.shortlists(corpus)
        return spread(logits, columns, self._labels, float(UNLISTED))

    def _margins(self, x: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
        margins = self.arrays["intercepts"][columns]
        shortlists.add_margins(parts(x), parts(self.weights), self._labels, columns, margins)
        return margins

    @property
    def _labels(self) -> int:
        return len(self.arrays["intercepts"])


def list_length(index: sparse.csr_array) -> int:
    return int(index.indptr[-1] - index.indptr[-2])


def best_products(
    left: sparse.csr_array, right: sparse.csr_array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the sizes of each row's largest products, largest first."""
    shape = left.shape[0], count
    columns, sizes = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    shortlists.best_products(parts(left), parts(right), right.shape[1], columns, sizes)
    return columns, sizes


def parts(matrix: sparse.csr_array) -> shortlists.Sparse:
    """In the types that the kernels are compiled for."""
    values, columns = np.asarray(matrix.data, np.float32), np.asarray(matrix.indices, np.int32)
    return values, columns, np.asarray(matrix.indptr, np.int32)
