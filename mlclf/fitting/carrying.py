"""What an updated model keeps of its old decisions: thresholds, the baseline, the review rule."""

import logging
from dataclasses import replace

import numpy as np

from mlclf.errors import InputError
from mlclf.evaluation import metrics
from mlclf.fitting import thresholds
from mlclf.fitting.review import NEVER, least_confidence, tune_review
from mlclf.fitting.task import Part, Task
from mlclf.inference.baseline import MOST_TERMS, Baseline, Familiarity, Lexicon
from mlclf.inference.decisions import EVERY_LABEL, Review, Rule
from mlclf.inference.model import Model

log = logging.getLogger(__name__)

_ENOUGH_ROWS = 200  # with the old labels judged, to tune a rule for all labels


def carry_over(
    old: Model, new: Model, task: Task, held_out: Part, scores: np.ndarray, is_fresh: bool
) -> Model:
    """`scores` are of the held-out rows. Unless `is_fresh`, the old model may have seen some."""
    targets = held_out.targets
    new = replace(new, rule=_rule(old, new, held_out, scores))
    chosen = new.rule.choose(scores, new.taxonomy)
    new.validation_score = metrics.score(new.decisions.metric, targets, chosen)
    if old.baseline:
        share = 1 - len(old.training_rows) / len(new.training_rows) if is_fresh else 0.5
        rates = np.average(chosen, axis=0, weights=targets.row_weights)
        new.baseline = _baseline(old.baseline, task, rates, share)
    if new.review:
        new.review = _review(new, len(old.classes), held_out, scores, is_fresh)
    return new


def review_again(model: Model, held_out: Part, scores: np.ndarray, old: Review) -> Review:
    """For a model trained anew. A precision that it cannot show is no reason to lose the model."""
    try:
        return tune_review(model, held_out.corpus.texts, scores, held_out.targets, old)
    except InputError as error:
        log.info(f"{error} Every answer goes to review, until `thresholds` gets more texts.")
        return Review(NEVER, old.min_precision, old.label_precision)


def _rule(old: Model, new: Model, held_out: Part, scores: np.ndarray) -> Rule:
    """Old labels keep their thresholds, which more rows chose, unless other ones are asked for."""
    if new.decisions != old.decisions:
        return thresholds.tune(scores, held_out.targets, new.decisions, new.label_counts)
    least, most, _ = thresholds.check(new.decisions, new.label_counts, new.classes)
    usual = np.median(old.rule.thresholds).repeat(len(new.classes) - len(old.classes))
    return Rule(np.append(old.rule.thresholds, usual), least, most)


def _baseline(old: Baseline, task: Task, found: np.ndarray, share: float) -> Baseline:
    """The new rows' terms become familiar, and their label rates count for this share."""
    before, added = old.familiarity, task.familiarity(2)
    singles, pairs = _merged(before.singles, added.singles), _merged(before.pairs, added.pairs)
    familiarity = Familiarity(before.texts, singles, pairs, before.quantiles)
    rates = np.pad(old.label_rates, (0, len(found) - len(old.label_rates)))
    is_old = np.arange(len(rates)) < len(old.label_rates)
    rates += (found - rates) * np.where(is_old, share, 1)
    return replace(old, familiarity=familiarity, label_rates=rates)


def _merged(old: Lexicon, new: Lexicon) -> Lexicon:
    """Each term's higher count, so that old texts measure about as they did."""
    both = old.vocabulary.extended(new.vocabulary.keys)
    counts = np.pad(old.counts, (0, len(both) + 1 - len(old.counts)))
    np.maximum.at(counts, both.look_up(new.vocabulary.keys), new.counts[1:])
    order = np.argsort(-counts[1:].astype(int), kind="stable")[: MOST_TERMS[both.view]]
    return Lexicon(both.only(order), np.append(counts[:1], counts[1:][order]))


def _review(model: Model, old: int, held_out: Part, scores: np.ndarray, is_fresh: bool) -> Review:
    """Retuned if the rows can show its precision. Else only the new labels get new bars."""
    (corpus, targets), review = held_out, model.review
    assert review is not None
    judged = np.diff(targets.unjudged.indptr) == 0
    if is_fresh and judged.sum() >= _ENOUGH_ROWS:
        try:
            return tune_review(model, corpus.texts, scores, targets, review)
        except InputError as error:
            log.info(str(error))
    log.info("These rows cannot retune the rule for review, so the old labels keep their bars.")
    cells = metrics.Cells.chosen(targets, model.rule.choose(scores, model.taxonomy))
    wanted = review.label_precision.get(EVERY_LABEL, review.min_precision)
    bars = dict(review.label_below)
    for label, name in list(enumerate(map(str, model.classes)))[old:]:
        own = cells.where(cells.labels == label)
        sure, weights = scores[own.texts, label], targets.row_weights[own.texts]
        bars[name] = least_confidence(sure, own.right, weights, wanted) if wanted else NEVER
    return replace(review, label_below=bars)
