"""Tuning the rule that says which answers go to a person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlclf.data.targets import Targets
from mlclf.errors import InputError, unknown
from mlclf.evaluation.metrics import Cells
from mlclf.inference.baseline import Baseline, quantiles, rank
from mlclf.inference.decisions import EVERY_LABEL, Review, confidence
from mlclf.inference.model import Model
from mlclf.text.corpus import Corpus

NEVER = 2.0  # a confidence that no answer has
# The guards against unsure empty answers and off-topic texts together hold back this share of the
# answers that are precise enough. The second always gets some of it.
_GUARDS_COST, _LEAST_STRANGE = 0.035, 0.02


def check_target(target: Review, model: Model) -> None:
    for precision in target.min_precision, *target.label_precision.values():
        if precision is not None and not 0 < precision <= 1:
            raise InputError(f"The precision must be above 0 and at most 1; got {precision}.")
    names = list(map(str, model.classes))
    for name in target.label_precision.keys() - {EVERY_LABEL, *names}:
        raise unknown("label", name, names)


def tune_review(
    model: Model, texts: Sequence[str], scores: np.ndarray, targets: Targets, old: Review
) -> Review:
    """The rule that answers as many texts as it can at the precisions that `old` aims for.

    `scores` are from members that never saw the texts.
    """
    chosen, corpus = model.rule.choose(scores, model.taxonomy), model.read(texts)
    sure, known = confidence(scores, chosen), model.knows(corpus)
    cells = Cells.chosen(targets, chosen & known[:, None])
    weights = targets.row_weights / targets.row_weights.mean()
    wanted, below = _overall_target(old, sure, cells), 0.0
    if wanted is not None:
        below = least_confidence(sure[cells.texts], cells.right, weights[cells.texts], wanted)
        if below == NEVER:
            raise InputError(f"No answers on these texts reach a precision of {wanted}.")

    cells, label_below = cells.where(sure[cells.texts] >= below), {}
    for label, name in enumerate(map(str, model.classes)):
        if precision := old.label_precision.get(name, old.label_precision.get(EVERY_LABEL)):
            rows, _, right = cells.where(cells.labels == label)
            label_below[name] = least_confidence(
                scores[rows, label], right, weights[rows], precision
            )
    review = Review(below, wanted, old.label_precision, label_below)
    precise = known & ~review.unsure(scores, chosen, model.classes)

    # An empty answer gives no label, so no precision counts it. It is right if no label applies.
    empty = known & ~chosen.any(axis=1)
    right = np.diff(targets.truth.indptr)[empty] == 0
    precision = wanted or min(old.label_precision.values(), default=0.0)
    empty_below = least_confidence(sure[empty], right, weights[empty], precision, strict=False)
    review = replace(review, empty_below=empty_below)
    answered = known & ~review.unsure(scores, chosen, model.classes)
    if not answered.any():
        raise InputError("No answers on these texts reach the precision that was asked.")

    if model.baseline is not None:
        share = max(_GUARDS_COST - (1 - answered.sum() / precise.sum()), _LEAST_STRANGE)
        strangeness = _strangeness_if_new(model.baseline, corpus, scores)[answered]
        strangest = strangeness_limit(strangeness, share)
        review = replace(review, strangest=strangest)
        answered &= model.baseline.strangeness(corpus, scores) <= strangest
    return replace(review, answered_share=float(answered.mean()))


def least_confidence(
    sure: np.ndarray, right: np.ndarray, weights: np.ndarray, precision: float, strict: bool = True
) -> float:
    """The lowest confidence down to which this share of the answers is right, or `NEVER`.

    So that it carries over to new texts, it must hold by a standard error. If not `strict`, it
    need only come within one, with one more mistake counted so that a lucky few do not pass.
    """
    order = np.argsort(-sure, kind="stable")
    given, hits = weights[order].cumsum().clip(1), (weights * right)[order].cumsum()
    error = np.sqrt(precision * (1 - precision) / given)
    holds = (hits / given - error if strict else hits / (given + 1) + error) >= precision
    holds[:-1] &= np.diff(sure[order]) < 0  # answers that tie are given together or not at all
    return float(sure[order][holds][-1]) if holds.any() else NEVER


def _overall_target(old: Review, sure: np.ndarray, cells: Cells) -> float | None:
    """A rule with no target on record keeps the precision that it reaches."""
    if old.min_precision is not None or not old.below:
        return old.min_precision
    if not (right := cells.right[sure[cells.texts] >= old.below]).any():
        raise InputError("The rule for review answers none of these texts. Give a precision.")
    return float(right.mean())


def _strangeness_if_new(baseline: Baseline, corpus: Corpus, scores: np.ndarray) -> np.ndarray:
    """Texts that the baseline has counted look too familiar, and would set too tight a limit."""
    familiar = baseline.familiarity.log_rank(corpus)
    usual = np.quantile(baseline.familiarity.quantiles[2], rank(familiar, quantiles(familiar)))
    return baseline.combine(np.minimum(familiar, usual), scores)


def strangeness_limit(strangeness: np.ndarray, share: float = _GUARDS_COST) -> float:
    """The limit that holds back this share of some texts on topic, whose answers are sure."""
    return float(np.quantile(strangeness, 1 - share, method="weibull"))
