"""Tf-idf over several views, and the scorer that is one sparse matrix of weights on top of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mlclf.inference.quantization import Precision, narrowest, quantize_ragged
from mlclf.inference.scorers.base import Evidence, Scorer, text_of_each_term
from mlclf.kernels import linear
from mlclf.text.corpus import Corpus
from mlclf.text.vocabulary import Vocabulary

# How long each view's part of a text's vector is, before the whole is scaled to unit length.
_EMPHASIS = {"word_pairs": 0.5, "char_triples": 0.7, "subwords": 1.3}
_MOST_DENSE = 32_000_000  # weights
_MANY_TEXTS = 256  # fewer do not repay making the weights dense


class Tfidf:
    """Texts as unit vectors of sublinear tf-idf, with a last column that is always 1."""

    def __init__(self, vocabularies: Sequence[Vocabulary], idf: np.ndarray) -> None:
        self.vocabularies = vocabularies
        self.idf = idf.astype(np.float32)

    def only(self, kept: np.ndarray) -> "Tfidf":
        """With the terms that are true here, and only the views that still have some."""
        by_view = np.split(kept, np.cumsum([len(v) for v in self.vocabularies])[:-1])
        vocabularies = [v.only(own) for v, own in zip(self.vocabularies, by_view, strict=True)]
        return Tfidf(list(filter(len, vocabularies)) or vocabularies[:1], self.idf[kept])

    def blocks(self, corpus: Corpus) -> list[tuple[int, sparse.csr_array]]:
        """Each view's first column, and its part of the matrix."""
        lengths = np.array([_EMPHASIS.get(v.view, 1.0) for v in self.vocabularies])
        blocks, first = [], 0
        for vocabulary, length in zip(
            self.vocabularies, lengths / np.hypot.reduce(lengths), strict=True
        ):
            block = vocabulary.count(corpus)
            linear.weigh(block.data, block.indices, block.indptr, self.idf[first:], length)
            blocks.append((first, block))
            first += len(vocabulary)
        return blocks

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        constant = sparse.csr_array(np.ones((len(corpus), 1), np.float32))
        return sparse.hstack([*(block for _, block in self.blocks(corpus)), constant], format="csr")


class TfidfScorer(Scorer):
    """Its logits are its intercepts plus a text's tf-idf vector times its weights."""

    kind = "tfidf"

    @classmethod
    def of(
        cls, tfidf: Tfidf, weights: sparse.csr_array, precision: Precision, **extras: np.ndarray
    ) -> Self:
        """From weights [terms + 1, labels], whose last row is the intercepts."""
        by_term = weights[:-1]
        lengths = np.diff(by_term.indptr)
        values, scales = quantize_ragged(by_term.data, lengths, precision)
        half = tfidf.idf.astype(np.float16)
        arrays = {
            "idf": half if np.array_equal(half, tfidf.idf) else tfidf.idf,
            "weights": values,
            "scales": scales,
            "labels": narrowest(by_term.indices),
            "lengths": narrowest(lengths),
            "intercepts": weights[-1:].toarray()[0],
        }
        return cls({}, tfidf.vocabularies, arrays | extras)

    @cached_property
    def tfidf(self) -> Tfidf:
        return Tfidf(self.vocabularies, self.arrays["idf"])

    @cached_property
    def weights(self) -> sparse.csr_array:
        """[terms, labels]"""
        arrays, lengths = self.arrays, self.arrays["lengths"].astype(np.int32)
        values = arrays["weights"] * arrays["scales"].astype(np.float32).repeat(lengths)
        offsets = np.concatenate([[0], lengths.cumsum()], dtype=np.int32)
        shape = sum(map(len, self.vocabularies)), len(arrays["intercepts"])
        weights = sparse.csr_array((values, arrays["labels"].astype(np.int32), offsets), shape)
        weights.check_format()  # the kernel trusts these indices
        return weights

    @cached_property
    def _dense(self) -> np.ndarray | None:
        """Dense rows are added several times faster, unless nearly all of them is zeros."""
        worth_it = np.prod(self.weights.shape) <= min(16 * self.weights.nnz, _MOST_DENSE)
        return self.weights.toarray() if worth_it else None

    def logits(self, corpus: Corpus) -> np.ndarray:
        logits, weights = np.tile(self.arrays["intercepts"], (len(corpus), 1)), self.weights
        dense = self._dense if len(corpus) >= _MANY_TEXTS else None
        for first, x in self.tfidf.blocks(corpus):
            if dense is not None:
                logits += x @ dense[first : first + x.shape[1]]
            else:
                rows = weights.data, weights.indices, weights.indptr[first:]
                linear.multiply(x.data, x.indices, x.indptr, *rows, logits)
        return logits

    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """A term's tf-idf times its weight, shared among the places where the text has it."""
        by_view = {}
        for vocabulary, (first, block) in zip(
            self.vocabularies, self.tfidf.blocks(corpus), strict=True
        ):
            ids, offsets = vocabulary.encode(corpus)
            weights = by_view[vocabulary.view] = np.zeros(len(ids))
            if len(known := np.flatnonzero(ids)):
                texts, terms = text_of_each_term(offsets)[known], ids[known] - 1
                each = _cells(block, texts, terms) / _cells(vocabulary.count(corpus), texts, terms)
                weights[known] = each * self.weights[first + terms, labels[texts]]
        return Evidence("contributions", by_view)


def _cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix.sort_indices()  # or each look-up would scan its whole row
    return matrix[rows, columns]
