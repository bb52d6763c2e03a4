"""The student's linear part: an SVM on pieces and on pairs of them, with few labels a term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlclf.data.targets import Targets
from mlclf.export.tokenizer import PAD
from mlclf.fitting.members.svm import fit_svms
from mlclf.fitting.stages import SvmSettings
from mlclf.kernels import hashing
from mlclf.text.vocabulary import Packed, safe_keys

PAIR_MULTIPLIER = 0x9E3779B1  # a pair's key is its first id times this, plus its second
_MOST_PAIRS = 100_000
_SLOTS_A_PAIR = 16  # so one unknown pair in 16 at most is taken for a known one
_PAIR_EMPHASIS = 0.6
_MIN_COUNT = 2


@dataclass(frozen=True)
class Terms:
    """Pieces, or pairs. A key's slot is its low bits, and a text's term is found by its slot."""

    order: int  # 1 or 2
    size: int  # of the table of slots: a power of two
    slots: np.ndarray  # [terms] rising, and never 0, which is the slot of padding
    idf: np.ndarray  # [terms]

    @classmethod
    def learn(cls, texts: Packed, order: int, ids: int) -> "Terms":
        """The terms that a model folder would keep, so no repeated sentence can be chained."""
        keys = _keys(texts, order)
        kept = safe_keys(keys, texts.offsets, _MIN_COUNT, single=order == 1)[:_MOST_PAIRS]
        size = 1 << (ids if order == 1 else _SLOTS_A_PAIR * len(kept)).bit_length()
        found, counts, _ = hashing.count_texts(keys & np.uint64(size - 1), texts.offsets)
        rows = np.flatnonzero(np.isin(found, kept & (size - 1)) & (found != PAD))
        rows = rows[np.argsort(found[rows])]
        idf = 1 + np.log(len(texts.offsets) / (1 + counts[rows]))
        idf *= 1 if order == 1 else _PAIR_EMPHASIS
        return cls(order, size, found[rows].astype(np.int64), idf.astype(np.float16))

    def count(self, texts: Packed) -> sparse.csr_array:
        """[texts, terms]"""
        table = np.zeros(self.size, np.int32)
        table[self.slots] = np.arange(1, len(self.slots) + 1)
        terms = table[_keys(texts, self.order) & np.uint64(self.size - 1)]
        shape = len(texts.offsets) - 1, len(self.slots) + 1
        ones = np.ones(len(terms), np.float32)
        counts = sparse.csr_array((ones, terms, texts.offsets), shape)[:, 1:]
        counts.sum_duplicates()
        return counts


class Table(NamedTuple):
    """Terms, each with the same number of labels that it speaks for or against."""

    terms: Terms
    labels: np.ndarray  # [terms, width] from the weightiest down
    weights: np.ndarray  # [terms, width] already times the term's idf
    worth: np.ndarray  # [terms] how much each moves the logits of the training texts

    def cut(self, count: int, width: int) -> "Table":
        """The terms of most worth, each with its weightiest labels."""
        rows = np.sort(np.argsort(-self.worth, kind="stable")[:count])
        terms = replace(self.terms, slots=self.terms.slots[rows], idf=self.terms.idf[rows])
        return Table(terms, self.labels[rows, :width], self.weights[rows, :width], self.worth[rows])


class Linear(NamedTuple):
    pieces: Table
    pairs: Table
    intercepts: np.ndarray


def fit_linear(
    terms: Sequence[Terms], texts: Packed, targets: Targets, names: Packed, width: int, seed: int
) -> Linear:
    """`names` are the labels' names, whose terms start out speaking for them."""
    x, hints = features(terms, texts, constant=1), features(terms, names, constant=0)
    weights = fit_svms(x, targets, SvmSettings(label_aware=True), seed, hints)
    energy = np.bincount(x.indices, x.data**2, x.shape[1])
    tables, first = [], 0
    for own in terms:
        rows = slice(first, first := first + len(own.slots))
        labels, values = _weightiest(weights[rows], width)
        worth = energy[rows] * np.square(values).sum(axis=1)
        tables.append(Table(own, labels, values * own.idf[:, None], worth))
    return Linear(tables[0], tables[1], weights[-1:].toarray()[0])


def features(terms: Sequence[Terms], texts: Packed, constant: float) -> sparse.csr_array:
    """Tf-idf, and a last column. The norm counts each occurrence alone, as a graph can."""
    x = sparse.hstack([own.count(texts) for own in terms], format="csr")
    idf = np.concatenate([own.idf for own in terms], dtype=np.float32)
    x.data *= idf[x.indices] / np.sqrt(x @ idf**2).repeat(np.diff(x.indptr))
    last = sparse.csr_array(np.full((x.shape[0], 1), constant, np.float32))
    return sparse.hstack([x, last], format="csr")


def _keys(texts: Packed, order: int) -> np.ndarray:
    """The key of the term that starts at each token. A text's last pair ends in padding."""
    ids = texts.ids.astype(np.uint64)
    if order == 1:
        return ids
    following = np.roll(ids, -1)
    following[texts.offsets[1:][np.diff(texts.offsets) > 0] - 1] = PAD
    return ids * np.uint64(PAIR_MULTIPLIER) + following


def _weightiest(weights: sparse.csr_array, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's largest entries, filled up with zeros."""
    rows = np.arange(weights.shape[0]).repeat(np.diff(weights.indptr))
    order = np.lexsort((-np.abs(weights.data), rows))
    places = np.arange(len(rows)) - weights.indptr[rows]
    kept, shape = places < width, (weights.shape[0], width)
    labels, values = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    labels[rows[kept], places[kept]] = weights.indices[order[kept]]
    values[rows[kept], places[kept]] = weights.data[order[kept]]
    return labels, values
