"""A linear SVM per label on tf-idf: the `linear` baseline, and a network's wide path."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numba
import numpy as np
from scipy import sparse

from mlclf.baselines.tfidf import Tfidf, TfidfMember
from mlclf.kernels.linear import BLOCK, fit_blocks
from mlclf.member import Monitor, Settings
from mlclf.settings import pick, setting
from mlclf.task import SelectionSettings, Task
from optimizers import Real

_MOST_WEIGHTS = 30_000_000
_NEGLIGIBLE = 0.01  # dropping smaller weights shrinks a model severalfold and changes no figure


@dataclass(frozen=True)
class LinearSettings:
    cost: Annotated[float, setting("the SVM's C: higher fits more tightly", 1e-4, 1e4)] = 0.7
    label_aware: Annotated[
        bool, setting("trust the terms that shift a label's odds, and those of its name")
    ] = False


class Linear(TfidfMember):
    stages = (SelectionSettings, LinearSettings)
    space: ClassVar = {"cost": Real(0.05, 10, log=True)}

    @classmethod
    def fit(cls, task: Task, settings: Settings, monitor: Monitor) -> Self:
        own, tfidf = pick(LinearSettings, settings), Tfidf.learn(task, settings)
        x = tfidf.transform(task.train.corpus)
        hints = sparse.csr_array((len(task.classes), x.shape[1]), dtype=np.float32)
        if own.label_aware:
            hints = tfidf.transform(task.names)
            hints.data[hints.indices == x.shape[1] - 1] = 0
        weights = fit_svms(x, task.train.truth, hints, own, settings["seed"])
        return cls(settings, tfidf, weights)


def fit_svms(
    x: sparse.csr_array,
    truth: sparse.csr_array,
    hints: sparse.csr_array,
    settings: LinearSettings,
    seed: int,
) -> sparse.csr_array:
    """Weights [terms, labels], drawn toward `hints` [labels, terms] and not toward zero."""
    (texts, terms), labels = x.shape, truth.shape[1]
    random, passes = np.random.default_rng(seed), 6 if texts < 200_000 else 3
    order = np.concatenate([random.permutation(texts) for _ in range(passes)])
    holders = energy = np.empty(0)
    if settings.label_aware:
        holders, energy = np.zeros(terms), np.zeros(terms)
        for rows in np.array_split(np.arange(texts), 1 + texts // 50_000):
            entries = slice(x.indptr[rows[0]], x.indptr[rows[-1] + 1])
            holders += np.bincount(x.indices[entries], minlength=terms)
            energy += np.bincount(x.indices[entries], x.data[entries] ** 2, terms) / texts
    by_label, slack = truth.T.tocsr(), np.float32(0.5 / settings.cost)
    columns = x.indices.astype(np.int32, copy=False)
    at_once, parts = BLOCK * numba.get_num_threads(), []
    for first in range(0, labels, at_once):
        group = slice(first, first + at_once)
        weights, own_truth = _in_blocks(hints[group]), _in_blocks(by_label[group])
        fit_blocks(x.data, columns, x.indptr, own_truth, order, holders, energy, slack, weights)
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
