"""New thresholds for a trained model, with no training."""

import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.errors import InputError
from mlclf.evaluation import metrics
from mlclf.evaluation.evaluate import targets_for
from mlclf.fitting import thresholds
from mlclf.inference.decisions import DecisionSettings
from mlclf.inference.model import Answers, Model

log = logging.getLogger(__name__)

_FEWEST_NEW_TEXTS = 20


def retune(
    model: Model,
    examples: Examples,
    decisions: DecisionSettings,
    min_precision: float | None,
    review: bool,
) -> tuple[Model, dict[str, Any]]:
    """The model with new rules, and what it then answers of these texts."""
    if min_precision is not None and not 0 < min_precision <= 1:
        raise InputError(f"The precision must be above 0 and at most 1; got {min_precision}.")
    if min_precision is not None and not review:
        raise InputError("Give a precision for review, or ask for no review, but not both.")
    rows = _new_rows(model, examples.texts)
    texts, with_unseen = (
        [examples.texts[row] for row in rows],
        targets_for(model, examples).take(rows),
    )
    targets = with_unseen.first_labels(len(model.classes))
    if not targets.truth.nnz:
        raise InputError("These texts have none of the model's labels.")
    answers = model.answer(texts)
    if review and model.review is not None and min_precision is None:
        min_precision = model.review.min_precision or _summary(answers, targets)["precision"]

    rule = thresholds.tune(answers.scores, targets, decisions, model.label_counts)
    answers = replace(answers, chosen=rule.choose(answers.scores, model.taxonomy), review=None)
    new_review = None
    if min_precision is not None:
        known = np.flatnonzero(~answers.unknown)
        scores, chosen = answers.scores[known], answers.chosen[known]
        new_review = thresholds.tune_review(scores, chosen, targets.take(known), min_precision)
        answers.review = new_review.needed(answers.scores, answers.chosen) | answers.unknown
    retuned = replace(
        model,
        settings=model.settings | asdict(decisions),
        decisions=decisions,
        rule=rule,
        review=new_review,
        validation_score=metrics.score(decisions.metric, targets, answers.chosen),
        estimate=None,
    )
    counts = {"texts": len(rows), "training_texts_skipped": len(examples.texts) - len(rows)}
    below = {"review_below": new_review and new_review.below}
    return retuned, counts | _summary(answers, with_unseen) | below


def _new_rows(model: Model, texts: list[str]) -> np.ndarray:
    """A model is too sure of its own training texts, so rules tuned on them would not hold."""
    rows = np.flatnonzero(~model.trained_on(texts))
    if skipped := len(texts) - len(rows):
        if len(rows) < _FEWEST_NEW_TEXTS:
            raise InputError(
                f"The model was trained on {skipped:,} of these {len(texts):,} texts. "
                f"Thresholds need at least {_FEWEST_NEW_TEXTS} that it has not seen."
            )
        log.info(f"Skipped {skipped:,} of {len(texts):,} texts, which the model was trained on.")
    return rows


def _summary(answers: Answers, targets: Targets) -> dict[str, float]:
    """Precision and recall are over the texts that need no review."""
    answered = np.ones(len(targets), bool) if answers.review is None else ~answers.review
    own = targets.take(np.flatnonzero(answered))
    cells = metrics.Cells.chosen(own, answers.chosen[answered])
    hits, true, predicted = metrics.count(own, cells).by_label.sum(axis=1).tolist()
    return {
        "answered_share": float(np.average(answered, weights=targets.row_weights)),
        "precision": hits / (predicted or 1),
        "recall": hits / (true or 1),
    }
