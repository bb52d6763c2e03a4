"""A member in training: its spec, trained on each fold, with its answers for the held-out rows."""

import time
from typing import NamedTuple

import numpy as np

from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.validation import Validation
from mlclf.inference.scorers.base import Scorer


class Member(NamedTuple):
    spec: MemberSpec  # what would train it again
    scorer: Scorer  # of the first fold
    logits: np.ndarray  # of the held-out rows, each from the fold that never saw it
    seconds: float
    later_scorers: tuple[Scorer, ...] = ()  # of the other folds


def cross_validate(spec: MemberSpec, held: Validation, monitor: Monitor | None = None) -> Member:
    start = time.perf_counter()
    first, *later = fitted = [spec.fit(fold.task, monitor or Monitor()) for fold in held.folds]
    logits = [
        spec.logits(own.scorer, fold.task, fold.held_out.corpus)
        for own, fold in zip(fitted, held.folds, strict=True)
    ]
    seconds, scorers = time.perf_counter() - start, tuple(own.scorer for own in later)
    return Member(first.spec, first.scorer, np.concatenate(logits), seconds, scorers)
