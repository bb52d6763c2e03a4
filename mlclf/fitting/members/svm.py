"""A linear SVM per label on tf-idf: the `linear` baseline, and a network's wide path."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numba
import numpy as np
from scipy import sparse

from mlclf.catalog import Entry
from mlclf.data.targets import Targets
from mlclf.fitting.members.ngrams import NgramSpec
from mlclf.fitting.members.spec import Fitted
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.pruning import Budget
from mlclf.fitting.stages import Settings, SvmSettings
from mlclf.fitting.task import Task
from mlclf.inference.scorers.tfidf import Tfidf, TfidfScorer
from mlclf.kernels.linear import BLOCK, SURE, fit_blocks
from mlclf.threads import set_threads
from optimizers import Real

COSTS = Real(0.05, 10, log=True)
_MOST_WEIGHTS = 30_000_000
_NEGLIGIBLE = 0.01  # dropping smaller weights shrinks a model severalfold and changes no figure


@dataclass(frozen=True)
class SvmSpec(NgramSpec):
    stages: ClassVar[tuple[type, ...]] = (*NgramSpec.stages, SvmSettings)

    svm: SvmSettings

    @staticmethod
    def space(entry: Entry) -> dict[str, Any]:
        return {"cost": COSTS}

    @staticmethod
    def own_fields(settings: Settings) -> dict[str, Any]:
        return {"svm": settings.svm}

    def fit(self, task: Task, monitor: Monitor) -> Fitted:
        tfidf = self.learn_tfidf(task)
        x, weights = self._solve(tfidf, task)
        size = Budget(self.svm.wide_size or math.inf, self.precision, weights.shape[1])
        if not size.holds(weights):
            # The terms that stay are solved again, to make up for those that go.
            tfidf = tfidf.only(size.best_terms(weights, x, len(tfidf.idf)))
            x, weights = self._solve(tfidf, task)
            weights = size.best_weights(weights, x)
        return Fitted(TfidfScorer.of(tfidf, weights, self.precision), self)

    def _solve(self, tfidf: Tfidf, task: Task) -> tuple[sparse.csr_array, sparse.csr_array]:
        x = tfidf.transform(task.train.corpus)
        hints = tfidf.of_names(task.names) if self.svm.label_aware else None
        return x, fit_svms(x, task.train.targets, self.svm, self.seed, hints)


def fit_svms(
    x: sparse.csr_array,
    targets: Targets,
    settings: SvmSettings,
    seed: int,
    hints: sparse.csr_array | None = None,
    starts: np.ndarray | None = None,
) -> sparse.csr_array:
    """Weights [terms, labels], drawn toward `hints` [labels, terms] and not toward zero.

    `starts` [texts, labels] are another model's margins, to which these weights only add.
    """
    (texts, terms), labels = x.shape, len(targets.classes)
    hints = sparse.csr_array((labels, terms), dtype=np.float32) if hints is None else hints
    set_threads()
    random, passes = np.random.default_rng(seed), 6 if texts < 200_000 else 3
    order = np.concatenate([random.permutation(texts) for _ in range(passes)])
    holders = energy = np.empty(0)
    if settings.label_aware:
        holders, energy = np.zeros(terms), np.zeros(terms)
        for rows in np.array_split(np.arange(texts), 1 + texts // 50_000):
            entries = slice(x.indptr[rows[0]], x.indptr[rows[-1] + 1])
            holders += np.bincount(x.indices[entries], minlength=terms)
            energy += np.bincount(x.indices[entries], x.data[entries] ** 2, terms) / texts
    slacks = (0.5 / settings.cost / targets.row_weights.clip(1e-12)).astype(np.float32)
    # What lifts each margin above -SURE, the margin of a false label, which stays sparse.
    lifts = ((2 * targets.values + targets.unjudged) * SURE).T.tocsr()
    columns = x.indices.astype(np.int32, copy=False)
    at_once, parts = BLOCK * numba.get_num_threads(), []
    for first in range(0, labels, at_once):
        group = slice(first, first + at_once)
        weights = _in_blocks(hints[group])
        margins = (_in_blocks(lifts[group].astype(np.uint8)) - np.uint8(SURE)).view(np.int8)
        own = np.empty((0, labels), np.float32) if starts is None else starts.astype(np.float32)
        cells = margins, _in_blocks(sparse.csr_array(own[:, group].T))
        fit_blocks(x.data, columns, x.indptr, *cells, order, holders, energy, slacks, weights)
        for start, block in zip(range(first, labels, BLOCK), weights, strict=False):
            parts.append(_prune(block[:, : labels - start], _MOST_WEIGHTS * BLOCK // labels))
    return sparse.hstack(parts, format="csr")


def _in_blocks(matrix: sparse.csr_array) -> np.ndarray:
    """Sparse [labels, n] as dense [blocks, n, BLOCK]."""
    blocks = np.zeros((-(-matrix.shape[0] // BLOCK), matrix.shape[1], BLOCK), matrix.dtype)
    entries = matrix.tocoo()
    blocks[entries.row // BLOCK, entries.col, entries.row % BLOCK] = entries.data
    return blocks


def _prune(weights: np.ndarray, most: int) -> sparse.csr_array:
    sizes = np.abs(weights)
    kept = sizes > _NEGLIGIBLE
    if np.count_nonzero(kept) > most:
        kept = sizes > np.partition(sizes[kept], -most)[-most]
    offsets = np.concatenate([[0], kept.sum(axis=1).cumsum()]).astype(np.int32)
    labels = (np.flatnonzero(kept) % weights.shape[1]).astype(np.int32)
    return sparse.csr_array((weights[kept], labels, offsets), weights.shape)
