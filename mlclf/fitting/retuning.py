"""New thresholds for a trained model, with no training."""

import logging
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mlclf.data.examples import Examples
from mlclf.data.targets import Targets
from mlclf.errors import InputError, listed
from mlclf.evaluation import metrics
from mlclf.evaluation.evaluate import targets_for
from mlclf.fitting import thresholds
from mlclf.fitting.review import NEVER, check_target, tune_review
from mlclf.fitting.validation import tuning_rows
from mlclf.inference.baseline import Baseline, Familiarity
from mlclf.inference.decisions import EVERY_LABEL, DecisionSettings, Review, label_pairs
from mlclf.inference.model import Model

log = logging.getLogger(__name__)

_FEWEST_NEW_TEXTS = 20


def review_target(
    model: Model, min_precision: float | None, label_precision: Any, review: bool
) -> Review | None:
    """An untuned rule with the precisions asked for. The model's own stand where none is given."""
    if not review:
        if min_precision is not None or label_precision is not None:
            raise InputError("Give a precision for review, or ask for no review, but not both.")
        return None
    if min_precision is None and label_precision is None:
        return model.review
    target = model.review or Review(0.0, None)
    if min_precision is not None:
        target = replace(target, min_precision=min_precision)
    if label_precision is not None:
        by_label = {model.taxonomy.spelt(n): own for n, own in _by_label(label_precision).items()}
        target = replace(target, label_precision=by_label)
    check_target(target, model)
    return target


def retune(
    model: Model, examples: Examples, decisions: DecisionSettings, review: Review | None
) -> tuple[Model, dict[str, Any]]:
    """The model with new rules, and what it then answers of these texts."""
    rows = _new_rows(model, examples.texts)
    skipped = len(examples.texts) - len(rows)
    rows = rows[tuning_rows(len(rows), len(model.classes))]
    texts, with_unseen = (
        [examples.texts[row] for row in rows],
        targets_for(model, examples).take(rows),
    )
    targets = with_unseen.first_labels(len(model.classes))
    if not targets.truth.nnz:
        raise InputError("These texts have none of the model's labels.")
    answers = model.answer(texts)
    scores = answers.scores
    rule = thresholds.tune(scores, targets, decisions, model.label_counts)
    chosen = rule.choose(scores, model.taxonomy)
    # A model from before there were baselines takes these texts for typical ones.
    old = model.baseline
    familiarity = old.familiarity if old else Familiarity.learn(model.read(texts))
    model = replace(
        model,
        settings=model.settings | asdict(decisions),
        decisions=decisions,
        rule=rule,
        review=None,
        baseline=Baseline.of(familiarity, scores, chosen),
        validation_score=metrics.score(decisions.metric, targets, chosen),
        estimate=None,
    )
    answered = np.ones(len(texts), bool)
    if review is not None:
        model.review = review = tune_review(model, texts, scores, targets, review)
        answered = ~(model.needs_review(model.read(texts), scores, chosen) | answers.unknown)
        _note_unreached(review)
    counts = {"texts": len(rows), "training_texts_skipped": skipped}
    below = {"review_below": review and review.below}
    return model, counts | _summary(chosen, answered, with_unseen) | below


def _by_label(given: Any) -> dict[str, float]:
    """From a number for every label, a mapping, or text such as `0.9,urgent:0.99`."""
    pairs = label_pairs(given)
    pairs = pairs if isinstance(pairs, dict) else {EVERY_LABEL: pairs}
    try:
        return {name or EVERY_LABEL: float(precision) for name, precision in pairs.items()}
    except (TypeError, ValueError):
        raise InputError(
            f"A precision by label is such as 0.9 or urgent:0.99,spam:0.9; got {given!r}."
        ) from None


def _note_unreached(review: Review) -> None:
    if names := [name for name, least in review.label_below.items() if least == NEVER]:
        shown = listed(names)
        log.info(f"These labels always go to review, having too few right answers here: {shown}.")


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


def _summary(chosen: np.ndarray, answered: np.ndarray, targets: Targets) -> dict[str, float]:
    """Precision and recall are over the texts that need no review."""
    own = targets.take(np.flatnonzero(answered))
    cells = metrics.Cells.chosen(own, chosen[answered])
    hits, true, predicted = metrics.count(own, cells).by_label.sum(axis=1).tolist()
    return {
        "answered_share": float(np.average(answered, weights=targets.row_weights)),
        "precision": hits / (predicted or 1),
        "recall": hits / (true or 1),
    }
