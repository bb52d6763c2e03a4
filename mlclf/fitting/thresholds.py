"""Tuning thresholds for a metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlclf.data.targets import Targets
from mlclf.errors import InputError, unknown
from mlclf.evaluation import metrics
from mlclf.evaluation.metrics import Cells
from mlclf.inference.decisions import DecisionSettings, Metric, Rule, top

_GRID = np.linspace(0.02, 0.98, 49)
_PSEUDO_TEXTS = 20  # a label with this many validation texts moves halfway to its own threshold


def check(
    settings: DecisionSettings, label_counts: tuple[int, int], classes: Sequence[Any]
) -> tuple[int, int, np.ndarray]:
    """The fewest and most labels a text may get, and each label's weight.

    `label_counts` is their range in training: if every text had a label, so will every answer.
    """
    least = min(label_counts[0], 1) if settings.min_labels is None else settings.min_labels
    most = settings.max_labels or (max(least, 1) if label_counts[1] == 1 else len(classes))
    most = min(most, len(classes))
    if least > most:
        raise InputError(f"min_labels={least}, but a text can get {most} labels at most.")
    names, weights = [str(name) for name in classes], settings.label_weights or {}
    for name in weights.keys() - names:
        raise unknown("label", name, names)
    return least, most, np.array([weights.get(name, 1.0) for name in names])


def tune(
    scores: np.ndarray, targets: Targets, settings: DecisionSettings, label_counts: tuple[int, int]
) -> Rule:
    """The rule that does best on validation scores. A weight divides its label's threshold odds."""
    least, most, weights = check(settings, label_counts, targets.classes)
    thresholds = np.full(len(weights), 0.5)
    if least < most and targets.truth.nnz:
        thresholds[:] = shared = _best_threshold(scores, targets, least, most, settings.metric)
        if settings.metric == "macro_f1":
            thresholds = _per_label(scores, targets, shared)
    odds = thresholds / (1 - thresholds) / weights
    return Rule((odds / (1 + odds)).astype(np.float32), least, most)


def _best_threshold(
    scores: np.ndarray, targets: Targets, least: int, most: int, metric: Metric
) -> float:
    """The peak of the smoothed curve, drawn toward 0.5 where so few texts make it luck."""
    forced = top(scores, least)
    cells = Cells.chosen(targets, forced | (scores > _GRID[0]) & top(scores, most))
    own = np.where(forced, np.inf, scores)[cells.texts, cells.labels]
    curve = np.array([metrics.score(metric, targets, cells.where(own > cut)) for cut in _GRID])
    support = targets.truth.nnz
    reach = np.clip(1.5 / np.sqrt(support), 0.02, 0.15)
    closeness = np.exp(-0.5 * ((_GRID[:, None] - _GRID) / reach) ** 2)
    smoothed = closeness @ curve / closeness.sum(axis=1)
    peak = _GRID[np.argmax(smoothed - 1e-9 * np.abs(_GRID - 0.5))]
    return float(0.5 + (peak - 0.5) * support**2 / (support**2 + _PSEUDO_TEXTS**2))


def _per_label(scores: np.ndarray, targets: Targets, shared: float) -> np.ndarray:
    """Each label's best threshold for its own F1, shrunk toward the shared one."""
    cells, support = Cells.chosen(targets, scores > _GRID[0]), targets.truth.sum(axis=0)
    own = scores[cells.texts, cells.labels]
    f1s = [metrics.f1(*metrics.count(targets, cells.where(own > cut)).by_label) for cut in _GRID]
    best = _GRID[np.argmax(f1s - 1e-9 * np.abs(_GRID - shared)[:, None], axis=0)]
    return shared + (best - shared) * support / (support + _PSEUDO_TEXTS)
