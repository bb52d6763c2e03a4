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
# Keeping off-topic texts out costs this share of the sure answers to texts that are on topic.
_STRANGE_SHARE = 0.035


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

    `scores` are from members that never saw the texts. Each precision must hold by a standard
    error, so that it carries over to new texts.
    """
    chosen, corpus = model.rule.choose(scores, model.taxonomy), model.read(texts)
    sure, cells = confidence(scores, chosen), Cells.chosen(targets, chosen)
    weights = targets.row_weights / targets.row_weights.mean()
    known = model.knows(corpus)
    cells = cells.where(known[cells.texts])
    wanted = old.min_precision
    if wanted is None and old.below:  # a rule with no target on record keeps what it reaches
        if not (right := cells.right[sure[cells.texts] >= old.below]).any():
            raise InputError("The rule for review answers none of these texts. Give a precision.")
        wanted = float(right.mean())

    below = 0.0
    if wanted is not None:
        below = least_confidence(sure[cells.texts], cells.right, weights[cells.texts], wanted)
        if below == NEVER:
            raise InputError(f"No answers on these texts reach a precision of {wanted}.")
    cells = cells.where(sure[cells.texts] >= below)

    label_below = {}
    for label, name in enumerate(map(str, model.classes)):
        if precision := old.label_precision.get(name, old.label_precision.get(EVERY_LABEL)):
            own = cells.where(cells.labels == label)
            own_scores = scores[own.texts, label]
            label_below[name] = least_confidence(
                own_scores, own.right, weights[own.texts], precision
            )

    # An empty answer gives no label, so no precision counts it. It is right if no label applies.
    empty = known & ~chosen.any(axis=1)
    right = np.diff(targets.truth.indptr)[empty] == 0
    precision = wanted or min(old.label_precision.values())
    empty_below = least_confidence(sure[empty], right, weights[empty], precision)

    review = Review(below, wanted, old.label_precision, label_below, empty_below)
    answered = known & ~review.unsure(scores, chosen, model.classes)
    if not answered.any():
        raise InputError("No answers on these texts reach the precision asked of their labels.")
    if model.baseline is not None:
        strangest = _most_strangeness(model.baseline, corpus, scores, answered)
        review = replace(review, strangest=strangest)
        answered &= model.baseline.strangeness(corpus, scores) <= strangest
    return replace(review, answered_share=float(answered.mean()))


def least_confidence(
    sure: np.ndarray, right: np.ndarray, weights: np.ndarray, precision: float
) -> float:
    """The lowest confidence down to which this share of the answers is right, or `NEVER`."""
    order = np.argsort(-sure, kind="stable")
    given, hits = weights[order].cumsum().clip(1), (weights * right)[order].cumsum()
    holds = hits / given - np.sqrt(precision * (1 - precision) / given) >= precision
    holds[:-1] &= np.diff(sure[order]) < 0  # answers that tie are given together or not at all
    return float(sure[order][holds][-1]) if holds.any() else NEVER


def _most_strangeness(
    baseline: Baseline, corpus: Corpus, scores: np.ndarray, answered: np.ndarray
) -> float:
    familiar = baseline.familiarity.log_rank(corpus)
    # Texts that the baseline counted look too familiar, and would set the limit too tight.
    usual = np.quantile(baseline.familiarity.quantiles[2], rank(familiar, quantiles(familiar)))
    return strangeness_limit(baseline.combine(np.minimum(familiar, usual), scores)[answered])


def strangeness_limit(strangeness: np.ndarray) -> float:
    """From that of texts on topic, whose answers are sure."""
    return float(np.quantile(strangeness, 1 - _STRANGE_SHARE, method="weibull"))
