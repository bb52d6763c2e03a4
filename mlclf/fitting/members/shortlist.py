"""The wide path for very many labels, at a cost that follows the texts and not the labels.

An index lists, for each term, the labels that it goes with most, and so gives each text a
shortlist. A label's SVM learns only from its own texts and from those that shortlist it, and has
weights only for the terms of its own texts.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from mlclf.data.targets import Targets
from mlclf.fitting.members.spec import Fitted
from mlclf.fitting.members.svm import SvmSpec
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.pruning import Budget
from mlclf.fitting.stages import SvmSettings
from mlclf.fitting.task import Task
from mlclf.inference.scorers.shortlist import ShortlistScorer, best_products, list_length, parts
from mlclf.inference.scorers.tfidf import Tfidf
from mlclf.kernels.shortlists import fit_labels
from mlclf.threads import Result, side_by_side

_SMOOTHING = 2  # texts added to a term's and a label's, so that one meeting says little
_FILLER = 1e-4  # the index's weight for the commonest labels, below that of any real lead
_TRUST = 18.0  # the margin that a text starts with if each of its terms has a cosine of 1
_INTERCEPT, _INTERCEPT_DEVIATION = -1.5, 0.2
_DOUBTED = 3  # a term in so many of a label's texts gets half of its prior's width
_PASSES = 4
_NEGLIGIBLE, _MOST_WEIGHTS = 0.02, 30_000_000
_BLOCK_LABELS, _BLOCK_ROWS = 500, 10_000


@dataclass(frozen=True)
class ShortlistSpec(SvmSpec):
    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        tfidf = self.learn_tfidf(task)
        x, index, weights = self._learn(tfidf, task)
        half = Budget((self.svm.wide_size or math.inf) / 2, self.precision, weights.shape[1])
        if not (half.holds(index) and half.holds(weights)):
            tfidf = tfidf.only(half.best_terms(weights, x, len(tfidf.idf)))
            x, index, weights = self._learn(tfidf, task)
            index, weights = half.best_weights(index, x), half.best_weights(weights, x)
        return Fitted(ShortlistScorer.behind(index, tfidf, weights, self.precision), self)

    def _learn(self, tfidf: Tfidf, task: Task) -> tuple[sparse.csr_array, ...]:
        x, targets = tfidf.transform(task.train.corpus), task.train.targets
        if self.svm.label_aware:
            x, targets = _with_names(x, targets, tfidf.of_names(task.names))
        meetings = _Meetings(x, targets.truth, self.svm.shortlist)
        cells = _cells(x, targets, meetings.index, len(task.train.corpus))
        slacks = (0.5 / self.svm.cost / targets.row_weights.clip(1e-12)).astype(np.float32)
        labels = len(targets.classes)

        def solve(block: slice) -> sparse.csr_array:
            weights, deviations, own_parts = meetings.prior(block, self.svm)
            own = parts(x), parts(cells[block]), slacks, parts(weights), x.shape[1]
            fit_labels(*own, deviations, own_parts, _PASSES, self.seed)
            return _pruned(weights, _MOST_WEIGHTS * weights.shape[0] // labels)

        weights = sparse.vstack(_in_blocks(solve, labels, _BLOCK_LABELS), "csr").T.tocsr()
        return x, meetings.index, weights


class _Meetings:
    """How often terms and labels meet in a text, as cosines, and what follows from that."""

    def __init__(self, x: sparse.csr_array, truth: sparse.csr_array, length: int) -> None:
        self.holds = sparse.csr_array((np.ones(x.nnz, np.float32), x.indices, x.indptr), x.shape)
        self.texts_of = truth.T.tocsr().astype(np.float32)
        by_term = self.holds.T.tocsr()
        self.holders, self.support = (
            np.diff(own.indptr).astype(np.float32) for own in (by_term, self.texts_of)
        )
        self.term_scales, self.label_scales = (
            (own + _SMOOTHING) ** -0.5 for own in (self.holders, self.support)
        )
        length = min(length, truth.shape[1])
        labels, sizes = _best(by_term, sparse.csr_array(truth * self.label_scales), length)
        sizes *= self.term_scales[:, None]
        self.least_cosines = sizes[:, -1] * np.float32(0.999)  # rounding must drop no tie
        labels[-1], sizes[-1] = np.argsort(-self.support, kind="stable")[:length], _FILLER
        self.index = _from_lists(labels, sizes, truth.shape[1])
        # A text's vector is of unit length, so its sum grows with the root of its terms.
        self.trust = _TRUST / max(float(x.data.sum()) / x.shape[0] - 1, 1)

    def prior(
        self, block: slice, settings: SvmSettings
    ) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """For these labels' weights: means that follow the index, widths, and one text's part."""
        terms = self.holds.shape[1]
        # The constant is there even for a label with no text.
        together = _with_last_column(self.texts_of[block] @ self.holds)
        both, own, lengths = together.data, together.indices, np.diff(together.indptr)
        cosines = both * self.term_scales[own] * self.label_scales[block].repeat(lengths)
        constant = own == terms - 1
        means = self.trust * cosines * ((cosines >= self.least_cosines[own]) & ~constant)
        own_parts, deviations = means / both, np.ones(len(both), np.float32)
        if settings.label_aware:
            share = ((self.support[block] + 0.5) / (self.holds.shape[0] + 1)).repeat(lengths)
            without = (self.holders[own] - both).clip(0) + 1 - share
            odds = (both + share) / without * (1 - share) / share
            deviations = np.sqrt(1 + np.abs(np.log(odds))) * both / (both + _DOUBTED)
            firsts = together.indptr[:-1]  # on the whole, a label's texts keep their lengths
            spread = np.add.reduceat(both * deviations**2, firsts) / np.add.reduceat(both, firsts)
            deviations /= np.sqrt(spread).repeat(lengths)
        means[constant], deviations[constant] = _INTERCEPT, _INTERCEPT_DEVIATION
        return (
            sparse.csr_array((means, own, together.indptr), together.shape),
            deviations,
            own_parts,
        )


def _with_names(
    x: sparse.csr_array, targets: Targets, names: sparse.csr_array
) -> tuple[sparse.csr_array, Targets]:
    """A name that has known terms is one more text of its label."""
    names.eliminate_zeros()
    if not len(named := np.flatnonzero(np.diff(names.indptr))):
        return x, targets
    own = Targets.of(sparse.eye_array(names.shape[0], format="csr")[named], targets.classes)
    rows = sparse.vstack([x, _with_last_column(names[named])], "csr")
    return rows, Targets.concatenate([targets, own])


def _cells(
    x: sparse.csr_array, targets: Targets, index: sparse.csr_array, texts: int
) -> sparse.csr_array:
    """[labels, rows]: the margins to reach. Rows past the texts are names, which rule out none."""
    labels, sizes = _best(x, index, list_length(index))
    sizes[texts:] = 0
    listed = _from_lists(labels, sizes, index.shape[1])
    judged = (listed + targets.values > 0) > targets.unjudged
    return (2 * targets.values - judged).T.tocsr()


def _best(
    left: sparse.csr_array, right: sparse.csr_array, count: int
) -> tuple[np.ndarray, np.ndarray]:
    def of(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return best_products(left[rows], right, count)

    columns, sizes = zip(*_in_blocks(of, left.shape[0], _BLOCK_ROWS), strict=True)
    return np.concatenate(columns), np.concatenate(sizes)


def _from_lists(columns: np.ndarray, sizes: np.ndarray, width: int) -> sparse.csr_array:
    kept = sizes > 0
    offsets = np.append(0, kept.sum(axis=1).cumsum()).astype(np.int32)
    return sparse.csr_array((sizes[kept], columns[kept], offsets), (len(sizes), width))


def _with_last_column(matrix: sparse.csr_array) -> sparse.csr_array:
    """With a 1 there in each row that is empty there."""
    rows, width = matrix.shape
    lacking = matrix[:, [width - 1]].toarray() == 0
    if not lacking.any():
        return matrix
    return matrix + _from_lists(np.full((rows, 1), width - 1, np.int32), lacking, width)


def _pruned(weights: sparse.csr_array, most: int) -> sparse.csr_array:
    sizes = np.abs(weights.data)
    least = max(_NEGLIGIBLE, np.partition(sizes, -most)[-most] if len(sizes) > most else 0)
    weights.data[(sizes < least) & (weights.indices < weights.shape[1] - 1)] = 0
    weights.eliminate_zeros()
    return weights.copy()  # which frees what was dropped


def _in_blocks(work: Callable[[slice], Result], count: int, size: int) -> list[Result]:
    """The blocks are the same with any number of threads, and so is the model."""
    return side_by_side([partial(work, slice(at, at + size)) for at in range(0, count, size)])
