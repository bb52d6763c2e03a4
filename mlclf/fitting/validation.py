"""The held-out rows on which members are mixed and thresholds are tuned.

A large file holds one part out. A small one holds out several folds in turn, so that up to every
row gets scores from members that never saw it.
"""

import logging
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlclf.data import Dataset, label_matrix, stratified_folds, stratified_split
from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.fitting.task import Part, Task
from mlclf.text.corpus import Corpus, TextSettings

log = logging.getLogger(__name__)

_FOLDS = 5
ENOUGH_ROWS = 400  # held-out rows, past which another fold does not repay its time
_FEWEST_FOR_FOLDS = 20
_MOST_CELLS = 4_000_000  # texts times labels, which bounds the dense validation scores
_ENOUGH_FOR_TUNING = 1000  # rows, which are held out even past that bound
_MOST_CELLS_EVER = 50_000_000


class Fold(NamedTuple):
    task: Task
    held_out: Part


@dataclass
class Validation:
    task: Task  # with every training row
    folds: list[Fold]
    split_off: bool  # whether the held-out rows came out of the training file
    # Rows of `held_out`, in parts, that chose no epoch. Tuning on the rest scores each one fairly.
    untouched: list[np.ndarray]

    @cached_property
    def held_out(self) -> Part:
        """The folds' held-out rows, end to end."""
        parts = [fold.held_out for fold in self.folds]
        if len(parts) == 1:
            return parts[0]
        texts = [text for part in parts for text in part.corpus.texts]
        targets = Targets.concatenate([part.targets for part in parts])
        return Part(parts[0].corpus.like(texts), targets)


def split_off(task: Task, most_folds: int, enough_rows: int = ENOUGH_ROWS) -> Validation:
    """Hold out training rows. Texts that are equal once folded and masked stay together."""
    corpus, targets = task.train
    keys, rows = corpus.fingerprints().tolist(), len(corpus)
    folds = min(most_folds, math.ceil(_FOLDS * enough_rows / rows))
    if folds == 1 or len(set(keys)) < _FEWEST_FOR_FOLDS:
        kept, held = stratified_split(keys, targets.truth, _share(*targets.truth.shape), task.seed)
        return _single(task, task.on(task.train.take(kept)), task.train.take(held), True)
    parts = stratified_folds(keys, targets.truth, _FOLDS, task.seed)[:folds]
    made = [
        Fold(task.on(task.train.take(np.setdiff1d(np.arange(rows), held))), task.train.take(held))
        for held in parts
    ]
    ends = np.cumsum([len(held) for held in parts])
    return Validation(task, made, True, np.split(np.arange(ends[-1]), ends[:-1]))


def folds_of(data: Dataset, folds: int | None, seed: int) -> list[np.ndarray]:
    """The rows that each fold of a data set holds out. With no count of folds, one fifth."""
    keys = Corpus(data.texts, TextSettings()).fingerprints().tolist()
    truth = label_matrix(data.labels, data.classes)
    if folds:
        return stratified_folds(keys, truth, folds, seed)
    return [stratified_split(keys, truth, 1 / _FOLDS, seed)[1]]


def given(task: Task, dev: Examples) -> Validation:
    """Validate on the user's own texts, which are never trained on."""
    targets = dev.targets(task.taxonomy)
    if not targets.truth.nnz:
        raise InputError("The validation texts have none of the training labels.")
    held_out = Part(task.train.corpus.like(dev.texts), targets)
    if len(rows := tuning_rows(*targets.truth.shape)) < len(targets):
        held_out = held_out.take(rows)
    return _single(task, task.on(task.train), held_out, False)


def tuning_rows(rows: int, labels: int) -> np.ndarray:
    """All the rows, or an even sample if their scores would take too much memory."""
    count = min(rows, _MOST_CELLS_EVER // labels)
    if count < rows:
        log.info(f"With {labels:,} labels, {count:,} of the {rows:,} texts do the tuning.")
    return np.arange(count) * rows // max(count, 1)


def _single(whole: Task, task: Task, held_out: Part, is_split_off: bool) -> Validation:
    """Half of the held-out rows may choose epochs, and the other half stays untouched."""
    chooses = np.unique(held_out.corpus.fingerprints(), return_inverse=True)[1] % 2 == 0
    task.stopping = held_out.take(np.flatnonzero(chooses))
    untouched = [] if chooses.all() else [np.flatnonzero(~chooses)]
    return Validation(whole, [Fold(task, held_out)], is_split_off, untouched)


def _share(rows: int, labels: int) -> float:
    """A tenth, but up to a fifth of a small file, and no more than tuning needs of a large one."""
    wanted = min(max(rows / 10, 600), 10_000, max(_MOST_CELLS / labels, _ENOUGH_FOR_TUNING))
    return min(wanted / rows, _MOST_CELLS_EVER / labels / rows, 1 / _FOLDS)
