"""Tf-idf over several views, and the scorer that is one sparse matrix of weights on top of it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from mlclf.inference.column_terms import ARRAYS, Column
from mlclf.inference.quantization import Precision, Quantized, narrowest, quantize_ragged
from mlclf.inference.scorers.base import Evidence, Scorer, text_of_each_term
from mlclf.kernels import linear
from mlclf.kernels.instructions import LANES
from mlclf.text.corpus import PART, Corpus
from mlclf.text.vocabulary import Vocabulary

# How long each view's part of a text's vector is, before the whole is scaled to unit length.
_EMPHASIS = {"word_pairs": 0.5, "char_triples": 0.7, "subwords": 1.3}
_PART_LENGTH, _COLUMN_LENGTH = 0.5, 0.5  # a title's and a column's, beside that unit length
_MOST_DENSE = 32_000_000  # weights
_MANY_TEXTS = 128  # fewer do not repay making the weights dense


class Tfidf:
    """Texts as unit vectors of sublinear tf-idf, then any feature columns, then a constant 1."""

    def __init__(
        self, vocabularies: Sequence[Vocabulary], idf: np.ndarray, columns: Sequence[Column] = ()
    ) -> None:
        self.vocabularies = vocabularies
        self.idf = idf.astype(np.float32)
        self.columns = columns

    def only(self, kept: np.ndarray) -> "Tfidf":
        """With the terms that are true here, and only the views that still have some.

        The feature columns stay whole.
        """
        *by_view, _ = np.split(kept, np.cumsum([len(v) for v in self.vocabularies], dtype=int))
        vocabularies = [v.only(own) for v, own in zip(self.vocabularies, by_view, strict=True)]
        idf = self.idf[kept[: len(self.idf)]]
        return Tfidf(list(filter(len, vocabularies)) or vocabularies[:1], idf, self.columns)

    def blocks(self, corpus: Corpus) -> list[tuple[int, sparse.csr_array]]:
        """Where each view and then each feature column starts, and its part of the matrix."""
        blocks, first = [], 0
        for vocabulary, length in zip(self.vocabularies, self._lengths, strict=True):
            blocks.append((first, self._weighed(vocabulary, corpus, self.idf[first:], length)))
            first += len(vocabulary)
        for column in self.columns:
            blocks.append((first, column.encode(corpus.texts) * np.float32(_COLUMN_LENGTH)))
            first += len(column)
        return blocks

    def transform(self, corpus: Corpus) -> sparse.csr_array:
        constant = sparse.csr_array(np.ones((len(corpus), 1), np.float32))
        return sparse.hstack([*(block for _, block in self.blocks(corpus)), constant], format="csr")

    def of_names(self, names: Corpus) -> sparse.csr_array:
        """Labels' names have terms, but no columns and no constant."""
        x = self.transform(names)
        x.data[x.indices >= len(self.idf)] = 0
        return x

    def places_in(self, other: "Tfidf") -> np.ndarray:
        """Where its terms are in one that only adds terms to each block, and blocks at the end."""
        own, wider = ([*map(len, t.vocabularies), *map(len, t.columns)] for t in (self, other))
        firsts = np.cumsum([0, *wider])
        return np.concatenate([first + np.arange(n) for first, n in zip(firsts, own, strict=False)])

    def _weighed(
        self, vocabulary: Vocabulary, corpus: Corpus, idf: np.ndarray, length: float
    ) -> sparse.csr_array:
        block = vocabulary.count(corpus)
        linear.weigh(block.data, block.indices, block.indptr, idf, length)
        return block

    @cached_property
    def _lengths(self) -> np.ndarray:
        views = [vocabulary.view.rpartition(PART) for vocabulary in self.vocabularies]
        parts = np.array([part for part, _, _ in views], str)
        lengths = np.array([_EMPHASIS.get(view, 1.0) for _, _, view in views])
        for part in set(parts):
            own = parts == part
            lengths[own] /= np.hypot.reduce(lengths[own]) / (_PART_LENGTH if part else 1)
        return lengths


class TfidfScorer(Scorer):
    """Its logits are its intercepts plus a text's tf-idf vector times its weights."""

    kind = "tfidf"
    vectorizer = Tfidf

    @classmethod
    def of(
        cls, tfidf: Tfidf, weights: sparse.csr_array, precision: Precision, **extras: np.ndarray
    ) -> Self:
        """From weights [terms + 1, labels], whose last row is the intercepts."""
        by_term = weights[:-1].sorted_indices()  # the kernel takes a full row to be in order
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
        for index, column in enumerate(tfidf.columns):
            arrays |= {f"column/{index}/{name}": getattr(column, name) for name in ARRAYS}
        config = {"columns": [column.name for column in tfidf.columns]} if tfidf.columns else {}
        return cls(config, tfidf.vocabularies, arrays | extras)

    @cached_property
    def tfidf(self) -> Tfidf:
        columns = [
            Column(name, *(self.arrays[f"column/{index}/{part}"] for part in ARRAYS))
            for index, name in enumerate(self.config.get("columns", ()))
        ]
        return self.vectorizer(self.vocabularies, self.arrays["idf"], columns)

    @cached_property
    def weights(self) -> sparse.csr_array:
        """[terms, labels]"""
        arrays, lengths = self.arrays, self.arrays["lengths"].astype(np.int32)
        values = arrays["weights"] * arrays["scales"].astype(np.float32).repeat(lengths)
        offsets = np.concatenate([[0], lengths.cumsum()], dtype=np.int32)
        terms = sum(map(len, self.vocabularies)) + sum(map(len, self.tfidf.columns))
        shape = terms, len(arrays["intercepts"])
        weights = sparse.csr_array((values, arrays["labels"].astype(np.int32), offsets), shape)
        weights.check_format()  # the kernel trusts these indices
        return weights

    @cached_property
    def _dense(self) -> Quantized | None:
        """Dense rows are added several times faster, unless nearly all of them is zeros."""
        weights, values = self.weights, self.arrays["weights"]
        shape = weights.shape[0], -(-weights.shape[1] // LANES) * LANES
        if math.prod(weights.shape) > min(16 * weights.nnz, _MOST_DENSE):
            return None
        values = values if values.dtype == np.int8 else values.astype(np.float32)
        dense = sparse.csr_array((values, weights.indices, weights.indptr), shape).toarray()
        return Quantized(dense, self.arrays["scales"].astype(np.float32))

    def warm_up(self) -> None:
        _ = self._dense

    def logits(self, corpus: Corpus) -> np.ndarray:
        dense = self._dense if len(corpus) >= _MANY_TEXTS else None
        weights, labels = self.weights, self.weights.shape[1]
        logits = np.zeros((len(corpus), dense.values.shape[1] if dense else labels), np.float32)
        logits[:, :labels] = self.arrays["intercepts"]
        for first, x in self.tfidf.blocks(corpus):
            if dense:
                rows = dense.values[first:], dense.scales[first:]
                linear.multiply_dense(x.data, x.indices, x.indptr, *rows, logits)
            else:
                entries = weights.data, weights.indices, weights.indptr[first:]
                linear.multiply(x.data, x.indices, x.indptr, *entries, logits)
        return np.ascontiguousarray(logits[:, :labels])

    def evidence(self, corpus: Corpus, labels: np.ndarray) -> Evidence:
        """A term's tf-idf times its weight, shared among the places where the text has it."""
        by_view = {}
        for vocabulary, (first, block) in zip(
            self.vocabularies, self.tfidf.blocks(corpus), strict=False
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
