"""Whether more labelled rows would help: the linear member's score with fewer and fewer of them.

The whole model would take as long again, so the quick member stands for it, on its own tf-idf.
"""

from collections.abc import Sequence

import numpy as np

from mlclf.evaluation.metrics import break_even
from mlclf.fitting.cross_validation import Member
from mlclf.fitting.members.spec import MemberSpec
from mlclf.fitting.members.svm import SvmSpec, fit_svms
from mlclf.fitting.stages import Settings
from mlclf.fitting.validation import Fold, Validation
from mlclf.inference.model import LearningCurve
from mlclf.inference.scorers.base import Scorer
from mlclf.inference.scorers.tfidf import TfidfScorer

_FEWEST_ROWS, _MANY_ROWS = 64, 4000
_MOST_LABELS = 1000


def learning_curve(
    members: Sequence[Member], held: Validation, settings: Settings
) -> LearningCurve:
    """Three points, or none where they would add much to the time of training."""
    linear = next((own for own in members if type(own.spec) is SvmSpec), None)
    rows, profile = min(len(fold.task.train.corpus) for fold in held.folds), held.task.profile
    if (
        linear is None
        or not settings.ensemble.wide
        or settings.ensemble.preset == "fast"
        or rows < _FEWEST_ROWS
        or profile.labels > _MOST_LABELS
        or held.task.train.corpus.stride > 1  # all its texts would be cut into terms again
    ):
        return ()
    step = 4 if rows < _MANY_ROWS else 8  # closer points would slow training by over 3%
    sizes = [rows // step**2, rows // step]
    scorers = linear.scorer, *linear.later_scorers
    by_fold = [_logits(linear.spec, *own, sizes) for own in zip(scorers, held.folds, strict=True)]
    logits = *np.concatenate(by_fold, axis=1), linear.logits
    scores = (break_even(own, held.held_out.targets, held.task.exclusive) for own in logits)
    return tuple(zip([*sizes, rows], (round(own, 4) for own in scores), strict=True))


def _logits(spec: MemberSpec, scorer: Scorer, fold: Fold, sizes: list[int]) -> list[np.ndarray]:
    """Of the fold's held-out rows, after training on each number of its rows."""
    assert isinstance(spec, SvmSpec) and isinstance(scorer, TfidfScorer)
    (corpus, targets), tfidf = fold.task.train, scorer.tfidf
    order = np.random.default_rng(spec.seed).permutation(len(corpus))
    x, asked = tfidf.transform(corpus), tfidf.transform(fold.held_out.corpus)
    hints = tfidf.of_names(fold.task.names) if spec.svm.label_aware else None
    found = []
    for size in sizes:
        rows = order[:size]
        some = x[rows]
        # Only the terms that so few rows would have kept, which also spares most of the work.
        kept = np.flatnonzero(np.bincount(some.indices) >= min(spec.selection.min_count, size))
        own = None if hints is None else hints[:, kept]
        weights = fit_svms(some[:, kept], targets.take(rows), spec.svm, spec.seed, own)
        found.append(asked[:, kept] @ weights.toarray())
    return found
