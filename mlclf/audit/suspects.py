"""Ranking rows by how firmly a model that never saw them disagrees with their labels."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from mlclf.audit.doubts import Candidates, odds_of_error
from mlclf.classifier import TextClassifier
from mlclf.data import Dataset
from mlclf.data.examples import Examples
from mlclf.fitting.validation import folds_of
from mlclf.inference.model import Model
from mlclf.progress import progress

_FEWEST_ROWS = 3


class Suspect(NamedTuple):
    row: int  # counted from 0
    doubt: float  # from 0 to 1: how likely it is to lack a label or to have a wrong one
    suggested: list[str]


def find_suspects(
    data: Dataset, classifier: TextClassifier | None = None, folds: int = 5, seed: int = 0
) -> list[Suspect]:
    """The rows that get other labels out of fold, the most doubtful first.

    `classifier` is copied and trained for each fold. By default it is the wide path alone.
    """
    classifier = classifier or TextClassifier(preset="fast", seed=seed)
    random, parts = np.random.default_rng(seed), list[Candidates]()
    columns: dict[str, int] = {}  # each fold's model has the labels of its own rows
    answers: dict[int, list[str]] = {}
    with progress("Auditing", folds) as advance:
        for held in folds_of(data, folds, seed):
            others = data.take(np.setdiff1d(np.arange(len(data)), held))
            model = clone(classifier).fit(others).model_
            rare = _rare_labels(data, others)
            own = np.array([columns.setdefault(name, len(columns)) for name in model.classes])
            for rows, labels, cells in _judge(model, data, held, rare, random):
                for row, found in zip(rows.tolist(), labels, strict=True):
                    kept = (name for name in data.labels[row] if name in rare and name not in found)
                    answers[row] = [*found, *kept]
                parts.append(cells._replace(rows=rows[cells.rows], labels=own[cells.labels]))
            advance()
    cells = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    return _rank(cells, answers, list(columns)) if len(cells.rows) else []


def _rare_labels(data: Dataset, others: Dataset) -> set[str]:
    """Those of which the other folds have too few rows for a model to know one again."""
    counts = Counter(name for labels in others.labels for name in labels)
    return {name for name in data.classes if counts[name] < _FEWEST_ROWS}


def _judge(
    model: Model, data: Dataset, rows: np.ndarray, rare: set[str], random: np.random.Generator
) -> Iterator[tuple[np.ndarray, list[list[str]], Candidates]]:
    """A rare label that a row has cannot be judged, and nor can a text of unknown tokens."""
    held, done = data.take(rows), 0
    targets = Examples.of(held).targets(model.taxonomy)
    is_rare = np.array([name in rare for name in model.classes])
    for answers in model.stream(held.texts):
        part = slice(done, done + len(answers.scores))
        own, done = targets.take(part), part.stop
        given = own.truth.toarray()
        judged = ~own.unjudged.toarray() & ~answers.unknown[:, None] & ~(given & is_rare)
        cells = Candidates.of(answers, given, judged, random)
        yield rows[part], answers.labels, cells


def _rank(cells: Candidates, answers: dict[int, list[str]], names: list[str]) -> list[Suspect]:
    odds, applies = odds_of_error(cells)
    doubts = 1 - np.exp(-np.bincount(cells.rows, np.log1p(odds)))
    # A row's other labels may show one to be missing where its text alone does not.
    unanswered = ~np.isin(cells.rows, cells.rows[cells.chosen & ~cells.given])
    hinted = unanswered & ~cells.given & (applies > 0.5)
    for row, label in zip(cells.rows[hinted].tolist(), cells.labels[hinted], strict=True):
        answers[row].append(names[label])
    disputed = np.unique(cells.rows[hinted | (cells.chosen != cells.given)]).tolist()
    suspects = [Suspect(row, float(doubts[row]), answers[row]) for row in disputed]
    return sorted(suspects, key=lambda suspect: (-suspect.doubt, suspect.row))
