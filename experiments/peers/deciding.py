"""From a peer's scores to labels, by one threshold for all of them, and then to figures."""

from typing import NamedTuple

import numpy as np
from sklearn import metrics


class Cut(NamedTuple):
    """A threshold, and the micro-F1 that it had on the rows that chose it."""

    micro_f1: float
    threshold: float


def choose(scores: np.ndarray, threshold: float, taught: np.ndarray) -> np.ndarray:
    """No text gets no label, or several, unless a training row in `taught` has as many."""
    sizes = taught.sum(axis=1)
    chosen = (scores > threshold) & (sizes.max() > 1)
    if sizes.all():
        np.put_along_axis(chosen, scores.argmax(axis=1, keepdims=True), True, axis=1)
    return chosen


def micro_f1(truth: np.ndarray, chosen: np.ndarray) -> float:
    return float(2 * np.count_nonzero(truth & chosen) / (truth.sum() + chosen.sum()))


def best_cut(scores: np.ndarray, truth: np.ndarray, taught: np.ndarray) -> Cut:
    """Tries thresholds that give from 40% to 160% as many labels as are true."""
    counts = np.minimum(np.linspace(0.4, 1.6, 61) * truth.sum(), scores.size - 1).astype(int)
    thresholds = np.sort(scores, axis=None)[-1 - counts].tolist()
    return max(Cut(micro_f1(truth, choose(scores, own, taught)), own) for own in thresholds)


def figures(truth: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    first = np.take_along_axis(truth, scores.argmax(axis=1, keepdims=True), axis=1)
    return {
        "micro_f1": micro_f1(truth, chosen),
        "macro_f1": metrics.f1_score(truth, chosen, average="macro", zero_division=0),
        "jaccard": metrics.jaccard_score(truth, chosen, average="samples", zero_division=1),
        "hamming_loss": metrics.hamming_loss(truth, chosen),
        "precision_at_1": float(first.mean()),
    }
