"""New thresholds for a trained classifier, with no training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlclf.classifier import TextClassifier
from mlclf.errors import InputError
from mlclf.evaluation import decisions
from mlclf.evaluation.decisions import DecisionSettings
from mlclf.evaluation.evaluate import truth_for
from mlclf.settings import check, pick


def retune(
    classifier: TextClassifier,
    texts: Sequence[str],
    labels: Any,
    min_precision: float | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Tune the classifier's thresholds on these texts, in place, and say what it then answers.

    With `min_precision`, answers too unsure for it are marked for review. `settings` may be
    `metric`, `min_labels`, `max_labels` and `label_weights`.
    """
    if min_precision is not None and not 0 < min_precision <= 1:
        raise InputError(f"The precision must be above 0 and at most 1; got {min_precision}.")
    model, changed = classifier.model_, check(settings, [DecisionSettings])
    with_unseen = truth_for(classifier, texts, labels).matrix
    truth = with_unseen[:, : len(model.classes)].toarray()
    if not truth.any():
        raise InputError("These texts have none of the model's labels.")
    answers, wanted = classifier.answer(texts), pick(DecisionSettings, model.settings | changed)
    rule = decisions.tune(answers.scores, truth, wanted, model.label_counts, model.classes)
    chosen, answered = rule.choose(answers.scores), np.ones(len(texts), bool)
    if min_precision is not None:
        answered = ~answers.unknown
        rule = decisions.with_review(rule, answers.scores[answered], truth[answered], min_precision)
        answered &= decisions.sureness(answers.scores, chosen) >= rule.review_below
    merit = decisions.merit(wanted.metric, truth, chosen)
    classifier.set_params(**changed)
    classifier.model_ = replace(model, settings=model.settings | changed, rule=rule, merit=merit)
    hits = (chosen & truth)[answered].sum()
    return {
        "texts": len(texts),
        "answered_share": float(answered.mean()),
        "precision": float(hits / max(chosen[answered].sum(), 1)),
        "recall": float(hits / max(with_unseen.sum(axis=1)[answered].sum(), 1)),
        "review_below": rule.review_below,
    }
