"""A member in training: its spec, trained on each fold, with its answers for the held-out rows."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.monitor import Monitor
from mlclf.fitting.validation import Fold, Validation
from mlclf.inference.scorers.base import Scorer
from mlclf.threads import Result, side_by_side


class Member(NamedTuple):
    spec: MemberSpec  # what would train it again
    scorer: Scorer  # of the first fold
    logits: np.ndarray  # of the held-out rows, each from the fold that never saw it
    seconds: float
    later_scorers: tuple[Scorer, ...] = ()  # of the other folds


def cross_validate(
    specs: Sequence[MemberSpec], held: Validation, monitor: Monitor | None = None
) -> list[Member]:
    def on_fold(spec: MemberSpec, fold: Fold) -> Member:
        start, fitted = time.perf_counter(), spec.fit(fold.task, monitor or Monitor())
        logits = spec.logits(fitted.scorer, fold.task, fold.held_out.corpus)
        return Member(fitted.spec, fitted.scorer, logits, time.perf_counter() - start)

    jobs = [(spec, partial(on_fold, spec, fold)) for spec in specs for fold in held.folds]
    done, folds = train_together(jobs), len(held.folds)
    return [_over_folds(done[first : first + folds]) for first in range(0, len(done), folds)]


def train_together(jobs: Sequence[tuple[MemberSpec, Callable[[], Result]]]) -> list[Result]:
    """The jobs' results: side by side where their specs allow, and the rest one at a time."""
    # A recipe lists its networks, which take longest, after its linear members.
    sharing = [index for index, (spec, _) in enumerate(jobs) if spec.shares_cores][::-1]
    done = dict(zip(sharing, side_by_side([jobs[index][1] for index in sharing]), strict=True))
    return [done[index] if index in done else job() for index, (_, job) in enumerate(jobs)]


def _over_folds(by_fold: Sequence[Member]) -> Member:
    return by_fold[0]._replace(
        logits=np.concatenate([own.logits for own in by_fold]),
        seconds=sum(own.seconds for own in by_fold),
        later_scorers=tuple(own.scorer for own in by_fold[1:]),
    )
