"""A student's calibration, thresholds and rule for review, from rows that it did not learn."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlclf.errors import InputError
from mlclf.export.graph import Readings, measure
from mlclf.export.lessons import Rows
from mlclf.export.rules import Rules
from mlclf.export.student import Student
from mlclf.fitting import review, thresholds
from mlclf.fitting.mixing import calibrate
from mlclf.inference.baseline import quantiles, rank
from mlclf.inference.calibration import Calibration
from mlclf.inference.decisions import Review, Rule
from mlclf.inference.model import Model

log = logging.getLogger(__name__)

_FEWEST_LABELLED = 20
_FEWEST_TO_REVIEW = 100  # labelled rows. Fewer could not show a precision within a standard error


def tune(source: Model, student: Student, rows: Rows) -> Rules:
    """With too few labels the source's limits carry over, as the scores are fitted to its own."""
    # The graph keeps the taxonomy's rules, but does not reconcile parents' and children's scores.
    source = replace(source, taxonomy=replace(source.taxonomy, exhausted=[]))
    readings = measure(student, rows.texts)
    calibration, scores = _calibrate(source, readings, rows)
    labelled, own_scores, rule = rows.with_labels(), scores[rows.labelled], source.rule
    if len(labelled.texts) >= _FEWEST_LABELLED:
        rule = thresholds.tune(own_scores, labelled.truth, source.decisions, source.label_counts)
    if (limits := source.review) is None:
        return Rules(calibration, rule)
    watches_topic = limits.strangest is not None
    if len(labelled.texts) >= _FEWEST_TO_REVIEW:
        limits = _retune_review(source, limits, rule, own_scores, labelled)
    else:
        log.info("Too few labelled texts to retune the rule for review: it keeps its limits.")
    sure = ~limits.unsure(scores, rule.choose(scores, source.taxonomy), source.classes)
    if not watches_topic or not sure.any():
        return Rules(calibration, rule, limits)
    usual, strange = strangeness([readings.commonness[:, 0], readings.length[:, 0], scores.max(1)])
    limits = replace(limits, strangest=review.strangeness_limit(strange[sure]))
    return Rules(calibration, rule, limits, usual)


def strangeness(measures: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From texts' commonness, length and top score: their quantiles, and how odd each text is."""
    usual = np.stack(list(map(quantiles, measures)))
    commonness, length, top_score = map(rank, measures, usual)
    return usual, -np.log(commonness * 2 * np.minimum(length, 1 - length) * top_score)


def loss(source: Model, student: Student, rows: Rows) -> float:
    """The cross-entropy from the soft targets. On a few hundred rows it is steadier than F1."""
    _, scores = _calibrate(source, measure(student, rows.texts), rows)
    scores, wanted = scores.astype(float).clip(1e-6, 1 - 1e-6), rows.targets.values.toarray()
    cells = wanted * np.log(scores) + (1 - wanted) * np.log1p(-scores)
    return -float(np.average(cells.sum(axis=1), weights=rows.targets.row_weights))


def _calibrate(
    source: Model, readings: Readings[np.ndarray], rows: Rows
) -> tuple[Calibration, np.ndarray]:
    logits = [readings.linear, readings.network]
    calibration = calibrate(logits, rows.targets, source.label_counts == (1, 1))
    return calibration, calibration.probabilities(logits)


def _retune_review(
    source: Model, old: Review, rule: Rule, scores: np.ndarray, rows: Rows
) -> Review:
    model = replace(source, rule=rule, baseline=None)
    try:
        return review.tune_review(model, rows.texts, scores, rows.truth, old)
    except InputError as error:
        log.warning(f"The export sends every text to review. {error}")
        return replace(old, below=review.NEVER)
