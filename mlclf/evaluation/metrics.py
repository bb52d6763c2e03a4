"""The figures that judge a model's answers, each equal to scikit-learn's where it has one.

One convention covers empty rows and columns. A figure with nothing to divide by, such as the
precision of a label that was never predicted, is None; in a macro average it counts as 0.
A text with no true label and an empty answer is right, so its Jaccard is 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlclf.errors import InputError
from mlclf.evaluation.ranking import RANKING_MEASURES, ranking_measures


def f1(hits: ArrayLike, true: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Elementwise F1 from counts; 0 where nothing is true or predicted."""
    return _ratio(np.multiply(hits, 2.0), np.add(true, predicted, dtype=float), empty=0.0)


def jaccard(hits: ArrayLike, true: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Elementwise intersection over union from counts; 1 where nothing is true or predicted."""
    return _ratio(hits, np.add(true, predicted, dtype=float) - np.asarray(hits), empty=1.0)


class Tally:
    """Running totals over chunks of texts; its memory does not grow with their number.

    `hits`, `support` and `predicted` count, per label, the texts where it was rightly chosen,
    true, and chosen.
    """

    def __init__(self, label_names: Sequence[str]) -> None:
        self.label_names = list(label_names)
        self.texts = 0
        self.hits, self.support, self.predicted = np.zeros((3, len(label_names)), dtype=np.int64)
        self._sums = dict.fromkeys(
            ("jaccard", "hamming_loss", "subset_accuracy", *RANKING_MEASURES), 0.0
        )

    def add(self, truth: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> None:
        """Count a chunk, given as three dense [texts, labels] arrays."""
        truth, chosen = truth.astype(bool, copy=False), chosen.astype(bool, copy=False)
        self._check(truth, chosen, scores)
        # Both matrices are mostly False, so counting their True cells beats summing along axes.
        cells = [np.flatnonzero(matrix) for matrix in (truth & chosen, truth, chosen)]
        n_texts, n_labels = truth.shape
        for total, found in zip((self.hits, self.support, self.predicted), cells, strict=True):
            total += np.bincount(found % n_labels, minlength=n_labels)
        hits, true, predicted = (np.bincount(at // n_labels, minlength=n_texts) for at in cells)
        mistakes = true + predicted - 2 * hits
        per_text = {
            "jaccard": jaccard(hits, true, predicted),
            "hamming_loss": mistakes / n_labels,
            "subset_accuracy": mistakes == 0,
            **ranking_measures(truth, scores),
        }
        for name, values in per_text.items():
            self._sums[name] += float(values.sum())
        self.texts += n_texts

    def figures(self) -> dict[str, float | None]:
        """The overall figures by name. With no texts, all are None."""
        micro = _quality(self.hits.sum(), self.support.sum(), self.predicted.sum())
        labels = self.per_label()
        figures: dict[str, float | None] = {}
        for name, value in micro.items():
            figures[f"micro_{name}"] = value
            total = sum(label[name] or 0.0 for label in labels)
            figures[f"macro_{name}"] = _share(total, len(labels)) if self.texts else None
        return figures | {name: _share(total, self.texts) for name, total in self._sums.items()}

    def per_label(self) -> list[dict[str, Any]]:
        """A row per label, in column order: label, support, predicted, precision, recall, f1."""
        rows = zip(self.label_names, self.hits, self.support, self.predicted, strict=True)
        return [
            {"label": label, "support": int(true), "predicted": int(predicted)}
            | _quality(hits, true, predicted)
            for label, hits, true, predicted in rows
        ]

    def _check(self, truth: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> None:
        if not truth.shape == chosen.shape == scores.shape == (len(truth), len(self.label_names)):
            raise InputError(
                f"Truth, answers and scores must each be [texts, {len(self.label_names)}]; "
                f"got {truth.shape}, {chosen.shape} and {scores.shape}."
            )
        if np.isnan(scores).any():
            raise InputError("Some scores are NaN, so the labels cannot be ranked.")


def _quality(hits: int, true: int, predicted: int) -> dict[str, float | None]:
    return {
        "precision": _share(hits, predicted),
        "recall": _share(hits, true),
        "f1": float(f1(hits, true, predicted)) if true or predicted else None,
    }


def _share(part: float, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _ratio(part: ArrayLike, whole: np.ndarray, empty: float) -> np.ndarray:
    result = np.full(np.broadcast(part, whole).shape, empty)
    return np.divide(part, whole, out=result, where=whole != 0)
