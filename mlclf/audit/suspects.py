"""Ranking rows by how firmly a model that never saw them disagrees with their labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from mlclf.classifier import TextClassifier
from mlclf.data import Dataset
from mlclf.data.examples import Examples
from mlclf.fitting.validation import folds_of
from mlclf.progress import progress


class Suspect(NamedTuple):
    row: int  # counted from 0
    doubt: float  # from 0 to 1: the widest gap between a label's score and the row's yes or no
    suggested: list[str]


def find_suspects(
    data: Dataset, classifier: TextClassifier | None = None, folds: int = 5, seed: int = 0
) -> list[Suspect]:
    """The rows that get other labels out of fold, the most doubtful first.

    `classifier` is copied and trained for each fold. By default it is the wide path alone.
    """
    classifier = classifier or TextClassifier(preset="fast", seed=seed)
    suspects: list[Suspect] = []
    with progress("Auditing", folds) as advance:
        for held in folds_of(data, folds, seed):
            rest = data.take(np.setdiff1d(np.arange(len(data)), held))
            suspects += _judge(clone(classifier).fit(rest), data, held)
            advance()
    return sorted(suspects, key=lambda suspect: (-suspect.doubt, suspect.row))


def _judge(classifier: TextClassifier, data: Dataset, rows: np.ndarray) -> Iterator[Suspect]:
    """A label that the other folds lack cannot be judged, and nor can a text of unknown tokens."""
    model, held, done = classifier.model_, data.take(rows), 0
    targets = Examples.of(held).targets(model.taxonomy)
    for answers in model.stream(held.texts):
        own = targets.take(slice(done, done + len(answers.scores)))
        truth, judged = own.truth.toarray(), ~own.unjudged.toarray()
        # The worst label alone counts: a sum would put hard rows with many labels first.
        doubts = np.max(np.abs(truth - answers.scores.astype(float)) * judged, axis=1)
        disputed = np.any((truth != answers.chosen) & judged, axis=1)
        for index in np.flatnonzero(disputed & ~answers.unknown):
            yield Suspect(int(rows[done + index]), float(doubts[index]), answers.labels[index])
        done += len(truth)
